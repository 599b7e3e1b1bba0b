import { HumanMessage } from "@langchain/core/messages";
import { Command, interrupt, Send, START, StateGraph } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approval, askOf, chain, code, gate, Log, on, resume, setting } from "./setting.js";

describe("answers", () => {
  test("one of many racers is accepted, and each loser is told how it lost", async () => {
    const { guarded } = setting();
    const charges: unknown[] = [];
    const graphs = [1, 2, 3].map(() => guarded(approval(charges)));
    const ask = askOf(await graphs[0].invoke({}, on()));
    const sent = [...graphs, ...graphs].map((graph, index) => ({ graph, value: index % 2 === 0 }));
    const outcomes = await Promise.all(
      sent.map(({ graph, value }) =>
        graph.invoke(resume(ask, value), on()).then(
          () => "ran",
          (error) => error.code,
        ),
      ),
    );
    expect(charges).toHaveLength(1);
    const due = sent.map(({ value }) => (value === charges[0] ? "duplicate-answer" : "answer-conflict"));
    due[outcomes.indexOf("ran")] = "ran";
    expect(outcomes).toEqual(due);
  });

  test.each([false, 0, "", null, [], { a: 1 }, new Date(5), new HumanMessage("hi")])(
    "%j arrives as it was sent",
    async (value) => {
      const charges: unknown[] = [];
      const graph = setting().guarded(approval(charges));
      await graph.invoke(resume(askOf(await graph.invoke({}, on())), value), on());
      if (value instanceof HumanMessage) expect([charges[0].type, charges[0].content]).toEqual(["human", "hi"]);
      else expect(charges).toEqual([value]);
    },
  );

  test("a bare resume is refused with the id to use, unless it is allowed", async () => {
    const { guarded } = setting();
    const ask = askOf(await guarded(approval()).invoke({}, on()));
    const bare = new Command({ resume: false });
    await expect(guarded(approval()).invoke(bare, on())).rejects.toThrow(`resume: { "${ask}": value }`);
    const lenient = guarded(approval(), { bareResume: true });
    expect((await lenient.invoke(bare, on())).log).toEqual([false, "charged"]);
    await expect(lenient.invoke(bare, on())).rejects.toMatchObject(code("duplicate-answer"));
  });

  test("an unknown interrupt, thread or checkpoint changes nothing", async () => {
    const graph = setting().guarded(approval());
    const ask = askOf(await graph.invoke({}, on()));
    await expect(graph.invoke(resume("f".repeat(32), true), on())).rejects.toMatchObject({
      code: "unknown-ask",
      facts: { open: [ask] },
    });
    await expect(graph.invoke(resume(ask, true), on("other"))).rejects.toMatchObject(code("unknown-ask"));
    await expect(graph.onceward.get("other")).rejects.toMatchObject(code("unknown-run"));
    await expect(graph.invoke(null, on("t", { checkpoint_id: "none" }))).rejects.toMatchObject(
      code("unknown-checkpoint"),
    );
    expect((await graph.invoke(resume(ask, true), on())).log).toEqual([true, "charged"]);
  });

  test.each(["node", "subgraph"])("an answer never reaches the next interrupt of its %s", async (where) => {
    let fail = true;
    const twice = chain({
      twice() {
        const first = interrupt("first");
        if (fail) throw new Error("flaky");
        return [first, interrupt("second")];
      },
    });
    const graph = setting().guarded(
      where === "node" ? twice : new StateGraph(Log).addNode("sub", twice.compile()).addEdge(START, "sub"),
    );
    const first = askOf(await graph.invoke({}, on()));
    await expect(graph.invoke(resume(first, "a"), on())).rejects.toThrow("flaky");
    fail = false;
    // The resend retries the node that failed.
    const parked = await graph.invoke(resume(first, "a"), on());
    expect(parked.__interrupt__).toMatchObject([{ value: "second" }]);
    await expect(graph.invoke(resume(first, "a"), on())).rejects.toMatchObject(code("duplicate-answer"));
    expect(askOf(await graph.invoke(null, on()))).toBe(askOf(parked));
    expect((await graph.invoke(resume(askOf(parked), "b"), on())).log).toEqual([["a", "b"]]);
  });

  test("parallel interrupts of Send take their own answers, from two callers at once", async () => {
    const { guarded } = setting();
    const build = () =>
      new StateGraph(Log)
        .addNode("ask", ({ note }) => ({ log: [`${note}:${interrupt(note)}`] }))
        .addConditionalEdges(START, () => ["a", "b", "c"].map((note) => new Send("ask", { note })));
    const [one, two] = [guarded(build()), guarded(build())];
    const ids = Object.fromEntries((await one.invoke({}, on())).__interrupt__.map(({ value, id }) => [value, id]));
    await Promise.all([one.invoke(resume(ids.b, 2), on()), two.invoke(resume(ids.c, 3), on())]);
    expect((await one.onceward.get("t")).asks).toMatchObject([{ id: ids.a, question: "a" }]);
    const conflicting = new Command({ resume: { [ids.a]: 9, [ids.b]: 9 } });
    await expect(one.invoke(conflicting, on())).rejects.toMatchObject(code("answer-conflict"));
    expect((await two.invoke(resume(ids.a, 1), on())).log).toEqual(["a:1", "b:2", "c:3"]);
  });

  test("an answer that breaks the interrupt's schema leaves it open", async () => {
    const graph = setting().guarded(chain({ ask: () => interrupt("how many?", { responseSchema: z.number() }) }));
    const ask = askOf(await graph.invoke({}, on()));
    await expect(graph.invoke(resume(ask, "lots"), on())).rejects.toMatchObject(code("invalid-answer"));
    expect((await graph.invoke(resume(ask, 3), on())).log).toEqual([3]);
  });

  test("an update that comes with an answer is applied once, even if the node fails", async () => {
    let failures = 1;
    const graph = setting().guarded(
      chain({ ask: () => (interrupt("ok?") && failures-- > 0 ? Promise.reject(new Error("flaky")) : "asked") }),
    );
    const answer = resume(askOf(await graph.invoke({}, on())), true, { update: { log: ["edited"] } });
    await expect(graph.invoke(answer, on())).rejects.toThrow("flaky");
    expect((await graph.invoke(answer, on())).log).toEqual(["edited", "asked"]);
  });

  test.each(["input", "update"])("a new %s withdraws the open ask", async (what) => {
    const charges: unknown[] = [];
    const graph = setting().guarded(approval(charges));
    const old = askOf(await graph.invoke({}, on()));
    if (what === "update") await graph.updateState(on(), { note: "edited" }, START);
    const fresh = askOf(await graph.invoke(what === "input" ? { note: "again" } : null, on()));
    await expect(graph.invoke(resume(old, true), on())).rejects.toMatchObject({
      code: "answer-conflict",
      facts: { open: [fresh] },
    });
    expect(charges).toEqual([]);
  });
});

