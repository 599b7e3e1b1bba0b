import { expect, test } from "vitest";
import { exportRuns, importRuns } from "../../src/extensions/transfer/index.js";
import { workflow } from "../../src/index.js";
import { engineOn, onEveryStore } from "../support/stores.js";

onEveryStore((fresh) => {
  test("a resent answer does not approve the same ask in a child's next run", async () => {
    const paid = [];
    const approval = workflow("approval", {}, (ctx) => ctx.ask("ok"));
    const monthly = workflow("monthly", {}, async (ctx, month: number) => {
      await Promise.all([ctx.ask("ok"), ctx.child("boss", approval)]);
      await ctx.effect("pay", () => paid.push(month));
      return month < 3 ? ctx.continueAsNew(month + 1) : month;
    });
    const parent = workflow("parent", {}, (ctx) => ctx.child("plan", monthly, 1));
    const engine = await engineOn(await fresh(), [parent, monthly, approval]);
    await engine.start(parent, undefined, { id: "run" });
    const sent = [];
    for (const month of [1, 2, 3]) {
      const { asks } = await engine.settled("run");
      for (const id of sent) {
        expect(await engine.answer("run", id, true)).toEqual({ outcome: "duplicate" });
        expect(await engine.answer("run", id, false)).toEqual({ outcome: "conflict" });
      }
      expect(paid).toHaveLength(month - 1);
      for (const { id } of asks) {
        expect(await engine.answer("run", id, true)).toEqual({ outcome: "accepted" });
        sent.push(id);
      }
    }
    expect((await engine.settled("run")).result).toBe(3);
    expect(paid).toEqual([1, 2, 3]);
  });

  const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
  /** Each generation takes three signals at once. One ask holds it up at the start, and one after nine signals. */
  const reader = () =>
    workflow("reader", {}, async (ctx, { taken, total }) => {
      if (taken.length === 0 || taken.length === 9) await ctx.ask("go on");
      const all = [...taken, ...(await Promise.all([1, 2, 3].map(() => ctx.signal("item"))))];
      return all.length < total ? ctx.continueAsNew({ taken: all, total }) : all;
    });

  /** Resolves to the generation that holds at the second ask, with 81 signals unread. */
  async function withBacklog(engine, total) {
    await engine.start("reader", { taken: [], total }, { id: "run" });
    for (const item of range(0, 90)) await engine.signal("run", "item", item);
    await engine.settled("run");
    await engine.answer("run", "go on", true);
    return (await engine.settled("run")).id;
  }

  test("a long backlog of signals is read in order, before newer ones, and is not copied", async () => {
    const engine = await engineOn(await fresh(), [reader()]);
    const held = await withBacklog(engine, 99);
    expect((await engine.history(held)).length).toBeLessThan(5);
    // Older code must stop at the backlog's note, and can read all else.
    const { entries } = await engine.store.read(held, 0);
    expect(entries.map(({ body }) => body.slice(0, 6))).toEqual(['{"v":2', '{"v":3', '{"v":2']);
    for (const item of range(90, 96)) await engine.signal("run", "item", item);
    await engine.answer(held, "go on", true);
    expect((await engine.settled("run")).status).toBe("waiting");
    for (const item of range(96, 99)) await engine.signal("run", "item", item);
    expect((await engine.settled("run")).result).toEqual(range(0, 99));
  });

  test("a backlog is copied while a worker of format 2 is up, which could not read its note", async () => {
    const engine = await engineOn(await fresh(), [reader()]);
    const older = { worker: "older", until: engine.store.now() + 3_600_000, workflows: [], underWay: [] };
    expect(await engine.store.swap("store:worker:1", 0, JSON.stringify(older))).toBe(true);
    const records = await engine.history(await withBacklog(engine, 90));
    expect(records.map(({ type }) => type)).toEqual(["start", ...Array(81).fill("signal"), "ask"]);
  });

  test("a fork reads the backlog too, and then its own signals only", async () => {
    const engine = await engineOn(await fresh(), [reader()]);
    const held = await withBacklog(engine, 93);
    await engine.fork(held, { id: "fork", at: "go on", answer: true });
    for (const item of ["a", "b", "c"]) await engine.signal("fork", "item", item);
    for (const item of range(90, 93)) await engine.signal("run", "item", item);
    await engine.answer(held, "go on", true);
    expect((await engine.settled("fork")).result).toEqual([...range(0, 90), "a", "b", "c"]);
    expect((await engine.settled("run")).result).toEqual(range(0, 93));
  });

  test("a retry gives signals from the backlog back, in their order", async () => {
    let failing = true;
    const flow = workflow("reader", {}, async (ctx, { taken, total }) => {
      if (taken.length === 0) await ctx.ask("go on");
      const check = () => (failing && taken.length === 3 ? Promise.reject(new Error("down")) : undefined);
      const failure = await ctx.step("check", check).catch((error) => error);
      const all = [...taken, ...(await Promise.all([1, 2, 3].map(() => ctx.signal("item"))))];
      if (failure) throw failure;
      return all.length < total ? ctx.continueAsNew({ taken: all, total }) : all;
    });
    const engine = await engineOn(await fresh(), [flow]);
    expect((await engine.get(await withBacklog(engine, 90))).status).toBe("failed");
    failing = false;
    await engine.retry("run");
    expect((await engine.settled("run")).result).toEqual(range(0, 90));
  });

  test.each(["run", "run~4"])("an export of %s has every generation, and goes on from the latest", async (id) => {
    const [source, target] = [await fresh(), await fresh()];
    const first = await engineOn(source, [reader()]);
    const held = await withBacklog(first, 90);
    await first.close();
    expect(await importRuns(target, exportRuns(source, { ids: [id] }))).toMatchObject({ runs: 4 });
    const second = await engineOn(target, [reader()]);
    await second.answer(held, "go on", true);
    expect((await second.settled("run")).result).toEqual(range(0, 90));
  });

  test("a run does not go on as another run that has the next id", async () => {
    const count = workflow("count", {}, (ctx, n: number) => (n < 3 ? ctx.continueAsNew(n + 1) : n));
    const engine = await engineOn(await fresh(), [count]);
    await engine.start(count, 99, { id: "run~2" });
    expect(await engine.settled(await engine.start(count, 1, { id: "run" }))).toMatchObject({ id: "run~4", result: 3 });
    expect((await engine.settled("run~2")).result).toBe(99);
  });
});
