// Each workload gives `{ contender: { metric: [a value for each round] } }`. docs/performance.md has their methods.
import { setTimeout as pause } from "node:timers/promises";
import { percentile } from "./statistics.mjs";

const onceward = ["onceward-sqlite", "onceward-postgres"];
const engines = ["onceward-sqlite", "langgraph", "onceward-postgres", "dbos"];
const chainers = ["bare-sqlite", "onceward-sqlite", "langgraph", "bare-postgres", "onceward-postgres", "dbos"];
const crowders = chainers.toSpliced(1, 0, "bare-sqlite-shared");
const withStores = (names) =>
  names.flatMap((name) => (onceward.includes(name) ? [name.replace("onceward", "store"), name] : [name]));

/** Steps a second, over the time from the first process's start to the last one's end. */
async function rate(processes, work) {
  const parts = await Promise.all(processes.map(({ call }) => call("drive", work)));
  const steps = parts.reduce((sum, part) => sum + part.steps, 0);
  const due = processes.length * (work.runs ?? 1) * work.steps;
  if (steps !== due) throw new Error(`${steps} steps ran, where ${due} were due.`);
  const ms = Math.max(...parts.map(({ ended }) => ended)) - Math.min(...parts.map(({ began }) => began));
  const { loopP99, loopMax } = parts[0];
  return { rate: (steps / ms) * 1000, ...(work.watch && { loopP99, loopMax }) };
}

async function warm(lab, name, store, work) {
  const process = await lab.open(name, store);
  const small = work.atOnce ? { ...work, runs: 64 } : { ...work, steps: 50 };
  await process.call("warmUp", small, lab.size(3000));
  return process;
}

function throughput(lab, names, rounds, work, disk) {
  return lab.interleave(names, rounds, async (name) => {
    const process = await warm(lab, name, await lab.newStore(name, disk), work);
    return () => rate([process], work);
  });
}

const crowdOf = (runs) => ({ runs, steps: 10, atOnce: 64, watch: true });

/** Several measurements as one table, each under metrics of its own. */
function sideBySide(parts) {
  const rows = {};
  for (const [prefix, part] of Object.entries(parts))
    for (const [name, metrics] of Object.entries(part))
      for (const [metric, values] of Object.entries(metrics))
        rows[name] = { ...rows[name], [`${prefix}.${metric}`]: values };
  return rows;
}

const chain = (lab) => throughput(lab, withStores(chainers), 5, { steps: lab.size(1000) });

const crowd = (lab) => throughput(lab, withStores(crowders), 5, crowdOf(lab.size(500)));

function effects(lab) {
  const steps = lab.size(1000);
  return lab.interleave(onceward, 5, async (name) => {
    const store = await lab.newStore(name);
    const process = await warm(lab, name, store, { effects: true });
    return async () => {
      const plain = await rate([process], { steps });
      const before = await store.commits();
      const acting = await rate([process], { steps, effects: true });
      const commits = ((await store.commits()) - before) / steps;
      return { effects: acting.rate, share: acting.rate / plain.rate, commits };
    };
  });
}

async function transcript(lab) {
  const bytes = 1024;
  const stored = (names, steps) =>
    lab.interleave(names, 1, (name) => async () => {
      const store = await lab.newStore(name);
      const process = await lab.open(name, store);
      const before = await store.bytes();
      await rate([process], { steps, bytes });
      await process.call("close");
      return { bytes: ((await store.bytes()) - before) / (steps * bytes) };
    });
  return sideBySide({
    short: await stored([...chainers, "langgraph-delta"], lab.size(400)),
    // LangGraph.js would store gigabytes.
    long: await stored(chainers.toSpliced(2, 1), lab.size(4000)),
  });
}

async function resume(lab) {
  const after = (names, steps) =>
    lab.interleave(names, 3, async (name) => {
      const store = await lab.newStore(name);
      const first = await lab.open(name, store);
      await first.call("drive", { id: "long", steps: lab.size(steps), asks: 1000 });
      await first.kill();
      return async (round) => {
        const process = await lab.load(name);
        const ms = await process.call("resume", store.location, {}, "long-0", round);
        await process.kill();
        return { ms };
      };
    });
  return sideBySide({
    1000: await after(withStores(engines), 1000),
    10000: await after(onceward, 10_000),
    100000: await after(["onceward-sqlite"], 100_000),
  });
}

