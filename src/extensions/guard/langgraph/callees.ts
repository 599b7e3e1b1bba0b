// LangGraph knows the tasks and subgraphs that a node calls by the order of those calls, and a retry gives them new
// ids. So each is told here what it was called with, and whether its caller is being retried.
import type { RunnableConfig } from "@langchain/core/runnables";
import { getConfig } from "@langchain/langgraph";
import type { EffectCall } from "../threads/protocol.js";
import { attemptOf } from "./attempts.js";
import { keys, type NodeBody, type Pregel, type TaskCaller } from "./internals.js";
import { isLaterRound } from "./runs.js";
import { argumentsDigest, contentDigest } from "./stored-bytes.js";
import { followToolNodes } from "./tool-calls.js";
import { TurnSaver } from "./turn-saver.js";

type Site = Pick<EffectCall, "position" | "callees" | "retried">;

/** What a callee finds in `configurable`. It does not have its id yet when it is called. */
interface Origin extends Site {
  readonly call: string;
  readonly kind: "task" | "subgraph";
}

const originKey = "__onceward_origin";
const followed = new WeakSet<object>();
const isNew = (object: object) => !followed.has(object) && Boolean(followed.add(object));
const inTurn = (config?: RunnableConfig) => config?.configurable?.[keys.saver] instanceof TurnSaver;
const callbacksFor = (config: RunnableConfig) => config.configurable?.[keys.saver].runs.joining(config);

/** Where the running task is, and the calls that led to it. */
export function siteOf({ configurable = {}, metadata = {} }: RunnableConfig): Site {
  const origin: Origin | undefined = configurable[originKey];
  const position = contentDigest([origin?.position, metadata.langgraph_step, metadata.langgraph_path]);
  if (!origin) return { position, callees: [], retried: false };
  const ns: string = configurable.checkpoint_ns;
  const id = origin.kind === "task" ? ns : ns.slice(0, ns.lastIndexOf("|"));
  return { position, callees: [...origin.callees, { id, call: origin.call }], retried: origin.retried };
}

function originOf(caller: RunnableConfig, kind: Origin["kind"], name: unknown, input: unknown): Origin {
  const { [keys.task]: task, [keys.scratchpad]: scratchpad } = caller.configurable ?? {};
  const { calls, number } = attemptOf(scratchpad);
  const what = contentDigest([kind, name, argumentsDigest(input)]);
  calls.set(what, (calls.get(what) ?? 0) + 1);
  const site = siteOf(caller);
  // A subgraph gets its namespace back when its caller's own retry policy starts it again.
  const retried = site.retried || isLaterRound(caller) || (kind === "task" && number > 1);
  const position = contentDigest([site.position, kind === "subgraph" && scratchpad.subgraphCounter]);
  return { position, callees: site.callees, retried, kind, call: contentDigest([task, what, calls.get(what)]) };
}

/** LangGraph cannot list a subgraph that a node calls from its code, so each graph is met as it starts in a turn. */
export function followGraphs(graph: Pregel): void {
  let prototype = Object.getPrototypeOf(graph);
  while (Object.getPrototypeOf(prototype).getSubgraphs) prototype = Object.getPrototypeOf(prototype);
  if (!isNew(prototype)) return;
  const run: Pregel["_streamIterator"] = prototype._streamIterator;
  prototype._streamIterator = function (this: Pregel, input: unknown, options: RunnableConfig = {}) {
    const isSubgraph = inTurn(options) && options.configurable?.[keys.scratchpad] !== undefined;
    if (isSubgraph || this.checkpointer instanceof TurnSaver) followNodes(this);
    if (!isSubgraph) return run.call(this, input, options);
    const origin = originOf(options, "subgraph", [this.name, Object.keys(this.nodes ?? {})], input);
    // Its first checkpoint keeps its input, so a call in the wrong place must be stopped before that is stored.
    const { [keys.saver]: saver, [keys.scratchpad]: scratchpad, checkpoint_ns: ns } = options.configurable ?? {};
    const id = scratchpad.subgraphCounter > 0 ? `${ns}|${scratchpad.subgraphCounter}` : ns;
    (saver as TurnSaver).turn.effects.checkCallee({ id, call: origin.call });
    return run.call(this, input, { ...options, configurable: { ...options.configurable, [originKey]: origin } });
  };
}

function followNodes(graph: Pregel): void {
  if (!isNew(graph.nodes ?? {})) return;
  followToolNodes(graph);
  for (const { bound } of Object.values(graph.nodes ?? {})) {
    const node = bound as NodeBody | undefined;
    if (!node || !isNew(node)) continue;
    const { invoke } = node;
    node.invoke = function (input, config) {
      return invoke.call(
        this,
        input,
        config && inTurn(config)
          ? { ...config, configurable: followTasks(config), callbacks: callbacksFor(config) }
          : config,
      );
    };
  }
  for (const branch of Object.values(graph.builder?.branches ?? {}).flatMap((named) => Object.values(named))) {
    if (!isNew(branch)) continue;
    const { path } = branch;
    const invoke: NodeBody["invoke"] = (input, config) =>
      path.invoke(input, config && inTurn(config) ? { ...config, callbacks: callbacksFor(config) } : config);
    branch.path = Object.create(path, { invoke: { value: invoke } });
  }
}

/** The `configurable` of a node or a task, with which its calls of tasks are seen. */
function followTasks({ configurable = {} }: RunnableConfig, origin?: Origin): Record<string, unknown> {
  const call: TaskCaller | undefined = configurable[keys.call];
  if (!call || followed.has(call)) return configurable;
  attemptOf(configurable[keys.scratchpad]);
  const seen: TaskCaller = (work, name, input, options) => {
    const own = originOf(getConfig(), "task", name, input);
    const start = (...args: unknown[]) => {
      const config = getConfig();
      config.configurable = followTasks(config, own);
      config.callbacks = callbacksFor(config);
      return work(...args);
    };
    return call(start, name, input, options);
  };
  followed.add(seen);
  return { ...configurable, [keys.call]: seen, ...(origin && { [originKey]: origin }) };
}
