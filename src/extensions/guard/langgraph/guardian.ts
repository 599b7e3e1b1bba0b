import type { RunnableConfig } from "@langchain/core/runnables";
import { type BaseCheckpointSaver, isInterrupted } from "@langchain/langgraph";
import { hasCode, OncewardError } from "../../../core/errors.js";
import { milliseconds } from "../../../engine/arguments.js";
import type { Engine } from "../../../engine/engine.js";
import { realHost } from "../../../engine/host.js";
import { Notifier } from "../../../engine/notifier.js";
import { type OpenOptions, open } from "../../../engine/open.js";
import { engineClosed, seamOf } from "../../../engine/seam.js";
import type { Store } from "../../../store/store.js";
import { type Settings, toSettings } from "../threads/settings.js";
import { Threads } from "../threads/threads.js";
import { toCall, toInput, toOptions, toUpdate } from "./calls.js";
import { followDeletions } from "./deletions.js";
import { Inspector } from "./inspector.js";
import { keys, type Pregel, type Supersteps } from "./internals.js";
import type { GuardOptions } from "./options.js";
import { ReadingSaver } from "./reading-saver.js";
import { isObject } from "./stored-bytes.js";
import { namedStore, storeFor } from "./stores.js";
import { effectfulTools } from "./tool-effects.js";
import { TurnSaver } from "./turn-saver.js";
import { Validity } from "./validity.js";

interface Opened {
  readonly engine: Engine;
  readonly threads: Threads;
}

function noSaver(): OncewardError {
  const message =
    "guard() needs a graph with a checkpointer. Pass one to compile(), and guard the outermost graph. " +
    "If a server brings the checkpointer at call time, give guard() a store.";
  return new OncewardError("invalid-argument", message);
}

/** Runs, reads and updates the threads of one guarded graph. The store follows the saver, and is opened at first use. */
export class Guardian {
  readonly settings: Settings;
  private readonly stopping = new AbortController();
  readonly closing: AbortSignal = this.stopping.signal;
  private readonly validity: Validity;
  private readonly isEffect?: (tool: string) => boolean;
  private readonly store?: string | Store;
  private readonly opening: Omit<OpenOptions, "store">;
  private readonly leaseMs: number;
  private readonly opened = new Map<string | Store, Promise<Opened>>();
  private readonly followed = new WeakSet<BaseCheckpointSaver>();
  /** The saver that the latest call brought, as those of LangGraph's servers do. */
  private brought?: BaseCheckpointSaver;
  private closed?: Promise<void>;

  constructor(
    graph: Pregel,
    options: GuardOptions,
    private readonly identify: (input: unknown) => unknown,
  ) {
    const { lease, types, errors, onError } = options;
    this.settings = toSettings({ ...options, name: options.name ?? graph.name });
    this.validity = new Validity(graph, options.schema);
    this.isEffect = effectfulTools(options.toolsAsEffects);
    this.store = namedStore(options.store);
    this.opening = { lease, types, errors, onError };
    this.leaseMs = milliseconds("lease", lease ?? "15s");
    const saver = this.findSaver(graph);
    if (!saver && (this.store === undefined || graph.checkpointer !== undefined)) throw noSaver();
    if (saver) storeFor(this.store, saver);
  }

  /** The saver that a call uses. With no config, the one that the controls use. */
  findSaver(graph: Pregel, config?: RunnableConfig): BaseCheckpointSaver | undefined {
    const brought = config ? withDefaults(graph, config).configurable?.[keys.saver] : this.brought;
    this.brought = brought ?? this.brought;
    const saver = [brought, graph.checkpointer].find(isObject) as BaseCheckpointSaver | undefined;
    if (saver && !this.followed.has(saver)) {
      this.followed.add(saver);
      followDeletions(saver, (thread) => this.adopt(graph, thread, saver), this.closing);
    }
    return saver;
  }

  saverOf(graph: Pregel, config?: RunnableConfig): BaseCheckpointSaver {
    const saver = this.findSaver(graph, config);
    if (saver) return saver;
    throw noSaver();
  }

  async open(saver: BaseCheckpointSaver | undefined): Promise<Opened> {
    if (this.closed) throw engineClosed();
    const store = storeFor(this.store, saver);
    const opened =
      this.opened.get(store) ??
      open({ ...this.opening, store }).then(
        (engine) => ({ engine, threads: new Threads(seamOf(engine), this.leaseMs) }),
        (error) => {
          this.opened.delete(store);
          throw error;
        },
      );
    this.opened.set(store, opened);
    return opened;
  }

  close(): Promise<void> {
    this.stopping.abort();
    this.closed ??= (async () => {
      for (const opening of this.opened.values()) {
        const opened = await opening.catch(() => undefined);
        await opened?.threads.close();
        await opened?.engine.close();
      }
    })();
    return this.closed;
  }

  inspector(graph: Pregel, config: RunnableConfig = {}): Inspector {
    const thread = withDefaults(graph, config).configurable?.thread_id;
    return new Inspector(this.saverOf(graph, config), graph, this.validity, thread);
  }

  async adopt(graph: Pregel, thread: string, saver = this.saverOf(graph)): Promise<void> {
    const { threads } = await this.open(saver);
    await threads.adopt(thread, new Inspector(saver, graph, this.validity), this.settings);
  }

