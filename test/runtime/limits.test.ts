// Every stated limit, from both sides. The number of recoveries is in cases/crashes.test.ts.
import { expect, test } from "vitest";
import { limits, workflow } from "../../src/index.js";
import { answered, engineOn, runOn, sqliteFile } from "../support/stores.js";

const past = (limit: string) => ({ code: "limit-exceeded", facts: { limit } });
const echo = workflow("echo", {}, (_ctx, input) => typeof input);

test("valueBytes counts UTF-8, for inputs and for results", async () => {
  const sized = workflow(
    "sized",
    {},
    async (ctx, extra: number) =>
      (await ctx.step("s", () => "é".repeat(limits.valueBytes / 2 - 1) + "x".repeat(extra))).length,
  );
  const { engine, view } = await runOn(await sqliteFile(), sized, 0);
  expect(view.result).toBe(limits.valueBytes / 2 - 1);
  expect((await engine.settled(await engine.start(sized, 1))).error).toMatchObject(past("valueBytes"));
  await expect(engine.start(sized, "x".repeat(limits.valueBytes) as never)).rejects.toMatchObject(past("valueBytes"));
});

test("valueDepth", async () => {
  const nested = (depth: number, leaf: unknown) => Array.from({ length: depth }).reduce((inner) => [inner], leaf);
  const engine = await engineOn(await sqliteFile(), [echo]);
  for (const leaf of [1, 1n]) {
    expect((await engine.settled(await engine.start(echo, nested(limits.valueDepth, leaf)))).result).toBe("object");
    for (const depth of [limits.valueDepth + 1, 100_000])
      await expect(engine.start(echo, nested(depth, leaf))).rejects.toMatchObject(past("valueDepth"));
  }
});

test("idLength, nameLength, durationMs and pageSize", async () => {
  const named = workflow("named", {}, (ctx, [length, timeout]) => ctx.ask("n".repeat(length), { timeout }));
  const engine = await engineOn(await sqliteFile(), [named]);
  const run = async (input, id?) => engine.settled(await engine.start(named, input, { id }));
  expect((await run([limits.nameLength, limits.durationMs], "i".repeat(limits.idLength))).status).toBe("waiting");
  await expect(run([1], "i".repeat(limits.idLength + 1))).rejects.toMatchObject(past("idLength"));
  expect((await run([limits.nameLength + 1])).error).toMatchObject(past("nameLength"));
  expect((await run([1, limits.durationMs + 1])).error).toMatchObject(past("durationMs"));
  expect(await engine.list({ limit: limits.pageSize })).toHaveLength(3);
  await expect(engine.list({ limit: limits.pageSize + 1 })).rejects.toMatchObject(past("pageSize"));
});

test("childDepth, with names so long that ids are shortened", async () => {
  const deep = workflow("deep", {}, (ctx, left: number) =>
    left === 0 ? ctx.ask("bottom") : ctx.child("c".repeat(30), deep, left - 1),
  );
  const { engine } = await runOn(await sqliteFile(), deep, limits.childDepth);
  expect((await answered(engine, "run", "up")).result).toBe("up");
  expect((await engine.settled(await engine.start(deep, limits.childDepth + 1))).error).toMatchObject(
    past("childDepth"),
  );
});

test("a run of 100,000 records replays", async () => {
  let calls = 0;
  const long = workflow("long", {}, async (ctx) => {
    for (let batch = 0; batch < 100; batch++)
      await Promise.all(Array.from({ length: 1000 }, () => ctx.step("s", () => ++calls)));
    return ctx.ask("last");
  });
  const { engine } = await runOn(await sqliteFile(), long);
  expect([(await answered(engine, "run", "end")).result, calls]).toEqual(["end", 100_000]);
});

// Filling the real ones takes gigabytes, so the same code is tried against lower limits.
test.for([
  ["recordsPerRun", 20],
  ["charactersPerRun", 100],
])("a run that reaches %s fails, and says so", async ([limit, lowered], { onTestFinished }) => {
  const real = limits[limit];
  onTestFinished(() => void Object.assign(limits, { [limit]: real }));
  Object.assign(limits, { [limit]: lowered });
  const endless = workflow("endless", {}, async (ctx) => {
    for (;;) await ctx.step("s", () => "text").catch(() => {});
  });
  expect((await runOn(await sqliteFile(), endless)).view.error).toMatchObject(past(limit));
});
