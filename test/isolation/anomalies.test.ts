import { expect, test } from "vitest";
import { atLeast, levels, workflow } from "../../src/index.js";
import { answered, engineOn, sqliteFile } from "../support/stores.js";
import { published } from "./world.js";

const combinations = [0, 1, 2, 3, 4, 5, 6, 7].map((bits) => ({
  stability: !!(bits & 4),
  compatibility: !!(bits & 2),
  inheritance: !!(bits & 1),
}));

/** Runs to the first ask, republishes, answers, and gives the view at the end. */
async function across(workflows, republish: () => void) {
  const engine = await engineOn(await sqliteFile(), workflows);
  await engine.settled(await engine.start(workflows[0], null, { id: "run" }));
  republish();
  return answered(engine, "run", true);
}

/** Each gives whether the anomaly got through to the run's result. */
const anomalies = {
  async readSkew(isolation) {
    const index = published("index");
    const run = workflow("w", { isolation }, async (ctx) => [
      await ctx.use(index.resource),
      await ctx.ask("go"),
      await ctx.use(index.resource),
    ]);
    const { result } = await across([run], () => index.publish("v2"));
    return result[0] !== result[2];
  },

  async compatibilitySkew(isolation) {
    const [index, embedder] = [published("index", "v1", { embedder: ["v1"] }), published("embedder")];
    const run = workflow("w", { isolation }, async (ctx) => [
      await ctx.use(index.resource),
      await ctx.ask("go"),
      await ctx.use(embedder.resource),
    ]);
    const view = await across([run], () => embedder.publish("v2"));
    expect(view.result?.[2] ?? view.reason.code).toMatch(/^(embedder@v2|compatibility-skew)$/);
    return view.status === "done";
  },

  async contextEscape(isolation) {
    const prompt = published("prompt");
    const seen = [];
    const child = workflow("child", { isolation }, async (ctx) => seen.push(await ctx.use(prompt.resource)));
    const run = workflow("w", { isolation }, async (ctx) => [
      await ctx.use(prompt.resource),
      await ctx.ask("go"),
      await ctx.child("c", child, null),
    ]);
    await across([run, child], () => prompt.publish("v2"));
    expect(seen).toHaveLength(1);
    return seen[0] !== "prompt@v1";
  },

  async mergeSkew(isolation) {
    const policy = published("policy");
    const early = workflow(
      "early",
      { isolation },
      async (ctx) => [await ctx.use(policy.resource), await ctx.ask("go")][0],
    );
    const late = workflow(
      "late",
      { isolation },
      async (ctx) => [await ctx.signal("go"), await ctx.use(policy.resource)][1],
    );
    const run = workflow("w", { isolation }, (ctx) =>
      Promise.all([ctx.child("early", early, null), ctx.child("late", late, null)]),
    );
    const engine = await engineOn(await sqliteFile(), [run, early, late]);
    await engine.settled(await engine.start(run, null, { id: "run" }));
    policy.publish("v2");
    await engine.signal("run/late", "go");
    const view = await answered(engine, "run", true);
    if (view.status === "done") expect(view.result).toEqual(["policy@v1", "policy@v2"]);
    else
      expect(view.reason).toMatchObject({ code: "merge-skew", facts: { resource: "policy", versions: ["v2", "v1"] } });
    return view.status === "done";
  },
};

test.for(combinations)("%j lets through exactly the anomalies whose guarantee is off", async (isolation) => {
  const seen = {};
  for (const [name, happens] of Object.entries(anomalies)) seen[name] = await happens(isolation);
  expect(seen).toEqual({
    readSkew: !isolation.stability,
    compatibilitySkew: !isolation.compatibility,
    contextEscape: !isolation.inheritance,
    mergeSkew: !isolation.stability,
  });
});

test("the levels form a partial order, with the two named ones at its ends", () => {
  expect(
    combinations.every((level) => atLeast(levels.snapshot, level) && atLeast(level, levels["read-committed"])),
  ).toBe(true);
  expect(combinations.flatMap((a) => combinations.filter((b) => atLeast(a, b)))).toHaveLength(27);
});
