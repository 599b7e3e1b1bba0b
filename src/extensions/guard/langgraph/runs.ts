// LangChain's callbacks tell which tool an effect is in, with what arguments, and whether that tool or a `withRetry`
// around the effect is on a later round.
import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { CallbackManager } from "@langchain/core/callbacks/manager";
import type { RunnableConfig } from "@langchain/core/runnables";
import { getConfig } from "@langchain/langgraph";
import type { EffectCall } from "../threads/protocol.js";
import { attemptOf } from "./attempts.js";
import { keys } from "./internals.js";
import { argumentsDigest } from "./stored-bytes.js";
import { toolCallIn } from "./tool-calls.js";

type Metadata = Record<string, unknown> | undefined;

/** A run of LangChain, as seen from within its task. */
export interface Frame extends Pick<EffectCall, "within" | "rounds" | "tool" | "args"> {
  readonly ns: unknown;
}

export function frameOf({ configurable, callbacks }: RunnableConfig): Frame | undefined {
  const runs: Runs | undefined = configurable?.[keys.saver]?.runs;
  const frame = runs?.frames.get((callbacks as CallbackManager | undefined)?.getParentRunId?.() ?? "");
  return frame?.ns === configurable?.checkpoint_ns ? frame : undefined;
}

const isRetryTag = (tag: string) => tag.startsWith("retry:attempt:");

/** Whether a run that starts with this config is a retry, or is inside one. */
export function isLaterRound(config: RunnableConfig): boolean {
  const { tags = [] } = (config.callbacks ?? {}) as Partial<CallbackManager>;
  return tags.some(isRetryTag) || (frameOf(config)?.rounds.length ?? 0) > 0;
}

export class Runs extends BaseCallbackHandler {
  name = "onceward";
  override awaitHandlers = true;
  override ignoreLLM = true;
  readonly frames = new Map<string, Frame>();
  /** For each tool that is running, the call that it is a round of. */
  private readonly tools = new Map<string, { slot: string; of: string }>();
  /** The calls that have failed, and the calls of a ToolNode that have begun. */
  private readonly retriable = new Map<string, string[]>();

  constructor(private readonly onToolEnd: (run: string) => void) {
    super();
  }

  /**
   * The callbacks of a node, a task or a router, with these. Given to the whole graph, they would make LangChain trace
   * each of LangGraph's own steps too.
   */
  joining({ callbacks = getConfig()?.callbacks, configurable = {} }: RunnableConfig): RunnableConfig["callbacks"] {
    const { checkpoint_ns: ns, [keys.scratchpad]: scratchpad } = configurable;
    if (!scratchpad || Array.isArray(callbacks)) return callbacks;
    let parent = callbacks?.getParentRunId();
    if (parent === undefined || (this.frames.get(parent)?.ns ?? ns) !== ns) parent = attemptOf(scratchpad).id;
    if (!this.frames.has(parent)) this.frames.set(parent, { ns, within: [parent], rounds: [] });
    const joined = new CallbackManager(parent, callbacks?.copy());
    if (!joined.handlers.includes(this)) joined.addHandler(this, true);
    return joined;
  }

  override handleChainStart(_chain: unknown, _input: unknown, run: string, ...more: unknown[]): void {
    const [parent, tags, metadata] = more as [string | undefined, string[] | undefined, Metadata];
    this.frames.set(run, this.enter(run, parent, tags, metadata));
  }

  override handleToolStart(_tool: unknown, input: unknown, run: string, ...more: unknown[]): void {
    const [parent, tags, metadata, name] = more as [string | undefined, string[] | undefined, Metadata, string];
    const frame = this.enter(run, parent, tags, metadata);
    const given = parsed(input);
    const digest = argumentsDigest(given);
    // Middleware may call a tool again for one call of the model, and may change its arguments.
    const call = frame.tool === undefined ? toolCallIn(String(frame.ns).slice(-36)) : undefined;
    const slot = (call ? [call.token, name] : [frame.within[0], frame.tool, name, digest]).join(" ");
    const earlier = this.retriable.get(slot)?.pop() ?? this.retriable.get(`${slot} ${digest}`)?.[0];
    const of = earlier ?? run;
    if (call) this.retriable.set(`${slot} ${digest}`, [of]);
    this.tools.set(run, { slot, of });
    this.frames.set(run, {
      ns: frame.ns,
      within: [...frame.within, of],
      rounds: earlier ? [...frame.rounds, { of, run }] : frame.rounds,
      tool: call?.token ?? run,
      args: call ? call.args : given,
    });
  }

  override handleToolEnd(output: unknown, run: string): void {
    if ((output as { status?: unknown } | undefined)?.status === "error") this.handleToolError(output, run);
    this.endTool(run);
  }

  override handleToolError(_error: unknown, run: string): void {
    const tool = this.tools.get(run);
    if (tool) this.retriable.set(tool.slot, [...(this.retriable.get(tool.slot) ?? []), tool.of]);
    this.endTool(run);
  }

  private endTool(run: string): void {
    const tool = this.tools.get(run);
    if (tool) this.onToolEnd(tool.of);
    this.tools.delete(run);
  }

  private enter(run: string, parent = "", tags: string[] = [], metadata: Metadata = {}): Frame {
    const ns = metadata.langgraph_checkpoint_ns;
    const outer = this.frames.get(parent);
    if (!outer || outer.ns !== ns) return { ns, within: [run], rounds: [] };
    const isRetry = tags.some(isRetryTag);
    return {
      ...outer,
      within: [...outer.within, run],
      rounds: isRetry ? [...outer.rounds, { of: parent, run }] : outer.rounds,
    };
  }
}

/** Some releases of LangChain give a tool's input as JSON. */
function parsed(input: unknown): unknown {
  try {
    return typeof input === "string" && input.startsWith("{") ? JSON.parse(input) : input;
  } catch {
    return input;
  }
}
