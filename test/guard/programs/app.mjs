// A guarded app that kills itself at a chosen point. Usage: app.mjs FOLDER KIND INPUT [DIE_AT]
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { Annotation, Command, entrypoint, interrupt, START, StateGraph, task } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { effect, guard } from "onceward/langgraph";

const [folder, kind, text, dieAt] = process.argv.slice(2);
const checkpointer = SqliteSaver.fromConnString(join(folder, "checkpoints.db"));
const reach = (point) => point === dieAt && process.kill(process.pid, "SIGKILL");
const fire = (name) => appendFileSync(join(folder, "fired"), `${name}\n`);

const putWrites = checkpointer.putWrites.bind(checkpointer);
checkpointer.putWrites = async (config, writes, ...rest) => {
  if (writes.some(([channel]) => channel === "log") && /^0{8}/.test(rest[0])) reach("before the update");
  await putWrites(config, writes, ...rest);
  if (writes[0][0] === "__interrupt__") reach(`after storing ${writes[0][1][0].value}`);
};

const Log = Annotation.Root({ log: Annotation({ reducer: (all, more) => all.concat(more), default: () => [] }) });
function line(nodes) {
  const entries = Object.entries(nodes).map(([name, node]) => [name, async () => ({ log: [await node()] })]);
  return new StateGraph(Log).addSequence(entries).addEdge(START, entries[0][0]);
}

const kinds = {
  // No effect(): the wrap alone.
  plain: () =>
    line({ reserve: () => fire("reserve") ?? "reserved", ask: () => reach("between") || interrupt("ok?") }).compile({
      checkpointer,
    }),
  nested() {
    const sub = line({ twice: () => [interrupt("first"), interrupt("second")] }).compile();
    return new StateGraph(Log).addNode("sub", sub).addEdge(START, "sub").compile({ checkpointer });
  },
  functional() {
    const pay = task("pay", () => effect("pay", () => fire("pay")).then(() => reach("after paying")));
    return entrypoint({ name: "main", checkpointer }, async () => ({ log: [(await pay()) || "paid"] }));
  },
};

const graph = guard(kinds[kind](), { store: join(folder, "onceward.db") });
const input = JSON.parse(text);
const result = await graph.invoke(input?.resume ? new Command(input) : input, { configurable: { thread_id: "t" } });
console.log(JSON.stringify(result));
