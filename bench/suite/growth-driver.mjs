// The process in which a run's cost is measured against its size.
import { AsyncLocalStorage } from "node:async_hooks";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as pause } from "node:timers/promises";
import { open, workflow } from "../../dist/index.js";
import { serveParent } from "../../test/support/calls.mjs";
import { median } from "./statistics.mjs";

const range = (size) => [...Array(size).keys()];
const documentOf = (n) => String(n).padEnd(1024);
const child = workflow("child", {}, (ctx) => ctx.step("work", () => "ok"));

const shapes = {
  children: (ctx, size) => Promise.all(range(size).map((n) => ctx.child("child", child, n))),
  async childrenInTurn(ctx, size) {
    for (const n of range(size)) await ctx.child("child", child, n);
  },
  asks: (ctx, size) => Promise.all(range(size).map((n) => ctx.ask("ask", { question: n, timeout: "1d" }))),
  async signals(ctx, size) {
    for (const _ of range(size)) await ctx.signal("message").then(() => ctx.step("reply", () => "ok"));
  },
  async undos(ctx, size) {
    for (const input of range(size)) await ctx.effect("book", () => "ok", { input, undo() {} });
    throw new Error("Take it all back.");
  },
  async generations(ctx, left) {
    await ctx.signal("message");
    return left > 1 ? ctx.continueAsNew(left - 1) : "ok";
  },
  documents: (ctx, size) => Promise.all(range(size).map((n) => ctx.child("child", child, documentOf(n)))),
  async chat(ctx) {
    for (;;) {
      const tokens = await ctx.signal("message");
      await ctx.step("reply", () => void range(tokens).map((token) => ctx.emit(token)));
    }
  },
};

let engine;
let runs = 0;

async function carryOut(shape, size) {
  const { id } = await engine.start(shape, size, { id: `run-${runs++}` });
  if (shape === "asks") for (const ask of (await engine.settled(id)).asks) await engine.answer(id, ask.id, true);
  for (const n of shape === "signals" || shape === "generations" ? range(size) : [])
    await engine.signal(id, "message", n, { key: String(n) });
  const { status } = await engine.settled(id);
  if (status !== (shape === "undos" ? "failed" : "done")) throw new Error(`The run of ${shape} is ${status}.`);
}

async function medianMs(work) {
  const times = [];
  for (const _ of range(31)) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
  }
  return median(times);
}

serveParent({
  async open(store) {
    const workflows = Object.entries(shapes).map(([name, run]) => workflow(name, {}, run));
    engine = await open({ store, workflows: [child, ...workflows] });
  },
  async cpu(shape, size) {
    const before = process.cpuUsage();
    await carryOut(shape, size);
    const { user, system } = process.cpuUsage(before);
    return user + system;
  },
  async fanOut(size) {
    const delays = monitorEventLoopDelay({ resolution: 1 });
    delays.enable();
    // It takes no reading until its timer has fired once.
    await pause(10);
    await carryOut("documents", size);
    return { peak: process.resourceUsage().maxRSS / 1000, loopMax: delays.max / 1e6 };
  },
  /** What bounds the fan-out's longest delay: its loop, with calls that only copy their input and make a promise. */
  callsAlone(size) {
    const began = performance.now();
    const calls = [];
    const call = (input) => new Promise((resolve) => calls.push({ input: JSON.stringify(input), resolve }));
    void new AsyncLocalStorage().run({}, () => Promise.all(range(size).map((n) => call(documentOf(n)))));
    return performance.now() - began;
  },
  /** A turn is a signal, a step that emits five tokens, and the wait for the next message. */
  async chat(records) {
    const { id } = await engine.start("chat", undefined, { id: `run-${runs++}` });
    const turn = (tokens) => engine.signal(id, "message", tokens).then(() => engine.settled(id));
    for (let length = 0; length < records; length += 100) await turn(97);
    return { turn: await medianMs(() => turn(5)), get: await medianMs(() => engine.get(id)) };
  },
});
