// All that the guard takes from LangGraph beyond its public API. support.ts checks it at start-up.
import type { RunnableConfig } from "@langchain/core/runnables";
import type { BaseCheckpointSaver, Checkpoint } from "@langchain/langgraph";

export interface Channel {
  readonly lc_graph_name: string;
  fromCheckpoint(value: unknown): { isAvailable(): boolean };
}

export type Supersteps = readonly { readonly updates: readonly { readonly asNode?: string }[] }[];

/** A compiled graph, or an entrypoint. */
export interface Pregel {
  readonly name?: string;
  readonly config?: RunnableConfig;
  checkpointer?: BaseCheckpointSaver | boolean;
  readonly channels: Readonly<Record<string, Channel>>;
  readonly triggerToNodes: Readonly<Record<string, readonly string[]>>;
  readonly nodes?: Readonly<Record<string, { readonly bound?: unknown }>>;
  readonly builder?: {
    readonly _schemaRuntimeDefinition?: unknown;
    /** The conditional edges, by their node and name. */
    readonly branches?: Readonly<Record<string, Readonly<Record<string, { path: NodeBody }>>>>;
  };
  /** Every way to run a graph comes through here. */
  _streamIterator(input: unknown, options?: RunnableConfig): AsyncGenerator<unknown>;
  _validateInput(input: unknown): Promise<unknown>;
  invoke(input: unknown, options?: RunnableConfig): Promise<unknown>;
  stream(input: unknown, options?: RunnableConfig): Promise<unknown>;
  getState(config: RunnableConfig, options?: unknown): Promise<unknown>;
  getStateHistory(config: RunnableConfig, options?: unknown): AsyncIterable<unknown>;
  bulkUpdateState(config: RunnableConfig, supersteps: Supersteps): Promise<RunnableConfig>;
  getSubgraphs(namespace?: string, recurse?: boolean): Iterable<[string, Pregel]>;
  withConfig(config: RunnableConfig): Pregel;
}

/** One for each run of a task. */
export interface Scratchpad {
  /** It is set back to -1 when the task is retried. */
  interruptCounter: number;
  subgraphCounter: number;
}

/** Keys of `configurable`. */
export const keys = {
  /** The saver that a graph lends to its tasks and subgraphs. */
  saver: "__pregel_checkpointer",
  task: "__pregel_task_id",
  scratchpad: "__pregel_scratchpad",
  /** What a `task` is called through. */
  call: "__pregel_call",
  durability: "__pregel_durability",
} as const;

/** The channel that holds a step's `Send`s. */
export const sends = "__pregel_tasks";

/** The nodes that a checkpoint triggers. */
export function nextNodes({ channels, triggerToNodes }: Pregel, checkpoint: Checkpoint): string[] {
  const { channel_values: values, channel_versions: versions, versions_seen: seen } = checkpoint;
  const next = ((values[sends] ?? []) as { node: string }[]).map((send) => send?.node);
  for (const [name, value] of Object.entries(values)) {
    const nodes = triggerToNodes[name]?.filter((node) => seen[node]?.[name] !== versions[name]) ?? [];
    if (nodes.length > 0 && channels[name]?.fromCheckpoint(value).isAvailable()) next.push(...nodes);
  }
  return [...new Set(next)];
}

/** The graph whose checkpoints are in this namespace, if LangGraph can find it. */
export function graphAt(root: Pregel, ns: string): Pregel | undefined {
  if (ns === "") return root;
  const parts = ns.split("|");
  // A number marks a node's second subgraph, and only its first is known.
  if (parts.some((part) => /^\d+$/.test(part))) return undefined;
  const [found] = root.getSubgraphs(parts.map((part) => part.split(":")[0]).join("|"), true);
  return found?.[1];
}

export function graphsOf(root: Pregel): Pregel[] {
  return [root, ...Array.from(root.getSubgraphs(undefined, true), ([, graph]) => graph)];
}

/** What LangGraph calls for each attempt of a node, or of its router. */
export interface NodeBody {
  invoke(input: unknown, config?: RunnableConfig): unknown;
}

export type TaskCaller = (
  work: (...args: unknown[]) => unknown,
  name: string,
  input: unknown,
  options: unknown,
) => unknown;

/** That of LangGraph, or that of `createAgent`. */
export interface ToolNode {
  runTool(call: { id?: string; args?: unknown }, config?: RunnableConfig, ...more: unknown[]): unknown;
}

type Wrapper = { bound?: Wrapper; runnable?: Wrapper; tools?: unknown; handleToolErrors?: unknown };

/** The nodes of the graph that are ToolNodes, bare or with retries, fallbacks or a config. */
export function toolNodesOf({ nodes }: Pregel): ToolNode[] {
  return Object.values(nodes ?? {}).flatMap(({ bound }) => {
    let node = bound as Wrapper | undefined;
    while (node?.bound ?? node?.runnable) node = node.bound ?? node.runnable;
    return node && Array.isArray(node.tools) && "handleToolErrors" in node ? [node as unknown as ToolNode] : [];
  });
}