function answer(lab) {
  const group = 20;
  return lab.interleave([...withStores(onceward), "dbos"], 3, async (name) => {
    const store = await lab.newStore(name);
    const worker = await lab.open(name, store);
    const client = await lab.open(name, store, { asClient: true });
    let groups = 0;
    async function delays(count) {
      const found = [];
      while (found.length < count) {
        const id = `group${++groups}`;
        await worker.call("drive", { id, runs: group, asks: 1 });
        await pause(50);
        for (let run = 0; run < group; run++) {
          const calls = [worker.call("acted", `${id}-${run}`), client.call("answer", `${id}-${run}`, 0)];
          const [acted, answered] = await Promise.all(calls);
          found.push(acted - answered);
          await pause(3);
        }
      }
      return found;
    }
    await delays(lab.size(100));
    return async () => {
      const found = await delays(lab.size(200));
      return { p50: percentile(found, 0.5), p99: percentile(found, 0.99) };
    };
  });
}

function parked(lab) {
  return lab.interleave(onceward, 3, async (name) => {
    const [empty, full] = [await lab.newStore(name), await lab.newStore(name)];
    await (await lab.open(name, empty)).kill();
    const worker = await lab.open(name, full);
    await worker.call("drive", { runs: lab.size(100_000), atOnce: 64, asks: 1 });
    const parker = (await worker.call("resident")) / 1e6;
    await worker.call("close");
    await worker.kill();
    return async (round) => {
      const bare = await lab.open(name, empty);
      await bare.kill();
      const process = await lab.open(name, full);
      await pause(lab.size(500));
      const cpu = 100 * (await process.call("idleCpu", lab.size(3000)));
      const resident = (await process.call("resident")) / 1e6;
      await process.kill();
      return { ...(round === 0 && { parker }), resident, cpu, openFull: process.openMs, openEmpty: bare.openMs };
    };
  });
}

function importing(lab) {
  return lab.interleave(["onceward-sqlite", "langgraph", "dbos"], 9, (name) => async () => {
    const process = await lab.load(name);
    await process.kill();
    return { ms: process.importMs };
  });
}

async function slowDisk(lab) {
  if (!lab.canSlowDisk()) return console.error("Skipping slow-disk, which needs Linux and a C compiler (cc).");
  return sideBySide({
    chain: await throughput(lab, chainers, 3, { steps: lab.size(100) }, { slow: true }),
    crowd: await throughput(lab, crowders, 3, crowdOf(lab.size(64)), { slow: true }),
  });
}

function workers(lab) {
  return lab.interleave(onceward, 3, async (name) => {
    const stores = [];
    for (const count of [1, 2, 4]) {
      const store = await lab.newStore(name);
      const processes = [];
      while (processes.length < count) processes.push(await warm(lab, name, store, crowdOf(0)));
      stores.push(processes);
    }
    return async () => {
      const rates = {};
      for (const processes of stores) {
        const work = { ...crowdOf(lab.size(1024 / processes.length)), watch: false };
        rates[`of${processes.length}`] = (await rate(processes, work)).rate;
      }
      return rates;
    };
  });
}

function growth(lab) {
  return lab.interleave(["onceward-sqlite"], 1, (name) => async () => {
    const ratios = {};
    for (const shape of ["children", "childrenInTurn", "asks", "signals", "undos", "generations"]) {
      const process = await lab.openGrowth(name);
      const cpu = (size) => process.call("cpu", shape, lab.size(size));
      // The first run warms the process up.
      await cpu(1000);
      const small = await cpu(1000);
      ratios[shape] = (await cpu(10_000)) / small;
      await process.kill();
    }
    return ratios;
  });
}

function fanOut(lab) {
  return lab.interleave(onceward, 3, (name) => async () => {
    async function inNewProcess(method) {
      const process = await lab.openGrowth(name);
      return process.call(method, lab.size(10_000)).finally(() => process.kill());
    }
    return { ...(await inNewProcess("fanOut")), callsAlone: await inNewProcess("callsAlone") };
  });
}

function longRun(lab) {
  return lab.interleave(onceward, 3, async (name) => {
    const process = await lab.openGrowth(name);
    await process.call("chat", lab.size(3000));
    return async () => {
      const [short, long] = [await process.call("chat", lab.size(300)), await process.call("chat", lab.size(30_000))];
      return { shortTurn: short.turn, longTurn: long.turn, shortGet: short.get, longGet: long.get };
    };
  });
}

export const workloads = {
  chain,
  crowd,
  effects,
  transcript,
  resume,
  answer,
  parked,
  growth,
  "fan-out": fanOut,
  "long-run": longRun,
  import: importing,
  "slow-disk": slowDisk,
  workers,
};
