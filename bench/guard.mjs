// Start, park and resume with and without the guard, in turns. See docs/guard.md.
// Usage: node bench/guard.mjs [--threads 500] [--node-ms 0,5,50] [--json]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Command, interrupt, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { z } from "zod";
import { effect, guard } from "../dist/extensions/guard/langgraph/index.js";
import { floors } from "./contenders/guard-floors.mjs";

const { values: flags } = parseArgs({
  options: {
    threads: { type: "string", default: "500" },
    "node-ms": { type: "string", default: "0,5,50" },
    json: { type: "boolean" },
  },
});
const State = z.object({ order: z.string(), amount: z.number().optional(), approved: z.boolean().optional() });
const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
const round = (value) => Number(value.toFixed(2));

function build(file, through = (_name, work) => work()) {
  const checkpointer = SqliteSaver.fromConnString(file);
  checkpointer.setup();
  // Like Onceward's store, it then survives a power cut.
  checkpointer.db.pragma("synchronous = FULL");
  const work = (ms) => (ms > 0 ? sleep(ms, { amount: 100 }) : { amount: 100 });
  const node = (name) => (_state, config) => through(name, () => work(config.configurable.nodeMs));
  return new StateGraph(State)
    .addSequence({
      reserve: node("reserve"),
      approve: () => ({ approved: interrupt("approve") }),
      charge: node("charge"),
      email: node("email"),
    })
    .addEdge(START, "reserve")
    .compile({ checkpointer });
}

/** The plain graph, with a commit wherever the wrap needs one: as a call begins and ends, and between its steps. */
function withCommits(graph, commit) {
  const { checkpointer } = graph;
  const put = checkpointer.put.bind(checkpointer);
  checkpointer.put = async (config, checkpoint, metadata, changed) => {
    const stored = await put(config, checkpoint, metadata, changed);
    if (metadata.step >= 0 && metadata.step < 4) await commit(config.configurable.thread_id, "name");
    return stored;
  };
  return {
    async invoke(input, config) {
      await commit(config.configurable.thread_id, "take");
      const result = await graph.invoke(input, config);
      await commit(config.configurable.thread_id, "rest");
      return result;
    },
  };
}

async function cycle(graph, nodeMs) {
  const order = crypto.randomUUID();
  const config = { configurable: { thread_id: order, nodeMs }, durability: "sync" };
  const start = performance.now();
  const parked = await graph.invoke({ order }, config);
  const done = await graph.invoke(new Command({ resume: { [parked.__interrupt__[0].id]: true } }), config);
  if (done.approved !== true) throw new Error("The graph did not finish.");
  return performance.now() - start;
}

async function inTurns(graphs, nodeMs, threads) {
  const times = graphs.map(() => []);
  for (let thread = 0; thread < threads; thread++) {
    for (const [index, graph] of graphs.entries()) times[index].push(await cycle(graph, nodeMs));
  }
  return times.map(median);
}

async function measure([plain, ...others], nodeMs) {
  const threads = Math.ceil(Number(flags.threads) / (1 + nodeMs / 5));
  const [unguarded, wrap, withEffects] = await inTurns([plain, ...others.slice(0, 2)], nodeMs, threads);
  const [beside, bare, store] = await inTurns([plain, ...others.slice(2)], nodeMs, threads);
  const slower = (ms, than = unguarded) => round((ms / than - 1) * 100);
  return {
    nodeMs,
    threads,
    unguardedMs: round(unguarded),
    guardedMs: round(wrap),
    percentSlower: slower(wrap),
    withEffectsMs: round(withEffects),
    withEffectsPercentSlower: slower(withEffects),
    bareCommitsPercentSlower: slower(bare, beside),
    storeCommitsPercentSlower: slower(store, beside),
  };
}

const folder = mkdtempSync(join(tmpdir(), "onceward-bench-"));
const guarded = (name, through) =>
  guard(build(join(folder, `${name}.db`), through), { store: join(folder, `${name}-log.db`) });
const graphs = [build(join(folder, "plain.db")), guarded("wrap"), guarded("effects", effect)];
for (const [name, open] of Object.entries(floors)) {
  graphs.push(withCommits(build(join(folder, `${name}.db`)), await open(join(folder, `${name}-log.db`))));
}
const rows = [];
try {
  // The first round warms the compiler up.
  await measure(graphs, 0);
  for (const nodeMs of flags["node-ms"].split(",")) rows.push(await measure(graphs, Number(nodeMs)));
} finally {
  for (const graph of graphs) await graph.onceward?.close();
  rmSync(folder, { recursive: true });
}
if (flags.json) console.log(JSON.stringify(rows));
else console.table(rows);