describe("requests", () => {
  test("an input with an id is carried out once, and one without is the next turn", async () => {
    let turns = 0;
    const graph = setting().guarded(chain({ reply: () => ++turns }));
    const request = (id: string) => on("t", { onceward_request_id: id });
    expect((await graph.invoke({ note: "hi" }, request("1"))).log).toEqual([1]);
    expect((await graph.invoke({ note: "hi" }, request("1"))).log).toEqual([1]);
    await expect(graph.invoke({ note: "other" }, request("1"))).rejects.toMatchObject(code("request-conflict"));
    expect((await graph.invoke({ note: "hi" }, on())).log).toEqual([1, 2]);
    await expect(graph.invoke({ note: "hi" }, request("1"))).rejects.toMatchObject(code("duplicate-request"));
  });

  test("a resent request does not pass a breakpoint", async () => {
    const { guarded, saver } = setting();
    const graph = guarded(
      chain({ a: () => "a", b: () => "b" }).compile({ checkpointer: saver, interruptBefore: ["a", "b"] }),
    );
    const config = on("t", { onceward_request_id: "1" });
    for (const input of [{}, null]) {
      await graph.invoke(input, config);
      await expect(graph.invoke(input, config)).rejects.toMatchObject(code("duplicate-request"));
    }
    expect(await graph.getState(on())).toMatchObject({ values: { log: ["a"] }, next: ["b"] });
  });

  test("one call runs a thread at a time, and reading waits for none", async () => {
    const { guarded } = setting();
    const slow = gate();
    const build = () => chain({ reply: ({ note }) => slow.pass().then(() => note) });
    const first = guarded(build()).invoke({ note: 1 }, on());
    await slow.entered;
    const impatient = guarded(build(), { wait: 0 });
    await expect(impatient.invoke({ note: 2 }, on())).rejects.toMatchObject(code("thread-busy"));
    expect((await impatient.getState(on())).next).toEqual(["reply"]);
    const second = guarded(build()).invoke({ note: 3 }, on());
    slow.release();
    expect([(await first).log, (await second).log]).toEqual([[1], [1, 3]]);
  });
});

test("a bare resume may be sent as soon as the stream shows the interrupt", async () => {
  const graph = setting().guarded(approval(), { bareResume: true });
  const results: unknown[] = [];
  for await (const chunk of await graph.stream({}, on())) {
    if (chunk.__interrupt__) results.push((await graph.invoke(new Command({ resume: "yes" }), on())).log);
  }
  expect(results).toEqual([["yes", "charged"]]);
});

test("an answer that its node fails on is final, and an update or a new turn asks again", async () => {
  const graph = setting().guarded(chain({ before: () => 0, node: () => interrupt<string, string>("ok?").trim() }));
  const ask = askOf(await graph.invoke({}, on()));
  await expect(graph.invoke(resume(ask, 7), on())).rejects.toThrow("trim");
  await expect(graph.invoke(resume(ask, "yes"), on())).rejects.toMatchObject(code("answer-conflict"));
  await expect(graph.invoke(resume(askOf(await graph.invoke({}, on())), 7), on())).rejects.toThrow("trim");
  await graph.updateState(on(), null);
  expect((await graph.invoke(resume(askOf(await graph.invoke(null, on())), "yes"), on())).log.at(-1)).toBe("yes");
});

test("a guarded graph is not run unguarded under another thread id inside a node", async () => {
  const { guarded } = setting();
  const inner = guarded(approval());
  const graph = guarded(chain({ node: () => inner.invoke({}, on("inner")) }));
  await expect(graph.invoke({}, on())).rejects.toMatchObject(code("not-guarded"));
});
