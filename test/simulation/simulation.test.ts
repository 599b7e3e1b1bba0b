import { expect, test } from "vitest";
import { simulate } from "./simulate.mjs";

test("the contract holds through 300 simulated storms, and every run then ends", async () => {
  const reached = new Set();
  for (let seed = 1; seed <= 300; seed++) {
    const { violations, counts } = await simulate(seed);
    expect(violations, `Repeat it with: node test/simulation/main.mjs ${seed}`).toEqual([]);
    for (const what of Object.keys(counts)) reached.add(what);
  }
  expect([...reached]).toEqual(
    expect.arrayContaining([
      "crash",
      "freeze",
      "doubt",
      "resolution",
      "duplicate",
      "conflict",
      "fork",
      "join",
      "expiry",
      "rebind",
    ]),
  );
});

test("a seed gives the same logs every time", async () => {
  for (const seed of [1, 2, 3, 4, 5])
    expect((await simulate(seed)).fingerprint).toBe((await simulate(seed)).fingerprint);
});

test.for(["no comparison", "lost answers", "short leases"])("a store with %s is found out", async (sabotage) => {
  let seed = 1;
  while (seed < 500 && (await simulate(seed, { sabotage })).violations.length === 0) seed++;
  expect(seed).toBeLessThan(500);
});
