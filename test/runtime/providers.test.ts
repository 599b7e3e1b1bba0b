// What real providers do: forget keys, answer late, store a decline, and report a failure as a result.
import { expect, test } from "vitest";
import { definite, OncewardError, retryAfter, workflow } from "../../src/index.js";
import { openForTest } from "../store/suite.js";
import { answered, engineOn, gate, onEveryStore, runOn, until, wrapped } from "../support/stores.js";

const paying = (pay, options) => workflow("w", {}, (ctx) => ctx.effect("pay", pay, { input: 5, ...options }));

onEveryStore((fresh) => {
  function losingItsReply(keys) {
    return ({ key }) => {
      if (keys.push(key) === 1) throw new Error("connection reset");
      return "paid again";
    };
  }
  const afterTheKeyIsGone = { recovery: "retry", keyLifetime: 20, retry: { attempts: 3, delay: 200 } };

  test("past its key's lifetime an effect is held, and not called again", async () => {
    const keys = [];
    const { view } = await runOn(await fresh(), paying(losingItsReply(keys), afterTheKeyIsGone));
    expect(view).toMatchObject({ status: "in-doubt", doubts: [{ cause: "key-expired", key: keys[0] }] });
    expect(keys).toHaveLength(1);
  });

  test("past its key's lifetime a lookup decides, if there is one", async () => {
    const keys = [];
    const lookup = ({ input }) => ({ happened: true, result: `found ${input}` });
    const { view } = await runOn(await fresh(), paying(losingItsReply(keys), { ...afterTheKeyIsGone, lookup }));
    expect([view.result, keys.length]).toEqual(["found 5", 1]);
  });

  test("a provider that never forgets is called again under the same key", async () => {
    const keys = [];
    await runOn(await fresh(), paying(losingItsReply(keys), { ...afterTheKeyIsGone, keyLifetime: Infinity }));
    expect(keys).toEqual([keys[0], keys[0]]);
  });

  test.for(["retry", "lookup"])("a call that outlives its timeout is not joined by a second: %s", async (how) => {
    let calls = 0;
    const slow = ({ signal }) => {
      calls++;
      return new Promise((resolve) => signal.addEventListener("abort", () => setTimeout(resolve, 100, "late")));
    };
    const recovery = how === "retry" ? how : () => ({ happened: false });
    const { view } = await runOn(
      await fresh(),
      paying(slow, { recovery, timeout: 10, retry: { attempts: 5, delay: 1 } }),
    );
    expect([view.result, calls]).toEqual(["late", 1]);
  });

  test("a call that stays pending is held, and its result counts when it comes", async () => {
    let calls = 0;
    const reply = gate();
    const flow = paying(() => ++calls && reply.opened, { recovery: () => ({ happened: false }), timeout: 10 });
    const { engine, view } = await runOn(await fresh(), flow);
    expect(view.doubts).toMatchObject([{ cause: "pending" }]);
    reply.open("very late");
    expect((await until(engine, "run", ({ status }) => status === "done")).result).toBe("very late");
    expect(calls).toBe(1);
  });

  test("a late result outlasts a full disk", async () => {
    const store = await openForTest(await fresh());
    const reply = gate();
    let refusals = 0;
    const append = (write) =>
      refusals-- > 0 ? Promise.reject(new OncewardError("store-full", "The disk is full.")) : store.append(write);
    const flow = paying(() => reply.opened, { timeout: 10 });
    const reported = [];
    const onError = ({ code }) => reported.push(code);
    const { engine } = await runOn({ ...wrapped(store), append }, flow, undefined, { onError });
    refusals = 2;
    reply.open("late");
    expect((await until(engine, "run", ({ status }) => status === "done")).result).toBe("late");
    expect(reported).toEqual(["store-full"]);
  });

  test("a call that succeeds after it was said not to have happened is reported", async () => {
    const [reply, reported] = [gate(), gate()];
    const flow = paying(({ attempt }) => (attempt === 1 ? reply.opened : "again"), { timeout: 10 });
    const { engine, view } = await runOn(await fresh(), flow, undefined, { onError: reported.open });
    await engine.resolve("run", view.doubts[0].id, { happened: false });
    expect((await engine.settled("run")).result).toBe("again");
    reply.open("first");
    expect(await reported.opened).toMatchObject({ code: "late-effect", facts: { key: view.doubts[0].key } });
  });

  test("an MCP result with isError is a doubt, not a success", async () => {
    const failure = { isError: true, content: [{ type: "text", text: "the bank hung up" }] };
    const { view } = await runOn(
      await fresh(),
      paying(() => failure),
    );
    expect(view.status).toBe("in-doubt");
    expect(view.doubts[0].error.message).toContain("the bank hung up");
  });

  test.for([true, false])("after a stored decline, newKey: %s", async (newKey) => {
    const keys = [];
    const pay = ({ key }) => {
      if (keys.push(key) === 1) throw definite(new Error("declined"), { newKey });
    };
    await runOn(await fresh(), paying(pay, { retry: { attempts: 2, delay: 1 } }));
    expect([keys.length, new Set(keys).size]).toEqual([2, newKey ? 2 : 1]);
  });

  test("an operator who finds that it did not happen can ask for a new key", async () => {
    const keys = [];
    const { engine } = await runOn(await fresh(), paying(losingItsReply(keys)));
    await engine.resolve("run", "pay~d1", { happened: false, newKey: true });
    expect((await engine.settled("run")).status).toBe("done");
    expect(new Set(keys).size).toBe(2);
  });

  test("a rate limit on the second call does not make the first a failure", async () => {
    const pay = ({ attempt }) => {
      throw attempt === 1
        ? new Error("connection reset")
        : definite(Object.assign(new Error("slow down"), { status: 429 }));
    };
    const { view } = await runOn(await fresh(), paying(pay, { recovery: "retry", retry: { attempts: 2, delay: 1 } }));
    expect(view.status).toBe("in-doubt");
  });

  test("a provider's retry-after is waited out in the store", async () => {
    const refuse = () => Promise.reject(retryAfter(new Error("429"), "1h"));
    const flow = workflow("w", {}, (ctx) => ctx.step("model", refuse, { retry: { attempts: 2, delay: 1 } }));
    const engine = await engineOn(await fresh(), [flow]);
    await engine.start(flow, undefined, { id: "run" });
    await until(engine, "run", ({ status }) => status === "waiting");
    expect((await engine.store.read("run", 0)).head.due - engine.store.now()).toBeGreaterThan(50 * 60_000);
  });

  test.for(["retry", "cancel"])("an outage leaves a finished refund standing, until %s", async (then) => {
    const calls = [];
    let modelIsUp = false;
    const chat = workflow("chat", { undoOnFailure: false }, async (ctx) => {
      await ctx.effect("refund", () => void calls.push("refund"), { undo: () => void calls.push("undo") });
      await ctx.ask("next message");
      return ctx.step("model", () => (modelIsUp ? "reply" : Promise.reject(new Error("503"))));
    });
    const { engine } = await runOn(await fresh(), chat);
    expect(await answered(engine, "run", "hello")).toMatchObject({ status: "failed", keepsEffects: true });
    expect(calls).toEqual(["refund"]);
    modelIsUp = true;
    await engine[then]("run");
    expect((await engine.settled("run")).status).toBe(then === "retry" ? "done" : "cancelled");
    expect(calls).toEqual(then === "retry" ? ["refund"] : ["refund", "undo"]);
  });
});
