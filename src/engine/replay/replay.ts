// Runs workflow code against a log: it matches calls with records, and hands out results one at a time, in log order.
// It writes nothing and starts nothing. Calls that the log has no outcome for wait in `fresh` for the run's owner.
import { type BlockCode, hasCode, messageOf, OncewardError, quote, type Reason } from "../../core/errors.js";
import { splitOpId } from "../../core/ids.js";
import { isUndo } from "../../core/ledger.js";
import type { LogRecord, Value } from "../../core/records.js";
import type { Op, RunState } from "../../core/state.js";
import { openChildren } from "../../core/waiting.js";
import type { Host } from "../host.js";
import { type Labels, mergeLabels } from "../labels.js";
import type { Delivery, Operation } from "../operations/operation.js";
import { publishedValue } from "../published.js";
import type { Codec } from "../values/codec.js";
import { validate } from "../values/schemas.js";
import type { LogEntry } from "../workflow/log.js";
import type { Workflow } from "../workflow/workflow.js";
import { AmbiguityDetector, type NamedWork } from "./ambiguity.js";
import { type Callout, Callouts } from "./callouts.js";
import type { Cancellation } from "./cancellation.js";
import { createContext } from "./context.js";
import { Occurrences } from "./occurrences.js";
import { places, type Scope, Scopes } from "./scope.js";
import { Versions } from "./versions.js";

export interface Call {
  readonly id: string;
  readonly operation: Operation;
  readonly scope: Scope;
  /** Of the nearest branch around it that can be cancelled. */
  readonly cancellation?: Cancellation;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

export interface ReplaySetting {
  readonly workflow: Workflow;
  readonly state: RunState;
  readonly codec: Codec;
  readonly host: Host;
  /** How long code was seen to wait on something other than the run, the last time that it was given up on. */
  readonly slowness?: number;
  readonly strict?: boolean;
  /** Absent in a rehearsal, which says nothing. */
  log?(entry: LogEntry): void;
  warnOnce?(mistake: string, warning: Error): void;
  /** Hears of each call that only its order tells apart from another. */
  onAmbiguous?(warning: Reason): void;
  /** The code called the context, or ended. After `stop`, this means that it was given up on too soon. */
  onMove(): void;
}

/** How long code that may be waiting on something other than the run gets before it is taken to be at rest. */
const patience = { unsure: 1000, beforeMismatch: 250 };

const advice = "Bring the old code back, or keep it for old runs with ctx.patched(). Nothing new has fired.";

export class Replay {
  readonly scopes = new Scopes();
  readonly callouts: Callouts;
  readonly versions: Versions;
  /** Calls whose results the code has not been given. */
  readonly waiting = new Map<string, Call>();
  /** Effects by id, for their undos and to see that each was awaited. */
  readonly effects = new Map<string, { operation: Operation; isAwaited(): boolean }>();
  /** For each transaction, whether it was awaited. */
  readonly transactions = new Map<string, () => boolean>();
  fresh: Call[] = [];
  /** Calls that the code has aborted, for the run's owner to close. */
  readonly aborted = new Set<string>();
  /** Labels that the code has set, and that the owner has not stored yet. */
  labels?: Labels;
  /** The same for published values. */
  published?: Map<string, Value>;
  /** The code has called `continueAsNew`. */
  meansToContinue = false;
  /** How the workflow's function ended, and the operation whose error it let through. */
  outcome?: Delivery & { op?: string };
  trouble?: Reason;
  stopped = false;
  movedAt: number;
  /** True from when the code is begun or given a result until the microtasks that follow have drained. */
  activated = false;

  private readonly uncalled = new Set<string>();
  private readonly thrownBy = new Map<unknown, string>();
  private readonly stopWatching = new Map<string, () => void>();
  private readonly occurrences: Occurrences;
  private readonly ambiguity: AmbiguityDetector;
  private delivered = 0;
  /** Where the latest result that the code was given is in the log. */
  private position = 0;
  /** Whether the code is doing again what it did before. */
  private repeating: boolean;
  private readonly resultsAtStart: number;
  private readonly rollbackAtStart: RunState["rollback"];
  private calledOffContext = false;
  private calledAt?: number;
  /** The log's length and round when the code was suspended, unless it has moved since. */
  private suspendedAt?: { length: number; round: number };

  constructor(public setting: ReplaySetting) {
    this.callouts = new Callouts(setting.host);
    this.versions = new Versions(this.callouts);
    this.occurrences = new Occurrences(setting.state);
    this.ambiguity = new AmbiguityDetector(setting.workflow.name);
    for (const op of setting.state.ops.values()) this.expect(op);
    this.movedAt = setting.host.elapsed();
    this.repeating = !this.caughtUp;
    this.resultsAtStart = setting.state.order.length;
    this.rollbackAtStart = setting.state.rollback;
  }

