// The real engine, on several simulated machines, through a stretch of faults and then a stretch of calm.
import { open } from "onceward";
import { Clock, randomFrom } from "./clock.mjs";
import { Database } from "./database.mjs";
import { Judge } from "./judge.mjs";
import { Machine } from "./machine.mjs";
import { program, workflowsFor } from "./workload.mjs";

const lease = 600;
const stormMs = 2500;
const calmMs = 60_000;
const mostTurns = 100_000;
const ended = ["done", "failed", "cancelled"];
const expectedErrors = [
  "store-unavailable",
  "store-full",
  "fork-unsettled",
  "unknown-ask",
  "not-retryable",
  "run-ended",
  "engine-closed",
];

export async function simulate(seed, { sabotage } = {}) {
  const random = randomFrom(seed);
  const clock = new Clock();
  const database = new Database(clock, sabotage);
  const judge = new Judge(database);
  const weather = { faults: random.pick([0, 0.02, 0.1]), published: 1, calm: false };
  const setting = { clock, random, database, weather, queued: random.chance(0.15) };
  const heed = (error) => judge.check(expectedErrors.includes(error?.code), "error", error?.stack);
  const machines = [];

  function boot() {
    const machine = new Machine(`m${machines.length}`, setting);
    machines.push(machine);
    const { store, host } = machine;
    const options = {
      store,
      host,
      lease,
      concurrency: random.pick([2, 256]),
      onError: heed,
      ...workflowsFor(machine, judge, setting),
    };
    open(options).then(
      (engine) => (machine.dead ? engine.close({ timeout: 0 }) : Object.assign(machine, { engine })),
      () => kill(machine),
    );
  }

  function kill(machine) {
    machine.dead = true;
    void machine.engine?.close({ timeout: 0 });
  }

  /** Every call is made on some machine, and may die with it. */
  function call(work) {
    const engine = random.pick(machines.filter(({ dead, engine }) => !dead && engine))?.engine;
    if (engine) work(engine).catch(heed);
  }

  const heads = () => [...database.runs.values()].map(({ head }) => head);
  const hasOpenDoubt = ({ id }) => {
    const last = new Map(
      database.records(id).flatMap((record) => (record.op && record.type !== "end" ? [[record.op, record.type]] : [])),
    );
    return [...last.values()].some((type) => type === "doubt" || type === "intent");
  };
  const needsCare = (head) =>
    !ended.includes(head.status) || head.owner !== null || head.due !== null || hasOpenDoubt(head);

  async function operate(engine, id) {
    const view = await engine.get(id);
    for (const ask of view.asks) {
      for (let racers = 1 + random.below(3); racers > 0; racers--) {
        const value = `${ask.id} ${random.pick(["yes", "no"])}`;
        call(async (other) => judge.receipt(ask.run, ask.id, value, (await other.answer(id, ask.id, value)).outcome));
      }
    }
    for (const { id: doubt, key } of view.doubts)
      await engine.resolve(id, doubt, { happened: judge.fired(key), result: key });
    if (view.reason?.code === "resource-revoked" || view.reason?.code === "merge-skew") {
      await engine
        .rebind(view.reason.facts.run ?? id, { to: ["index"], reason: "simulated" })
        .catch((error) => error.code === "resource-revoked" || heed(error));
    }
  }

  const programs = Array.from({ length: 1 + random.below(3) }, () => program(random));
  const mischief = {
    crash() {
      const machine = random.pick(machines.filter(({ dead }) => !dead));
      if (machine) kill(machine);
      clock.after(random.below(300), boot);
    },
    deploy() {
      const machine = random.pick(machines.filter(({ dead, engine }) => !dead && engine));
      void machine?.engine.close({ grace: 50, timeout: 400 }).then(() => kill(machine));
      boot();
    },
    freeze: () => random.pick(machines).freeze(random.below(3 * lease)),
    publish: () => weather.published++,
    revoke: () =>
      random.chance(0.3) &&
      call((engine) => engine.revoke("index", `v${weather.published++}`, { reason: "simulated" })),
    signal: (id) => call((engine) => engine.signal(id, "message", clock.now, { key: `${random.below(3)}` })),
    cancel: (id) => random.chance(0.3) && call((engine) => engine.cancel(id)),
    retry: (id) => call((engine) => engine.retry(id)),
    fork(id) {
      const ask = random.pick(database.records(id).filter(({ type }) => type === "ask"));
      const fork = `${id} fork`;
      if (ask)
        for (const _ of [0, 1])
          call((engine) =>
            engine
              .fork(id, { id: fork, at: ask.op, answer: fork })
              .catch((error) => error.code === "run-conflict" || heed(error)),
          );
    },
  };

  const began = clock.now;
  let finished = false;
  function tick() {
    weather.calm = clock.now - began > stormMs;
    if (weather.calm) weather.faults = 0;
    if (!machines.some(({ dead }) => !dead)) boot();
    const missing = programs.filter((_block, at) => !database.runs.has(`run${at}`));
    for (const block of missing)
      call((engine) => engine.start("interpreter", block, { id: `run${programs.indexOf(block)}` }));
    const live = heads().filter(needsCare);
    const parked = live.filter(({ status }) => status !== "running");
    for (const { id } of weather.calm ? parked : live) if (random.chance(0.5)) call((engine) => operate(engine, id));
    if (!weather.calm && database.runs.size > 0 && random.chance(0.7)) {
      const name = random.pick(["crash", "freeze", ...Object.keys(mischief)]);
      judge.count(name);
      mischief[name](random.pick(heads()).id);
    }
    quiet = weather.calm && live.length === 0 && missing.length === 0 ? quiet + 1 : 0;
    // Calls that were held up may still start a fork or a retry, so the end must last.
    finished = quiet > 1 || clock.now - began > stormMs + calmMs;
    clock.after(quiet > 0 ? 3 * lease : 20 + random.below(weather.calm ? 400 : 160), tick);
  }
  let quiet = 0;

  for (let count = 2 + random.below(2); count > 0; count--) boot();
  clock.after(10, tick);
  let turns = 0;
  await clock.run(() => finished || judge.violations.length > 0 || ++turns > mostTurns);
  judge.check(turns <= mostTurns, "LV", "the engines are spinning");
  if (judge.violations.length === 0) judge.finish();
  for (const machine of machines) kill(machine);
  return {
    violations: judge.violations,
    counts: judge.counts,
    database,
    fingerprint: heads()
      .map(({ sum }) => sum)
      .join(),
  };
}
