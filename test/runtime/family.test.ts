import { expect, test } from "vitest";
import { z } from "zod";
import { workflow } from "../../src/index.js";
import { answered, engineOn, onEveryStore, runOn, until } from "../support/stores.js";

onEveryStore((fresh) => {
  function refunds() {
    const fired = [];
    const refund = workflow("refund", {}, async (ctx) => {
      await ctx.effect("reserve", () => fired.push("reserve"));
      if (!(await ctx.ask("approve", { schema: z.boolean() }))) return "declined";
      return ctx.effect("pay", ({ key }) => {
        fired.push("pay");
        return key;
      });
    });
    return { refund, fired };
  }

  test("9: a fork gets its own answer, and leaves its parent alone", async () => {
    const { refund, fired } = refunds();
    const { engine } = await runOn(await fresh(), refund);
    const parent = await answered(engine, "run", true);
    const history = await engine.history("run");
    const fork = (from, id, answer) => engine.fork(from, { id, at: "approve", answer }).then(engine.settled);
    expect(await fork("run", "no", false)).toMatchObject({ result: "declined", forkOf: "run" });
    const yes = await fork("no", "yes", true);
    expect(yes.result).not.toBe(parent.result);
    expect(await fork("no", "yes", true)).toEqual(yes);
    expect(fired).toEqual(["reserve", "pay", "pay"]);
    expect([await engine.get("run"), await engine.history("run")]).toEqual([parent, history]);
    expect((await engine.store.read("no", 0)).entries.map(({ position }) => position)).toEqual([4, 5, 6]);
    await expect(fork("no", "yes", false)).rejects.toMatchObject({ code: "run-conflict" });
    await expect(fork("run", "run", true)).rejects.toMatchObject({ code: "run-conflict" });
    await expect(fork("run", "bad", "maybe")).rejects.toMatchObject({ code: "invalid-answer" });
    await expect(engine.get("bad")).rejects.toMatchObject({ code: "unknown-run" });
  });

  test("a fork of an open ask leaves it open, and racing copies of the fork are one", async () => {
    const { refund, fired } = refunds();
    const { engine } = await runOn(await fresh(), refund);
    await Promise.all([0, 1, 2, 3].map(() => engine.fork("run", { id: "fork", at: "approve", answer: true })));
    await engine.settled("fork");
    expect([(await engine.get("run")).asks.length, fired]).toEqual([1, ["reserve", "pay"]]);
    await engine.cancel("run");
    expect((await engine.settled(await engine.fork("run", { id: "late", at: "approve", answer: false }))).result).toBe(
      "declined",
    );
  });

  test("a fork of a fork, at an ask that both got from the first run, can be sent again", async () => {
    const { engine } = await runOn(
      await fresh(),
      workflow("two", {}, async (ctx) => [await ctx.ask("a"), await ctx.ask("b")]),
    );
    await answered(engine, "run", 1);
    await engine.fork("run", { id: "second", at: "b", answer: 2 });
    for (const _ of [0, 1]) await engine.fork("second", { id: "third", at: "a", answer: 3 });
    expect((await answered(engine, "third", 4)).result).toEqual([3, 4]);
  });

  test("a fork across an unsettled effect or child is refused", async () => {
    const waits = workflow("waits", {}, (ctx) => ctx.ask("inner"));
    const both = workflow("both", {}, (ctx, what) =>
      Promise.all([
        ctx.ask("approve"),
        what === "child" ? ctx.child("kid", waits, null) : ctx.effect("pay", () => Promise.reject(new Error("?"))),
      ]),
    );
    const engine = await engineOn(await fresh(), [both, waits]);
    for (const [id, at] of [
      ["effect", "approve"],
      ["child", "approve"],
      ["child", "kid/inner"],
    ]) {
      await engine.settled(await engine.start(both, id, { id }));
      await expect(engine.fork(id, { id: "fork", at, answer: true })).rejects.toMatchObject({ code: "fork-unsettled" });
    }
  });

  test("children after a fork are the fork's own", async () => {
    const { refund, fired } = refunds();
    const parent = workflow("parent", {}, async (ctx) => (await ctx.ask("go")) && ctx.child("refund", refund, null));
    const engine = await engineOn(await fresh(), [parent, refund]);
    await engine.start(parent, null, { id: "run" });
    await answered(engine, "run", true);
    const fork = await engine.settled(await engine.fork("run", { id: "fork", at: "go", answer: true }));
    expect([fork.asks[0].run, fired]).toEqual(["fork/refund", ["reserve", "reserve"]]);
  });

  test("a child's ask has one id in every view, and its doubt holds up its ancestors", async () => {
    const leaf = workflow("leaf", {}, async (ctx) => {
      await ctx.ask("approve");
      return ctx.effect("pay", () => Promise.reject(new Error("?")));
    });
    const root = workflow("root", {}, (ctx) => ctx.branch("side", (side) => side.child("kid", leaf, null)));
    const engine = await engineOn(await fresh(), [root, leaf]);
    const { asks } = await engine.settled(await engine.start(root, null, { id: "run" }));
    expect((await engine.get(asks[0].run)).asks).toEqual(asks);
    await engine.answer(asks[0].run, asks[0].id, true);
    const { status, doubts } = await engine.settled("run");
    expect(status).toBe("in-doubt");
    await engine.resolve("run", doubts[0].id, { happened: true, result: "paid" });
    expect((await engine.settled("run")).result).toBe("paid");
    expect(await engine.answer("run", asks[0].id, true)).toEqual({ outcome: "duplicate" });
  });

  test("a child's failure, bad input, cancel and taken id each reach the parent as an error", async () => {
    const kid = workflow("kid", { input: z.string() }, (ctx, what) =>
      what === "throw" ? Promise.reject(new TypeError("no")) : ctx.ask("wait"),
    );
    const parent = workflow("parent", {}, (ctx) =>
      Promise.all(
        ["throw", 5, "wait", "taken"].map((what) =>
          ctx.child(`${what}`, kid, what as string).catch((error) => error.code ?? error.name),
        ),
      ),
    );
    const engine = await engineOn(await fresh(), [parent, kid]);
    await engine.start(kid, "a stranger", { id: "run/taken" });
    await engine.settled(await engine.start(parent, null, { id: "run" }));
    await engine.cancel("run/wait");
    expect((await engine.settled("run")).result).toEqual(["TypeError", "invalid-input", "cancelled", "run-conflict"]);
    expect((await engine.settled("run/taken")).status).toBe("waiting");
  });

  test("many children return, on another worker too, and one that is left over is cancelled", async () => {
    const store = await fresh();
    const double = workflow("double", {}, (ctx, n: number) =>
      n < 0 ? ctx.ask("never") : ctx.step("double", () => n * 2),
    );
    const fan = workflow("fan", {}, (ctx) => {
      void ctx.child("left over", "double", -1);
      return Promise.all(Array.from({ length: 30 }, (_, n) => ctx.child("double", "double", n)));
    });
    await engineOn(store, [double]);
    const { engine, view } = await runOn(store, fan);
    expect(view.result).toEqual(Array.from({ length: 30 }, (_, n) => n * 2));
    expect((await engine.get("run/left over")).status).toBe("cancelled");
  });

  test("a child that is not listed runs, with a warning", async () => {
    const reported = [];
    const parent = workflow("parent", {}, (ctx) =>
      ctx.child(
        "kid",
        workflow("unlisted", {}, () => 1),
        null,
      ),
    );
    const { view } = await runOn(await fresh(), parent, null, { onError: (error) => reported.push(error.code) });
    expect([view.result, reported]).toEqual([1, ["unknown-workflow"]]);
  });

  test("an endless run goes on as new ones, with its waiting signals, and returns to its parent", async () => {
    const chat = workflow("chat", {}, async (ctx, heard: string[]) => {
      const message = await ctx.signal<string>("say");
      return message === "bye" ? heard : ctx.continueAsNew([...heard, message]);
    });
    const parent = workflow("parent", {}, (ctx) => ctx.child("chat", chat, []));
    const store = await fresh();
    const first = await engineOn(store, [parent, chat]);
    await first.settled(await first.start(parent, null, { id: "run" }));
    await first.close();
    const client = await engineOn(store);
    for (const message of ["a", "b", "c"]) await client.signal("run/chat", "say", message, { key: message });
    await engineOn(store, [parent, chat]);
    expect(await client.settled("run/chat")).toMatchObject({ id: "run/chat~4", status: "waiting" });
    expect(await client.signal("run/chat", "say", "b", { key: "b" })).toEqual({ outcome: "duplicate" });
    await client.signal("run/chat", "say", "bye");
    expect((await until(client, "run", ({ status }) => status === "done")).result).toEqual(["a", "b", "c"]);
  });
});
