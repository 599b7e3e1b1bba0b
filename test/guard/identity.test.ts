// An effect is known by what it does, whatever the order of calls, the ids of a model, and the retries around it.
import { join } from "node:path";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import {
  END,
  entrypoint,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
  task,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import Sqlite from "better-sqlite3";
import { createAgent, FakeToolCallingModel, tool, toolRetryMiddleware } from "langchain";
import { describe, expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { effect } from "../../src/extensions/guard/langgraph/index.js";
import { definite, open } from "../../src/index.js";
import { askOf, chain, code, gate, on, resume, setting } from "./setting.js";

const quickRetry = { initialInterval: 0, jitter: false, logWarning: false };

function bank() {
  const paid: unknown[] = [];
  const pay = (to: unknown, options = {}) =>
    effect("pay", ({ input }) => paid.push(input) && `paid ${input}`, { input: to, ...options });
  return { paid, pay };
}

function failingOnce() {
  let failed = false;
  return () => {
    if (failed) return;
    failed = true;
    throw new Error("away");
  };
}

describe("input", () => {
  test("is typed through to the function, and shown with a doubt", async () => {
    const pay = () =>
      effect(
        "pay",
        ({ input }) => {
          expectTypeOf(input).toEqualTypeOf<{ amount: number }>();
          throw new Error(`lost ${input.amount}`);
        },
        { input: { amount: 5 } },
      );
    const graph = setting().guarded(chain({ pay }));
    await expect(graph.invoke({}, on())).rejects.toMatchObject(code("in-doubt"));
    expect((await graph.onceward.get("t")).doubts).toMatchObject([
      { input: { amount: 5 }, error: { message: "lost 5" } },
    ]);
  });

  test("calls in another order find their own records, and a new one waits for them", async () => {
    const { paid, pay } = bank();
    let payees = ["b", "a", "a"];
    const arrived = gate();
    async function late(to: string) {
      if (to === "c") void arrived.pass();
      else if (payees.includes("c")) await arrived.entered;
      return pay(to);
    }
    const graph = setting().guarded(
      chain({ node: async () => [await Promise.all(payees.map(late)), interrupt("ok?")] }),
    );
    const ask = askOf(await graph.invoke({}, on()));
    payees = ["a", "c", "a", "b"];
    expect((await graph.invoke(resume(ask, true), on())).log[0][0]).toEqual(payees.map((to) => `paid ${to}`));
    expect(paid).toEqual(["b", "a", "a", "c"]);
  });

  test.each(["input", "name"])("a recorded call whose %s changed blocks, until it is back or waived", async (what) => {
    const paid: unknown[] = [];
    let call = { name: "pay", input: 100 };
    const node = async () => [
      await effect(call.name, ({ input }) => paid.push(input), { input: call.input }),
      interrupt(1),
    ];
    const graph = setting().guarded(chain({ node }), { replayWait: 0 });
    const asks = [askOf(await graph.invoke({}, on("back"))), askOf(await graph.invoke({}, on("waived")))];
    call = what === "input" ? { name: "pay", input: 120 } : { name: "charge", input: 100 };
    for (const [index, thread] of ["back", "waived"].entries())
      await expect(graph.invoke(resume(asks[index], true), on(thread))).rejects.toMatchObject(code("code-changed"));
    expect([paid, (await graph.onceward.get("back")).status]).toEqual([[100, 100], "blocked"]);
    await graph.onceward.adopt("waived");
    expect((await graph.invoke(null, on("waived"))).log).toEqual([[3, true]]);
    call = { name: "pay", input: 100 };
    expect((await graph.invoke(null, on("back"))).log).toEqual([[1, true]]);
  });

  test("may be added under a parked thread", async () => {
    const { paid, pay } = bank();
    let declared = false;
    const step = (to: string) => (declared ? pay(to) : effect("pay", () => paid.push(to) && `paid ${to}`));
    const warnings: unknown[] = [];
    const node = async () => [await step("a"), await step("b"), await step("c"), interrupt(1)];
    const graph = setting().guarded(chain({ node }), { onError: (error) => warnings.push(error) });
    const ask = askOf(await graph.invoke({}, on()));
    declared = true;
    expect((await graph.invoke(resume(ask, true), on())).log).toEqual([["paid a", "paid b", "paid c", true]]);
    expect([paid, warnings]).toMatchObject([["a", "b", "c"], [{ code: "ambiguous-call", facts: { name: "pay" } }]]);
  });

  test("strict blocks a call that only its order tells apart", async () => {
    let fired = 0;
    const pay = () => effect("pay", () => ++fired);
    const graph = setting().guarded(chain({ node: async () => [await pay(), await pay()] }), { strict: true });
    await expect(graph.invoke({}, on())).rejects.toMatchObject(code("ambiguous-call"));
    expect(fired).toBe(1);
  });
});

describe("tools", () => {
  const toolOf = (run) => tool(run, { name: "pay", description: "Pays", schema: z.object({ amount: z.number() }) });
  const only = (node) => new StateGraph(MessagesAnnotation).addNode("tools", node).addEdge(START, "tools");
  const hosts = {
    ToolNode: (pay) => only(new ToolNode([pay])),
    "hidden subgraph": (pay) => {
      const sub = only(new ToolNode([pay])).compile();
      return only((state) => sub.invoke(state));
    },
    "node of the user's": (pay) =>
      only(async ({ messages }) => {
        const outcomes = await Promise.allSettled(messages[0].tool_calls.map((call) => pay.invoke(call)));
        return { messages: outcomes.map((each) => each.value ?? rethrow(each)) };
      }),
  };
  const rethrow = ({ reason }) => {
    throw reason;
  };

  test.each(Object.keys(hosts))("calls with one id in a %s keep their own effects", async (host) => {
    const paid: number[] = [];
    const first = gate();
    let resumed = false;
    const pay = toolOf(async ({ amount }) => {
      if (amount === 1) interrupt("ok?");
      else if (resumed) await first.entered;
      const receipt = effect("pay", () => paid.push(amount) && `paid ${amount}`);
      if (amount === 1) void first.pass();
      return receipt;
    });
    const graph = setting().guarded(hosts[host](pay), { strict: true });
    const calls = [1, 2, 2].map((amount) => ({
      name: "pay",
      args: { amount },
      id: "same",
      type: "tool_call" as const,
    }));
    const done = await graph.invoke({ messages: [new AIMessage({ content: "", tool_calls: calls })] }, on());
    resumed = true;
    const { messages } = await graph.invoke(resume(askOf(done), true), on());
    expect(paid.toSorted()).toEqual([1, 2, 2]);
    expect(messages.slice(1).map(({ content }) => content)).toEqual(["paid 1", "paid 2", "paid 2"]);
  });

  test("retry middleware gets the recorded result, and tries a definite failure afresh", async () => {
    const { guarded, saver } = setting();
    const fired: string[] = [];
    const flake = failingOnce();
    const pay = toolOf(async () => {
      await effect("pay", () => fired.push("pay"));
      flake();
      return effect("mail", () => (fired.push("mail") < 3 ? Promise.reject(definite("busy")) : "sent"));
    });
    const model = new FakeToolCallingModel({ toolCalls: [[{ name: "pay", args: { amount: 1 }, id: "1" }], []] });
    const middleware = [toolRetryMiddleware({ maxRetries: 3, initialDelayMs: 0, jitter: false })];
    const agent = guarded(createAgent({ model, tools: [pay], middleware, checkpointer: saver }), { strict: true });
    expect((await agent.invoke({ messages: "pay" }, on())).messages[2].content).toBe("sent");
    expect(fired).toEqual(["pay", "mail", "mail"]);
  });

  test("a tool that is called again after it failed gets the recorded result, and a doubt shows its arguments", async () => {
    let fired = 0;
    const flake = failingOnce();
    const pay = toolOf(async ({ amount }) => {
      await effect("pay", () => (amount === 9 ? Promise.reject(new Error("lost")) : ++fired));
      flake();
      return "paid";
    });
    async function node() {
      await pay.invoke({ amount: 1 }).catch(() => pay.invoke({ amount: 1 }));
      await pay.invoke({ amount: 1 });
      return pay.invoke({ amount: 9 });
    }
    const graph = setting().guarded(chain({ node }));
    await expect(graph.invoke({}, on())).rejects.toMatchObject(code("in-doubt"));
    expect([fired, (await graph.onceward.get("t")).doubts[0].input]).toEqual([2, { amount: 9 }]);
  });
});

describe("retries", () => {
  test("withRetry gets the recorded result", async () => {
    const { paid, pay } = bank();
    const flake = failingOnce();
    const retried = RunnableLambda.from(async (to) => [await pay(to), flake()][0]).withRetry();
    const graph = setting().guarded(
      chain({ node: async () => [await retried.invoke("a"), await retried.invoke("a")] }),
    );
    expect([(await graph.invoke({}, on())).log, paid]).toEqual([[["paid a", "paid a"]], ["a", "a"]]);
  });

  const places = {
    node: (work) => chain({ node: work }),
    task: (work) => chain({ node: () => task("inner", work)() }),
    "task of a task": (work) => chain({ node: () => task("outer", () => task("inner", work)())() }),
    subgraph: (work) => chain({ node: () => chain({ inner: work }).compile().invoke({}) }),
    router: (work) => chain({ node: () => {} }).addConditionalEdges("node", () => work().then(() => END)),
    "first router": (work) => chain({ node: () => {} }).addConditionalEdges(START, () => work().then(() => END)),
    "error handler": (work) => chain({ node: failingOnce() }, { errorHandler: () => work().then(() => ({})) }),
  };
  test.each(Object.keys(places))("a tool that is tried again in a %s gets the recorded result", async (place) => {
    for (const callbacks of [undefined, [{ handleChainStart() {} }]]) {
      const { paid, pay } = bank();
      const flake = failingOnce();
      const paying = tool(async () => [await pay("a"), flake()][0], { name: "paying", schema: z.object({}) });
      const graph = setting().guarded(places[place](() => paying.invoke({}).catch(() => paying.invoke({}))));
      await graph.invoke({}, { ...on(), callbacks });
      expect(paid).toEqual(["a"]);
    }
  });

  test("an attempt that has timed out does not fire beside the next", async () => {
    const { paid, pay } = bank();
    const [second, over] = [gate(), gate()];
    let attempts = 0;
    async function node() {
      if (++attempts === 1) return second.entered.then(() => pay("a")).finally(over.pass);
      const receipt = await pay("a");
      void second.pass();
      await over.entered;
      return receipt;
    }
    const graph = setting().guarded(chain({ node }, { retryPolicy: { ...quickRetry, maxAttempts: 99 }, timeout: 300 }));
    expect([(await graph.invoke({}, on())).log, paid]).toEqual([["paid a"], ["a"]]);
  });

  const callers = {
    "a task that calls a task": (work) => {
      const inner = task("inner", work.pay);
      const outer = task({ name: "outer", retry: quickRetry }, async () => [await inner(), work.flake()][0]);
      return () => outer();
    },
    "a hidden subgraph's node that calls a task": (work) => {
      const inner = task("inner", work.pay);
      const sub = chain({ node: async () => [await inner(), work.flake()][0] }, { retryPolicy: quickRetry }).compile();
      return async () => (await sub.invoke({})).log[0];
    },
    "withRetry around a subgraph": (work) => {
      const sub = chain({ pay: work.pay, flake: work.flake }).compile().withRetry();
      return async () => (await sub.invoke({})).log[0];
    },
  };
  test.each(Object.keys(callers))("%s is stopped, and can go on", async (caller) => {
    const { paid, pay } = bank();
    const graph = setting().guarded(chain({ node: callers[caller]({ pay: () => pay("a"), flake: failingOnce() }) }));
    await expect(graph.invoke({}, on())).rejects.toMatchObject(code("not-guarded"));
    expect([(await graph.invoke(null, on())).log, paid]).toEqual([["paid a"], ["a"]]);
  });
});

test.each(["task", "subgraph"])("a %s that is called in another order blocks before it pays again", async (kind) => {
  const { guarded, saver } = setting();
  const { paid, pay } = bank();
  const sub = chain({ pay: ({ note }) => pay(note) }).compile();
  const call = kind === "task" ? task("pay", (to: string) => pay(to)) : (note: string) => sub.invoke({ note });
  let payees = ["b", "a"];
  const main = entrypoint({ name: "main", checkpointer: saver }, async () => {
    for (const to of payees) [await call(to), interrupt("next?")];
  });
  const graph = guarded(main);
  const ask = askOf(await graph.invoke({}, on()));
  payees = ["a", "b"];
  await expect(graph.invoke(resume(ask, true), on())).rejects.toMatchObject(code("code-changed"));
  payees = ["b", "a"];
  await graph.invoke(null, on());
  expect(paid).toEqual(["b", "a"]);
});

describe("providers", () => {
  const lost = () => Promise.reject(new Error("lost"));
  const retry = { attempts: 3, delay: 20 };

  test("past its key's lifetime, a retry asks the lookup or holds the doubt", async () => {
    let calls = 0;
    const options = { recovery: "retry", keyLifetime: 1, retry } as const;
    const graph = setting().guarded(
      chain({
        found: () =>
          effect("a", () => ++calls && lost(), { ...options, lookup: () => ({ happened: true, result: "found" }) }),
        held: () => effect("b", () => ++calls && lost(), options),
      }),
    );
    await expect(graph.invoke({}, on())).rejects.toMatchObject(code("in-doubt"));
    expect([calls, (await graph.onceward.get("t")).doubts]).toMatchObject([2, [{ name: "b", cause: "key-expired" }]]);
  });

  test("a definite failure may ask for a new key", async () => {
    const keys: string[] = [];
    const pay = ({ key }) =>
      keys.push(key) === 3 || Promise.reject(definite("declined", { newKey: keys.length === 2 }));
    await setting()
      .guarded(chain({ pay: () => effect("pay", pay, { retry }) }))
      .invoke({}, on());
    expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2]);
  });

  test("a call that outlives its timeout gets no second beside it, and its result counts", async () => {
    let calls = 0;
    const pay = ({ signal }) =>
      new Promise((resolve) => ++calls && signal.addEventListener("abort", () => resolve("late")));
    const graph = setting().guarded(chain({ pay: () => effect("pay", pay, { timeout: 10, recovery: "retry" }) }));
    expect([(await graph.invoke({}, on())).log, calls]).toEqual([["late"], 1]);
  });

  test.each([{ isError: true, content: [] }, new ToolMessage({ content: "no", tool_call_id: "1", status: "error" })])(
    "a tool's error is a doubt: %#",
    async (result) => {
      const graph = setting().guarded(chain({ pay: () => effect("pay", () => result) }));
      await expect(graph.invoke({}, on())).rejects.toMatchObject(code("in-doubt"));
    },
  );
});

