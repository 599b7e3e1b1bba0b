import { expect, test } from "vitest";
import { workflow } from "../../src/index.js";
import { engineOn, onEveryStore, runOn } from "../support/stores.js";

onEveryStore((fresh) => {
  const trip = (undone, question = "Go?") =>
    workflow("trip", {}, async (ctx) => {
      const booked = {};
      booked.seat = await ctx.effect("seat", () => "12A", { undo: () => undone.push({ ...booked }) });
      booked.gate = await ctx.step("gate", () => "B7");
      await ctx.ask("go", { question });
    });

  test("an undo after a pause sees the workflow's variables as they were when the run ended", async () => {
    const undone = [];
    const { engine } = await runOn(await fresh(), trip(undone));
    await engine.cancel("run");
    expect((await engine.settled("run")).status).toBe("cancelled");
    expect(undone).toEqual([{ seat: "12A", gate: "B7" }]);
  });

  test("code that changed after an effect does not keep it from being undone", async () => {
    const [undone, store] = [[], await fresh()];
    await (await runOn(store, trip(undone))).engine.close();
    const engine = await engineOn(store, [trip(undone, "Still go?")]);
    await engine.cancel("run");
    expect((await engine.settled("run")).status).toBe("cancelled");
    expect(undone).toHaveLength(1);
  });
});
