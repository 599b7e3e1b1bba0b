// What isolation costs a run with 128 resources: a use of a pinned one, and a merge of 16 branches.
// See docs/isolation.md. Usage: node bench/isolation.mjs [--samples 5000] [--json]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { apply } from "../dist/core/fold.js";
import { decide } from "../dist/core/sequencer.js";
import { copyState, emptyState } from "../dist/core/state.js";
import { levels, open, resource, workflow } from "../dist/index.js";

const { values: flags } = parseArgs({
  options: { samples: { type: "string", default: "5000" }, json: { type: "boolean" } },
});
const samples = Number(flags.samples);
if (!Number.isSafeInteger(samples) || samples < 100) {
  console.error("Usage: node bench/isolation.mjs [--samples N, at least 100] [--json]");
  process.exit(2);
}

const resourceCount = 128;
const branchCount = 16;
const versionOf = (n) => `2026-12-01.${n}`;
/** Every second resource requires the one before it, so that compatibility has something to check. */
const pins = Array.from({ length: resourceCount }, (_, n) => ({
  name: `resource-${n}`,
  version: versionOf(n),
  ...(n % 2 === 1 && { requires: { [`resource-${n - 1}`]: [versionOf(n - 1)] } }),
}));
const plain = new Map(pins.map(({ name, version }) => [name, version]));

function microseconds(work) {
  const start = performance.now();
  work();
  return (performance.now() - start) * 1000;
}

/** Takes the two sides in turn, so that a busy machine slows both. The first fifth is a warm-up. */
function compare(name, target, count, ours, baseline) {
  const taken = Array.from({ length: Math.ceil(count * 1.25) }, (_, n) => [ours(n), baseline(n)]).slice(-count);
  const at = (side, share) => taken.map((pair) => pair[side]).sort((a, b) => a - b)[Math.ceil(count * share) - 1];
  const [p50, p95, mapP50, mapP95] = [at(0, 0.5), at(0, 0.95), at(1, 0.5), at(1, 0.95)];
  return { name, p50, p95, mapP50, mapP95, target, met: p95 <= target };
}

/** Each call is timed alone, so both sides include the cost of reading the clock. */
function measureUses(name, ctx, resources) {
  const timed = (lookUp) => (n) => {
    let found;
    const one = resources[n % resourceCount];
    const taken = microseconds(() => {
      found = lookUp(one);
    });
    if (!found) throw new Error(`${one.name} was not found`);
    return taken;
  };
  const [use, get] = [timed((one) => ctx.use(one)), timed((one) => plain.get(one.name))];
  return compare(name, 1, samples * 40, use, get);
}

async function uses() {
  const resources = pins.map(({ name, ...resolution }) => resource(name, { resolve: () => resolution, load: String }));
  const run = workflow("uses", { resources }, async (ctx) => {
    await Promise.all(resources.map((one) => ctx.use(one)));
    const inWorkflow = measureUses("pinned use, in workflow code", ctx, resources);
    return [inWorkflow, await ctx.step("measure", () => measureUses("pinned use, in a step", ctx, resources))];
  });
  const folder = mkdtempSync(join(tmpdir(), "onceward-bench-"));
  const engine = await open({ store: join(folder, "bench.db"), workflows: [run], lease: "10m" });
  try {
    const view = await engine.settled(await engine.start(run));
    if (view.status !== "done") throw new Error(JSON.stringify(view));
    return view.result;
  } finally {
    await engine.close();
    rmSync(folder, { recursive: true });
  }
}

const isolation = levels.snapshot;
const fence = { epoch: 1, round: 0 };

function submit(state, command) {
  const { records, refused } = decide(state, command, { now: 0, epoch: 1 });
  if (refused) throw new Error(`${command.type} was refused: ${refused}`);
  for (const record of records) apply(state, record);
}

/** The sequencer's whole work on 16 joins: it decides each, and folds it into the run. The commit is left out. */
function merges(name, held, pinsOfBranch) {
  const before = emptyState();
  submit(before, { type: "start", id: "run", nonce: "n", workflow: "w", value: "null", digest: "" });
  if (held.length > 0) submit(before, { type: "pin", pins: held, isolation, fence });
  const text = JSON.stringify(Array.from({ length: branchCount }, (_, n) => pinsOfBranch(n)));
  const joinsOf = (branches) =>
    branches.map((pins, n) => ({ type: "merge", op: `branch-${n}`, value: "null", pins, isolation, fence }));

  const skewed = JSON.parse(text);
  skewed.at(-1).push({ name: pins[0].name, version: "other" });
  const control = copyState(before);
  for (const command of joinsOf(skewed)) submit(control, command);
  if (control.obstacle?.code !== "merge-skew") throw new Error("A conflict went unnoticed");

  // Contexts are parsed anew for each sample, since they arrive as text.
  function ours() {
    const [state, joins] = [copyState(before), joinsOf(JSON.parse(text))];
    const taken = microseconds(() => {
      for (const command of joins) submit(state, command);
    });
    if (state.obstacle || state.pins.size !== resourceCount) throw new Error("The merge went wrong");
    return taken;
  }
  function baseline() {
    const returned = JSON.parse(text).flat();
    return microseconds(() => {
      for (const pin of returned) if (plain.get(pin.name) !== pin.version) throw new Error("The lookup went wrong");
    });
  }
  return compare(name, 40, samples, ours, baseline);
}

const share = resourceCount / branchCount;
const ownShare = (n) => pins.slice(n * share, (n + 1) * share);
const results = [
  ...(await uses()),
  merges("merge, each branch has 8 of the run's pins", pins, ownShare),
  merges("merge, each branch brings 8 new pins", [], ownShare),
  merges("merge, each branch has all 128 pins", pins, () => pins),
];

if (flags.json) {
  console.log(JSON.stringify({ resources: resourceCount, branches: branchCount, samples, unit: "µs", results }));
} else {
  console.log(
    `Microseconds with ${resourceCount} resources and ${branchCount} branches, beside lookups in a plain Map`,
  );
  const rounded = (value) => (typeof value === "number" ? Number(value.toFixed(2)) : value);
  console.table(results.map((result) => Object.fromEntries(Object.entries(result).map(([k, v]) => [k, rounded(v)]))));
}
