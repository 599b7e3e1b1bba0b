import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { workflow } from "../../src/index.js";
import { answered, engineOn, gate, onEveryStore, runOn, until } from "../support/stores.js";

const named = (run) => workflow("w", {}, run);

onEveryStore((fresh) => {
  test("a race has the same winner on replay, though both results are then in the log", async () => {
    const winners = [];
    const second = gate();
    const racing = named(async (ctx) => {
      const runners = [
        ctx.step("first called", () => second.opened.then(() => "slow")),
        ctx.step("second called", () => "quick"),
      ];
      winners.push(await Promise.race(runners));
      second.open();
      await Promise.all(runners);
      await ctx.ask("pause");
    });
    await answered((await runOn(await fresh(), racing)).engine, "run", true);
    expect(winners).toEqual(["quick", "quick"]);
  });

  test("one name used in parallel keeps each call's result", async () => {
    const seen = [];
    const gates = [gate(), gate(), gate()];
    gates[2].open();
    const parallel = named(async (ctx) => {
      const chain = async (n) => {
        const first = await ctx.step("same", () => gates[n].opened.then(() => n));
        gates[n - 1]?.open();
        return [first, await ctx.step("same", () => n * 10)];
      };
      seen.push(await Promise.all([0, 1, 2].map(chain)));
      await ctx.ask("pause");
    });
    await answered((await runOn(await fresh(), parallel)).engine, "run", true);
    expect(seen).toEqual(
      Array(2).fill([
        [0, 0],
        [1, 10],
        [2, 20],
      ]),
    );
  });

  test("names that look like ids stay apart", async () => {
    const names = ["a", "a", "a#2", "b/a", "$now", "a~1", "%23", "__proto__"];
    const odd = named((ctx) =>
      Promise.all([...names.map((name) => ctx.ask(name)), ctx.branch("b", (b) => b.ask("a")), ctx.now().then(() => 0)]),
    );
    const { engine, view } = await runOn(await fresh(), odd);
    expect(view.asks.map(({ name }) => name)).toEqual([...names, "a"]);
    for (const [at, { id }] of view.asks.entries()) await engine.answer("run", id, at);
    expect((await engine.settled("run")).result).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 0]);
  });

  test("the first execution gets a copy, and the time and random values come back", async () => {
    const seen = [];
    const original = { items: [1] };
    const recorded = named(async (ctx) => {
      const copy = await ctx.step("make", () => original);
      copy.items.push(2);
      seen.push([copy, await ctx.now(), await ctx.random(), await ctx.uuid()]);
      await ctx.ask("pause");
    });
    await answered((await runOn(await fresh(), recorded)).engine, "run", true);
    expect(seen[1]).toEqual(seen[0]);
    expect([original, ...seen[0]]).toEqual([
      { items: [1] },
      { items: [1, 2] },
      expect.any(Number),
      expect.any(Number),
      expect.stringMatching(/^[\da-f-]{36}$/),
    ]);
  });

  const pay = (ctx, fired) => ctx.effect("pay", () => fired.push("pay"));
  const original = (fired) =>
    named(async (ctx) => {
      await ctx.step("a", () => 1);
      await ctx.step("b", () => 2);
      await ctx.ask("ok");
      return pay(ctx, fired);
    });

  test.for(
    Object.entries({
      removed: async (ctx, fired) => {
        await ctx.step("b", () => 2);
        await ctx.ask("ok");
        return pay(ctx, fired);
      },
      swapped: async (ctx, fired) => {
        await ctx.step("b", () => 2);
        await ctx.step("a", () => 1);
        await ctx.ask("ok");
        return pay(ctx, fired);
      },
      "made an effect": async (ctx, fired) => ctx.effect("a", () => fired.push("a")),
      "put after an effect": async (ctx, fired) => {
        await pay(ctx, fired);
        return ctx.step("a", () => 1);
      },
      "skipped by a return": async () => "early",
      "skipped by a throw": async () => Promise.reject(new Error("bug")),
    }),
  )("a step that was %s blocks the run before anything fires", async ([, changed]) => {
    const [store, fired] = [await fresh(), []];
    await (await runOn(store, original(fired))).engine.close();
    const engine = await engineOn(store, [named((ctx) => changed(ctx, fired))]);
    expect((await answered(engine, "run", true)).reason).toMatchObject({
      code: "code-changed",
      facts: { op: "a", position: 1 },
    });
    expect(fired).toEqual([]);
    await engine.close();
    expect([(await (await engineOn(store, [original(fired)])).settled("run")).status, fired]).toEqual([
      "done",
      ["pay"],
    ]);
  });

  test("a patch lets old runs keep the old path, and gives runs that have not passed it the new one", async () => {
    const store = await fresh();
    const old = named(async (ctx) => {
      await ctx.ask("one");
      return [await ctx.step("old", () => "old"), await ctx.ask("two")];
    });
    const { engine: before } = await runOn(store, old);
    await answered(before, "run", 1);
    await before.settled(await before.start(old, null, { id: "early" }));
    await before.close();
    const patched = named(async (ctx) => {
      await ctx.ask("one");
      const path = (await ctx.patched("v2")) ? "new" : "old";
      return [await ctx.step(path, () => path), await ctx.ask("two")];
    });
    const engine = await engineOn(store, [patched]);
    await answered(engine, "early", 1);
    expect([(await answered(engine, "run", 2)).result, (await answered(engine, "early", 2)).result]).toEqual([
      ["old", 2],
      ["new", 2],
    ]);
  });

  test("a branch that uses the outer context, or awaits another's promise, still parks", async () => {
    const tangled = named((ctx) => {
      const shared = ctx.ask("shared");
      return Promise.all([ctx.branch("outer", () => ctx.ask("own")), ctx.branch("sharing", () => shared)]);
    });
    const { engine, view } = await runOn(await fresh(), tangled);
    for (const { id } of view.asks) await engine.answer("run", id, id);
    expect((await engine.settled("run")).result).toEqual(["own", "shared"]);
  });

  test("code that was parked while it waited on a timer of its own is picked up again", async () => {
    const dawdling = named(async (ctx) => {
      void ctx.ask("never answered");
      await delay(80);
      return ctx.step("late", () => "arrived");
    });
    const { engine } = await runOn(await fresh(), dawdling);
    expect((await until(engine, "run", ({ status }) => status === "done")).result).toBe("arrived");
  });
});
