// node test/simulation/main.mjs FIRST [COUNT]: one seed prints its logs; many print the failures and the totals.
import { simulate } from "./simulate.mjs";

const [first = 1, count = 1] = process.argv.slice(2).map(Number);
// Stacks are costly, and one seed is there to look closely.
if (count > 1) Error.stackTraceLimit = 0;
const totals = {};
let failures = 0;
for (let seed = first; seed < first + count; seed++) {
  const { violations, counts, database } = await simulate(seed);
  for (const [what, times] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + times;
  if (violations.length > 0) console.log(`seed ${seed}: ${violations[0]}`);
  failures += Math.sign(violations.length);
  for (const [id, { head, entries }] of count === 1 ? database.runs : []) {
    console.log(`\n${id}: ${JSON.stringify(head)}`);
    for (const { position, body } of entries) console.log(`  ${position} ${body.replace("\n", " ")}`);
  }
}
console.log(JSON.stringify({ seeds: count, failures, ...totals }));
process.exitCode = Math.sign(failures);
