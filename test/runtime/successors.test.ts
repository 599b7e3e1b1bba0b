import { expect, test } from "vitest";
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

  test("a run does not go on as another run that has the next id", async () => {
    const count = workflow("count", {}, (ctx, n: number) => (n < 3 ? ctx.continueAsNew(n + 1) : n));
    const engine = await engineOn(await fresh(), [count]);
    await engine.start(count, 99, { id: "run~2" });
    expect(await engine.settled(await engine.start(count, 1, { id: "run" }))).toMatchObject({ id: "run~4", result: 3 });
    expect((await engine.settled("run~2")).result).toBe(99);
  });
});