  /** In a fork, code that replays the shared past sees the id that it saw then, and so makes the same calls. */
  get runId(): string {
    const { start, fork: latest } = this.setting.state;
    let fork = latest;
    while (fork && fork.position > this.position) fork = fork.earlier;
    return fork?.id ?? (start?.id as string);
  }

  /** The store has gone back since this replay began. Only a new one would start the children that were lost. */
  mayHaveLostChildren(): boolean {
    const { state } = this.setting;
    return state.rollback !== this.rollbackAtStart && openChildren(state).length > 0;
  }

  /** Whether the code has made every call that the log holds. Until then nothing new may start. */
  get caughtUp(): boolean {
    return this.uncalled.size === 0;
  }

  /** What the run waits for, if that is not one of its operations. */
  get callout(): Callout | undefined {
    const { calledAt, callouts } = this;
    const isNeeded = !this.stopped && !this.outcome && (!this.setting.state.end || !this.caughtUp);
    if (callouts.oldest || calledAt === undefined || !isNeeded || this.waiting.size > 0) return callouts.oldest;
    return { to: "workflow", at: Math.max(calledAt, this.movedAt) };
  }

  async begin(): Promise<void> {
    const { workflow, state, codec, host } = this.setting;
    const scope = this.scopes.open();
    let input: unknown;
    try {
      const stored = codec.decode(state.start?.value as string);
      const subject = { what: `The input of ${quote(workflow.name)}`, code: "invalid-input" } as const;
      input = await this.callouts.during("schema", validate(workflow.input, stored, subject));
    } catch (error) {
      // A client without the code may have sent anything. An input that the run has already worked on was once valid.
      const untouched = hasCode(error, "invalid-input") && state.ops.size === 0;
      if (untouched && !state.start?.checked) this.end({ error });
      else if (untouched) {
        const message = `The run was started with other code, whose schema took its input. ${messageOf(error)}`;
        this.block("code-changed", `${message} A worker with that code can run it.`, factsOf(error));
      } else
        this.block("invalid-state", `Record 0 cannot be loaded. ${messageOf(error)}`, {
          ...factsOf(error),
          position: 0,
        });
      return;
    }
    const context = createContext(this, scope, "");
    this.activated = true;
    this.calledAt = host.elapsed();
    places
      .run({ replay: this, scope }, async () => {
        if (workflow.labels) this.label(workflow.labels(input as never));
        return workflow.run(context, input as never);
      })
      .then(
        (value) => this.end({ value }),
        (error) => this.end({ error }),
      );
  }

  /** The id of the next call of this name, which includes the branch's path. */
  identify(name: string, operation?: Operation): string {
    const { id, takenByAnother } = this.occurrences.take(name, operation);
    if (takenByAnother !== undefined) {
      const message =
        `The calls of ${quote(name)} come in another order than the log has them: ${quote(takenByAnother)} was ` +
        `recorded for a call that now comes later, and would be made twice. Bring the old order back.`;
      this.block("code-changed", message, { op: takenByAnother, found: id });
    }
    return id;
  }

  checkAmbiguity(method: NamedWork, id: string, hasInput: boolean): void {
    this.warnOrRefuse(id, this.ambiguity.check(method, id, hasInput, !this.activated));
  }

  checkAskAmbiguity(method: "ask" | "approval", id: string, digest: string, to?: readonly string[]): void {
    this.warnOrRefuse(id, this.ambiguity.checkAsk(method, id, digest, to));
  }

  private warnOrRefuse(id: string, warning: Reason | undefined): void {
    if (!warning || this.stopped) return;
    const { strict, workflow, state, onAmbiguous } = this.setting;
    if ((workflow.strict ?? strict) && !state.ops.has(id)) this.trouble ??= warning;
    else onAmbiguous?.(warning);
  }

  call(call: Call): void {
    const { id, operation } = call;
    this.calledOffContext ||= !this.activated;
    this.moved();
    if (this.stopped) return;
    const { state } = this.setting;
    const op = state.ops.get(id);
    if (op) {
      const mismatch = op.kind === operation.kind ? operation.mismatch?.(op, state) : otherKind(op, operation);
      if (mismatch) this.blockOnMismatch(op, mismatch);
      this.uncalled.delete(id);
    }
    if (this.outcome) return;
    this.waiting.set(id, call);
    this.scopes.add(call.scope);
    call.cancellation?.track(call);
    if (operation.abortSignal && op?.phase !== "settled") this.watchForAbort(id, operation.abortSignal);
    // An ask, signal or sleep that is recorded has nothing left to do but wait.
    if (!op || (op.phase !== "settled" && !["ask", "signal", "sleep"].includes(op.kind))) this.fresh.push(call);
  }