  async *run(graph: Pregel, input: unknown, options: RunnableConfig = {}): AsyncGenerator<unknown> {
    const inspector = this.inspector(graph, options);
    const { serde } = inspector.inner;
    const call = await toCall(graph, serde, input, withDefaults(graph, options), this.identify);
    const { threads } = await this.open(inspector.inner);
    const begin = () => threads.begin(call, inspector, this.settings, options.signal);
    const turn = await begin().catch(async (error) => {
      if (!hasCode(error, "thread-unfinished") || !(error as OncewardError).facts.cutOff) throw error;
      for await (const _ of this.run(graph, null, unobserved(options)));
      return begin();
    });
    const saver = new TurnSaver(threads, inspector, turn, true, this.isEffect);

    // LangGraph runs on whether or not anyone reads its stream, so the turn must end without a reader too.
    const chunks: unknown[] = [];
    const notifier = new Notifier(realHost);
    // A bare resume that came before the turn's end could only be taken for a duplicate of the last.
    const heldBack: unknown[] = [];
    let over = false;
    const running = within(saver, options.signal, async () => {
      const given = await toInput(serde, turn.plan, input);
      for await (const chunk of methodsOf(graph)._streamIterator.call(
        using(graph, saver),
        given,
        lending(saver, toOptions(options, turn.plan)),
      )) {
        (this.settings.bareResume && isInterrupt(chunk) ? heldBack : chunks).push(chunk);
        notifier.notify();
      }
    }).finally(() => {
      over = true;
      notifier.notify();
    });
    const ended = running.catch(() => {});
    try {
      while (chunks.length > 0 || !over) {
        if (chunks.length > 0) yield* chunks.splice(0);
        else await notifier.wait();
      }
      await running;
      yield* heldBack;
    } finally {
      await ended;
    }
  }

  async update(graph: Pregel, config: RunnableConfig, supersteps: Supersteps): Promise<RunnableConfig> {
    const inspector = this.inspector(graph, config);
    const call = toUpdate(withDefaults(graph, config), supersteps);
    const { threads } = await this.open(inspector.inner);
    const turn = await threads.begin(call, inspector, this.settings, config.signal);
    const saver = new TurnSaver(threads, inspector, turn, false);
    return within(saver, config.signal, () =>
      methodsOf(graph).bulkUpdateState.call(using(graph, saver), lending(saver, config), supersteps),
    );
  }

  /** The graph and the config, with a saver that only reads. */
  async reader(graph: Pregel, config: RunnableConfig): Promise<[Pregel, RunnableConfig]> {
    if (isLent(config)) return [graph, config];
    const inspector = this.inspector(graph, config);
    const saver = new ReadingSaver((await this.open(inspector.inner)).threads, inspector);
    return [using(graph, saver), lending(saver, config)];
  }
}

/** The graph's methods as LangGraph wrote them. The guard's own are on the instance. */
export function methodsOf(graph: Pregel): Pregel {
  return Object.getPrototypeOf(graph);
}

/** The user's graph keeps its own checkpointer. One call sees it with ours. */
function using(graph: Pregel, saver: ReadingSaver): Pregel {
  const config = graph.config && lending(saver, graph.config);
  return Object.create(graph, { checkpointer: { value: saver }, config: { value: config } });
}

/** LangGraph prefers a saver in the config to the graph's own. */
function lending(saver: ReadingSaver, config: RunnableConfig): RunnableConfig {
  if (config?.configurable?.[keys.saver] === undefined) return config;
  return { ...config, configurable: { ...config.configurable, [keys.saver]: saver } };
}

/** For the earlier work that a call finishes before its own. */
function unobserved(options: RunnableConfig): RunnableConfig {
  const configurable = { ...options.configurable, onceward_request_id: undefined };
  return { ...options, configurable, callbacks: undefined, runId: undefined };
}

function isInterrupt(chunk: unknown): boolean {
  return isInterrupted(Array.isArray(chunk) ? chunk.at(-1) : chunk);
}

function withDefaults({ config: defaults }: Pregel, config: RunnableConfig): RunnableConfig {
  return { configurable: { ...defaults?.configurable, ...config?.configurable } };
}

/** Whether a guarded graph is calling this one as a subgraph, and so owns the thread already. */
export function isLent(config: RunnableConfig | undefined): boolean {
  const { [keys.saver]: saver, [keys.task]: task } = config?.configurable ?? {};
  if (saver instanceof TurnSaver && !saver.isOurs(config ?? {})) {
    const message =
      "A guarded graph was called inside a node with a thread id of its own. LangGraph would run it as a subgraph, " +
      "which nothing guards under that id. Leave the id out, or make the call outside the node.";
    throw new OncewardError("not-guarded", message);
  }
  if (saver instanceof ReadingSaver) return true;
  if (task === undefined) return false;
  const message = "A guarded graph was called inside a graph that is not guarded. Guard the outermost graph.";
  throw new OncewardError("not-guarded", message);
}

async function within<Result>(
  saver: TurnSaver,
  signal: AbortSignal | undefined,
  work: () => Promise<Result>,
): Promise<Result> {
  let result: Result;
  try {
    result = await work();
  } catch (error) {
    await saver.finish({ error, cutOff: signal?.aborted });
    throw error;
  }
  await saver.finish();
  return result;
}