describe("rollbacks", () => {
  async function backUp(store: string, to: string) {
    const db = new Sqlite(store);
    await db.backup(to).finally(() => db.close());
    return to;
  }

  test("a thread that both stores have lost gets the same keys when it is started again", async () => {
    const { guarded, store, folder } = setting();
    const keys: string[] = [];
    const pay = (input?: string) => effect("pay", ({ key }) => keys.push(key), { input });
    const sub = chain({ pay: () => pay() }).compile();
    const builder = chain({
      a: () => Promise.all([pay("a"), pay("b")]),
      b: () => sub.invoke({}),
      c: () => sub.invoke({}),
    });
    const startedOn = (store: string) => guarded(builder.compile({ checkpointer: new MemorySaver() }), { store });
    await startedOn(store).invoke({}, on("earlier"));
    const backup = await backUp(store, join(folder, "backup.db"));
    for (const each of [store, backup, join(folder, "other.db")]) await startedOn(each).invoke({}, on());
    expect(keys.slice(8, 12)).toEqual(keys.slice(4, 8));
    expect(new Set(keys).size).toBe(12);
  });

  test("after an adoption, the step that was under way is in doubt under its old key, and later ones are not", async () => {
    const { guarded, store, folder } = setting();
    const keys: string[] = [];
    const flake = failingOnce();
    const pay = () => effect("pay", ({ key }) => keys.push(key));
    const builder = chain({ ask: () => interrupt(1), pay: async () => [await pay(), flake()][0], later: pay });
    const graph = guarded(builder);
    const yes = resume(askOf(await graph.invoke({}, on())), true);
    const restored = guarded(builder, { store: await backUp(store, join(folder, "backup.db")) });
    await expect(graph.invoke(yes, on())).rejects.toThrow("away");
    await restored.onceward.adopt("t");
    await expect(restored.invoke(null, on())).rejects.toMatchObject(code("in-doubt"));
    const { doubts } = await restored.onceward.get("t");
    expect(doubts).toMatchObject([{ cause: "rollback", key: keys[0] }]);
    await restored.onceward.resolve("t", doubts[0].id, { happened: true, result: 1 });
    expect((await restored.invoke(null, on())).log).toEqual([true, 1, 2]);
  });

  test.each(["waiting", "done"])("after-rollback covers a thread that the backup has as %s", async (status) => {
    const { guarded, store, folder } = setting();
    const keys: string[] = [];
    const flake = failingOnce();
    const recovery = ({ key }) => ({ happened: keys.includes(key), result: "found" });
    const pay = async () => [await effect("pay", ({ key }) => keys.push(key), { input: 5, recovery }), flake()][0];
    const builder = chain({
      ask: () => status === "waiting" && interrupt(1),
      pay: ({ note }) => (note === "skip" ? "skipped" : pay()),
    });
    const graph = guarded(builder);
    const first = await graph.invoke({ note: status === "done" && "skip" }, on());
    const backup = await backUp(store, join(folder, "backup.db"));
    const next = status === "done" ? { note: "pay" } : resume(askOf(first), true);
    await expect(graph.invoke(next, on())).rejects.toThrow("away");
    await expect(guarded(builder, { store: backup }).invoke(null, on())).rejects.toMatchObject(code("rolled-back"));
    const operator = await open({ store: backup });
    await operator.afterRollback().finally(() => operator.close());
    expect((await guarded(builder, { store: backup }).invoke(null, on())).log.at(-1)).toBe("found");
    expect(keys).toHaveLength(1);
  });
});