  /** Gives the code the next result, if it has asked for it. The caller lets microtasks drain before the next. */
  deliverNext(recordedBefore = Infinity): boolean | Promise<boolean> {
    const { state } = this.setting;
    this.activated = false;
    const id = state.order[this.delivered];
    const call = id === undefined || this.outcome || this.trouble ? undefined : this.waiting.get(id);
    if (!call) return false;
    const op = state.ops.get(call.id) as Op;
    if ((op.settledAt as number) >= recordedBefore) return false;
    try {
      const delivery = call.operation.deliver(op, state);
      if (!(delivery instanceof Promise)) return this.hand(call, delivery);
      return this.callouts.during("schema", delivery).then(
        (ready) => this.hand(call, ready),
        (error) => this.cannotDeliver(error),
      );
    } catch (error) {
      return this.cannotDeliver(error);
    }
  }

  /** Whether the log holds an answer or a signal that the code has not been given. */
  hasUnreadMessage(): boolean {
    const { order, ops } = this.setting.state;
    return order.slice(this.delivered).some((id) => ["ask", "signal"].includes(ops.get(id)?.kind ?? ""));
  }

  /** How much longer to wait for code that has nothing to receive and yet might make another call. */
  patienceLeft(): number {
    if (this.outcome) return 0;
    if (this.waiting.size === 0) return Infinity;
    const { host, slowness = 0 } = this.setting;
    const beforeMismatch = this.calledOffContext ? patience.unsure : patience.beforeMismatch;
    const wait = this.scopes.allWaiting ? (this.caughtUp ? 0 : beforeMismatch) : patience.unsure;
    return wait + slowness === 0 ? 0 : this.movedAt + wait + slowness - host.elapsed();
  }

  /** For code that is at rest without having caught up. */
  blockOnMissingCall(): void {
    const { state } = this.setting;
    const next = state.order[this.delivered];
    const missing = state.ops.get(
      next !== undefined && this.uncalled.has(next) ? next : ([...this.uncalled][0] as string),
    ) as Op;
    const unrecorded = [...this.waiting.values()].filter(({ id }) => !state.ops.has(id));
    const namesake = unrecorded.find(({ id }) => splitOpId(id)[0] === splitOpId(missing.id)[0])?.operation;
    if (namesake && missing.digest !== undefined) {
      this.blockOnMismatch(missing, (namesake.kind === missing.kind ? otherInput : otherKind)(missing, namesake));
      return;
    }
    const other = unrecorded[0] ?? [...this.waiting.values()][0];
    const instead = this.outcome
      ? "error" in this.outcome
        ? `throws ${quote(messageOf(this.outcome.error))}`
        : "returns"
      : `waits for ${other?.operation.kind} ${quote(other?.id ?? "")}`;
    const message = `The log has ${missing.kind} ${quote(missing.id)} at record ${missing.position}, but the code now ${instead} instead.`;
    this.block("code-changed", `${message} ${advice}`, {
      op: missing.id,
      position: missing.position,
      found: other?.id,
    });
  }

  /** Ends the workflow as if its function had. */
  end(delivery: Delivery): void {
    this.outcome ??= "error" in delivery ? { ...delivery, op: this.sourceOf(delivery.error) } : delivery;
    this.moved();
  }

  /** A pause is not an exception: the code's promises simply never settle, and it is collected as garbage. */
  stop(): void {
    this.stopped = true;
    for (const stop of this.stopWatching.values()) stop();
  }

  /** Like `stop`, but the code can go on from here. `unfinished` are its steps and effects that wait for an attempt. */
  suspend(unfinished: Iterable<string>, at: { length: number; round: number }): void {
    this.stopped = true;
    this.suspendedAt = at;
    for (const id of unfinished) {
      const call = this.waiting.get(id);
      if (call) this.fresh.push(call);
    }
  }

  /** Lets suspended code go on with what the log has gained since. False if only a new replay can. */
  resume(setting: ReplaySetting, records: readonly LogRecord[]): boolean {
    const { state } = setting;
    const { suspendedAt } = this;
    if (suspendedAt?.round !== state.round || state.end || this.mayHaveLostChildren()) return false;
    // Another worker may have had the run meanwhile.
    for (let position = suspendedAt.length; position < records.length; position++) {
      const op = state.ops.get((records[position] as { op?: string }).op ?? "");
      if (op?.position === position) this.expect(op);
    }
    this.setting = setting;
    this.stopped = false;
    this.suspendedAt = undefined;
    this.movedAt = setting.host.elapsed();
    return true;
  }

