// The process that one contender runs in. All timing happens here, so that no call from the parent is counted.
import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import { serveParent } from "../../test/support/calls.mjs";
import { percentile } from "./statistics.mjs";

/** In milliseconds, and the same in every process of the machine. */
const clock = () => Number(process.hrtime.bigint()) / 1e6;

let contender;
let library;
let session;
let stepsRun = 0;
const acts = new Map();

function actOf(id) {
  if (!acts.has(id)) {
    const act = {};
    act.time = new Promise((resolve) => Object.assign(act, { resolve }));
    acts.set(id, act);
  }
  return acts.get(id);
}

const world = {
  work(bytes) {
    stepsRun++;
    return bytes > 0 ? randomBytes(bytes * 0.75).toString("base64") : "ok";
  },
  act: (id) => actOf(id).resolve(clock()),
};

/** How late a 1 ms timer fires, as the application's own would. */
function watchEventLoop() {
  const delays = [];
  let last = clock();
  function tick() {
    const now = clock();
    delays.push(Math.max(0, now - last - 1));
    last = now;
  }
  const timer = setInterval(tick, 1);
  return () => {
    clearInterval(timer);
    tick();
    return { loopP99: percentile(delays, 0.99), loopMax: percentile(delays, 1) };
  };
}

async function drive({ runs = 1, atOnce = 1, id, watch, steps = 0, bytes = 0, effects = false, asks = 0 }) {
  const prefix = id ?? randomUUID().slice(0, 8);
  const before = stepsRun;
  const stopWatching = watch ? watchEventLoop() : undefined;
  const began = clock();
  let started = 0;
  async function lane() {
    while (started < runs) await session.run({ id: `${prefix}-${started++}`, steps, bytes, effects, asks });
  }
  await Promise.all(Array.from({ length: Math.min(atOnce, runs) }, lane));
  const ended = clock();
  return { began, ended, steps: stepsRun - before, ...stopWatching?.() };
}

async function open(store, options) {
  const began = clock();
  session = await contender.open(library, store, { ...world, ...options });
  return clock() - began;
}

async function acted(id) {
  const time = await actOf(id).time;
  acts.delete(id);
  await session.settle(id);
  return time;
}

serveParent({
  async load({ module, store }) {
    contender = await import(`../contenders/${module}`);
    const began = clock();
    library = await contender.load(store);
    return clock() - began;
  },
  open,
  drive,
  acted,
  async warmUp(work, ms) {
    for (const until = clock() + ms; clock() < until; ) await drive(work);
  },
  async answer(id, ask) {
    const began = clock();
    await session.answer(id, ask);
    return began;
  },
  async resume(store, options, id, ask) {
    const began = clock();
    await open(store, options);
    await session.answer(id, ask);
    const ms = (await acted(id)) - began;
    if (stepsRun > 0) throw new Error(`Resuming ran ${stepsRun} steps again.`);
    return ms;
  },
  resident: () => process.memoryUsage.rss(),
  async idleCpu(ms) {
    const before = process.cpuUsage();
    await pause(ms);
    const { user, system } = process.cpuUsage(before);
    return (user + system) / 1000 / ms;
  },
  close: () => session.close(),
});