  label(labels: unknown): void {
    this.labels = mergeLabels(this.labels ?? {}, labels);
  }

  abort(id: string): void {
    this.aborted.add(id);
    this.moved();
  }

  halt(reason: Reason): void {
    this.trouble ??= reason;
    this.moved();
  }

  /** What a step has published since must not give way to a value that is only replayed. */
  publish(name: string, value: Value, insideStep: boolean): void {
    if (!insideStep && this.repeating && publishedValue(this.setting.state, name) !== undefined) return;
    this.published ??= new Map();
    this.published.set(name, value);
    if (insideStep && !this.stopped) this.setting.onMove();
  }

  log(entry: Omit<LogEntry, "run" | "workflow">, insideStep: boolean): void {
    const { state, workflow, log } = this.setting;
    if (insideStep || !(this.repeating || state.end)) log?.({ ...entry, run: state.id, workflow: workflow.name });
  }

  readonly warnOnce = (mistake: string, warning: Error): void => this.setting.warnOnce?.(mistake, warning);

  private expect(op: Op): void {
    if (isUndo(op.id)) return;
    this.uncalled.add(op.id);
    this.occurrences.expect(op);
  }

  private watchForAbort(id: string, signal: AbortSignal): void {
    const onAbort = () => this.abort(id);
    if (signal.aborted) onAbort();
    signal.addEventListener("abort", onAbort, { once: true });
    this.stopWatching.set(id, () => signal.removeEventListener("abort", onAbort));
  }

  private moved(): void {
    if (!this.stopped) this.movedAt = this.setting.host.elapsed();
    this.suspendedAt = undefined;
    this.setting.onMove();
  }

  private hand(call: Call, recorded: Delivery): true {
    this.delivered++;
    const { kind, settledAt } = this.setting.state.ops.get(call.id) as Op;
    this.position = settledAt as number;
    // An owner hands over the result of its own work at once, so it did if the log has a later one.
    const wasHanded = (kind === "step" || kind === "effect") && this.delivered < this.resultsAtStart;
    this.repeating = wasHanded || !this.caughtUp;
    this.activated = true;
    this.waiting.delete(call.id);
    if (call.operation.abortSignal) {
      this.stopWatching.get(call.id)?.();
      this.stopWatching.delete(call.id);
    }
    this.scopes.remove(call.scope);
    this.movedAt = this.setting.host.elapsed();
    const delivery = this.unlessCancelled(call, recorded);
    if ("value" in delivery) call.resolve(delivery.value);
    else {
      this.thrownBy.set(delivery.error, call.id);
      call.reject(delivery.error);
    }
    call.cancellation?.untrack(call);
    return true;
  }

  /** An answer that came after the cancel must approve nothing. A signal that came is handed on, or it would be lost. */
  private unlessCancelled({ id, cancellation }: Call, delivery: Delivery): Delivery {
    if (!cancellation?.error) return delivery;
    const { kind, outcome } = this.setting.state.ops.get(id) as Op;
    return kind === "ask" || outcome?.is === "expired" ? { error: cancellation.error } : delivery;
  }

  /** Code often wraps an error or throws its own in its place, so failing all else it is the latest result's. */
  private sourceOf(error: unknown): string | undefined {
    const { state } = this.setting;
    const last = state.ops.get(state.order[this.delivered - 1] ?? "");
    const cause = error instanceof Error ? error.cause : undefined;
    return (
      this.thrownBy.get(error) ?? this.thrownBy.get(cause) ?? (last?.outcome?.is === "value" ? undefined : last?.id)
    );
  }

  private blockOnMismatch({ id, position }: Op, mismatch: string): void {
    this.block("code-changed", `${quote(id)} ${mismatch}. ${advice}`, { op: id, position });
  }

  private cannotDeliver(error: unknown): true {
    this.block(hasCode(error, "resource-gone") ? "resource-gone" : "invalid-state", messageOf(error), factsOf(error));
    return true;
  }

  private block(code: BlockCode, message: string, facts: Reason["facts"]): void {
    this.trouble ??= { code, message, facts };
  }
}

function otherKind(op: Op, call: Operation): string {
  return `is recorded as ${op.kind}, but the code now calls ${call.kind}`;
}

/** The inputs themselves stay out of it, because a block's reason is listed and logged. */
function otherInput(op: Op, { input }: Operation): string {
  return `was called with an input that the code no longer gives${input ? "" : ", since it now gives none"} (record ${op.position})`;
}

function factsOf(error: unknown): Reason["facts"] {
  return error instanceof OncewardError ? error.facts : {};
}
