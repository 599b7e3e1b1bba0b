// Carries out the operations that replay has no outcome for, and keeps count of the work that is under way.
import { type OncewardError, quote } from "../../core/errors.js";
import { isHeld, isUndo } from "../../core/ledger.js";
import { limits } from "../../core/limits.js";
import type { Op, OpKind } from "../../core/state.js";
import { pastLimit } from "../arguments.js";
import type { Environment } from "../environment.js";
import { pause } from "../host.js";
import type { Journal } from "../log/journal.js";
import type { Operation, Owner } from "../operations/operation.js";
import type { Lease } from "../ownership/lease.js";
import { RunOwner } from "../ownership/run-owner.js";
import type { Replay } from "../replay/replay.js";
import { places } from "../replay/scope.js";
import type { RunInfo } from "../workflow/plugin.js";
import type { Workflow } from "../workflow/workflow.js";
import { Attempt, type AttemptPlan, type AttemptStage } from "./attempt.js";
import { Pins } from "./pins.js";
import type { Starter } from "./starter.js";

export interface PerformerSetting {
  readonly env: Environment;
  readonly journal: Journal;
  readonly replay: Replay;
  readonly starter: Starter;
  readonly lease: Lease;
  readonly info: RunInfo;
  onChange(): void;
  /** Stores what the worker is about to do, in case it does not live to say so. */
  announce(): Promise<void>;
  /** An attempt kept the event loop busy past the lease, and the run went to another worker. */
  onLostToStall(attempt: Attempt): void;
}

export class Performer extends RunOwner implements Owner {
  readonly workflow: Workflow;
  readonly starter: Starter;
  readonly pins: Pins;
  /** Operations that are making a move, and since when by the store's clock. */
  readonly active = new Map<string, { kind: OpKind; since: number }>();
  /** Something of ours failed, such as a read. The run is given back and tried again. */
  ownFailure?: { error: unknown };
  /** The log is full, so only work that was already started can be recorded. */
  full = false;

  /** Steps and effects between two attempts, or in doubt. */
  private readonly between = new Map<string, Operation>();
  /** Their last move recorded nothing. The next one waits a little, so that no fault can spin the user's process. */
  private readonly recordedNothing = new Set<string>();
  private readonly attempts = new Set<Attempt>();
  private stepsDropped?: Error;
  private stalledIn?: Attempt;

  constructor(private readonly setting: PerformerSetting) {
    super(setting.env, setting.journal, setting.lease);
    this.starter = setting.starter;
    this.workflow = setting.replay.setting.workflow;
    this.pins = new Pins(this, setting.replay.versions);
  }

  /** Starts a move now, or once the operation's next attempt is due. */
  take(id: string, operation: Operation): void {
    const op = this.journal.state.ops.get(id);
    if (op?.phase === "settled" || this.active.has(id)) return;
    const waits = op && (this.nextMoveAt(op) ?? Infinity) > (op.retryAt === undefined ? 0 : this.env.store.now());
    if (waits) this.between.set(id, operation);
    else this.perform(id, operation);
  }

  /** Ends an operation that the code has aborted. False if that must wait for the move that it is making. */
  close(id: string, operation: Operation, reason: Error): boolean {
    const op = this.journal.state.ops.get(id);
    if (op?.phase === "settled") return true;
    for (const attempt of this.attempts) if (attempt.op === id && attempt.plan.kind === "step") attempt.drop(reason);
    // Only a step can be ended without having been recorded.
    if (this.active.has(id) || (!op && operation.kind !== "step")) return false;
    this.between.delete(id);
    this.recordedNothing.delete(id);
    const perform = async (owner: Owner) => operation.close?.(owner, id, reason);
    this.perform(id, { kind: operation.kind, perform, deliver: (op, state) => operation.deliver(op, state) });
    return true;
  }

  /** Starts the attempts that are due, among the operations that are still `wanted`. Returns when the next one is. */
  startDue(wanted: (id: string, operation: Operation) => boolean): number | undefined {
    let next: number | undefined;
    for (const [id, operation] of this.between.size === 0 ? [] : [...this.between]) {
      this.between.delete(id);
      if (wanted(id, operation)) this.take(id, operation);
      const at = this.between.has(id) ? this.nextMoveAt(this.journal.state.ops.get(id) as Op) : undefined;
      if (at !== undefined) next = Math.min(next ?? at, at);
    }
    return next;
  }

  /** Steps and effects that wait for their next attempt, or for an operator. */
  unfinished(): Iterable<string> {
    return this.between.keys();
  }

  has(id: string): boolean {
    return this.active.has(id) || this.between.has(id);
  }

  /** Steps are safe to repeat, so one that is no longer wanted is not waited for. An effect always is. */
  dropSteps(reason: () => Error): void {
    if (this.stepsDropped || this.active.size === 0) return;
    this.stepsDropped = reason();
    for (const attempt of [...this.attempts]) if (isRepeatable(attempt.plan)) attempt.drop(this.stepsDropped);
  }

  abortEffects(reason: () => Error): void {
    for (const attempt of this.attempts) if (!isUndo(attempt.op)) attempt.abort(reason());
  }

  protected onBlocked(): void {
    this.setting.onChange();
  }

  attempt(plan: AttemptPlan): Attempt {
    return new Attempt(this, this.stage, plan);
  }

  private readonly stage: AttemptStage = {
    enter: (attempt, work) => {
      if (this.stepsDropped && isRepeatable(attempt.plan)) return attempt.drop(this.stepsDropped);
      const { replay, info } = this.setting;
      this.attempts.add(attempt);
      let next = (): unknown => places.run({ replay, attempt }, work);
      for (const plugin of this.env.plugins) {
        const inner = next;
        if (plugin.aroundAttempt)
          next = () => plugin.aroundAttempt?.({ run: info, ...attempt.describe() }, async () => inner());
      }
      return next();
    },
    leave: (attempt) => {
      this.attempts.delete(attempt);
      if ((attempt.took ?? 0) > this.lease.ms / 2 && this.lease.lapsedUnattended()) this.stalledIn = attempt;
    },
  };

  private nextMoveAt(op: Op): number | undefined {
    if (op.phase === "running" || isHeld(this.journal.state, op)) return undefined;
    return op.retryAt ?? 0;
  }

  private perform(id: string, operation: Operation): void {
    const { kind } = operation;
    const callsUserCode = kind === "step" || kind === "effect";
    this.active.set(id, { kind, since: this.env.store.now() });
    const { length } = this.journal.state;
    const onDone = () => {
      this.active.delete(id);
      if (this.journal.state.length === length) this.recordedNothing.add(id);
      if (this.stalledIn?.op === id) {
        if (this.journal.over) this.setting.onLostToStall(this.stalledIn);
        this.stalledIn = undefined;
      }
      if (callsUserCode && this.journal.state.ops.get(id)?.phase !== "settled") this.between.set(id, operation);
      this.setting.onChange();
    };
    const onError = (error: unknown) => {
      this.ownFailure ??= { error };
      this.env.report(error);
      onDone();
    };
    const announces = callsUserCode && this.journal.log.head.recoveries > 0;
    try {
      const isPlain = !announces && !this.recordedNothing.has(id);
      (isPlain ? operation.perform(this, id) : this.performWithCare(id, operation, announces)).then(onDone, onError);
    } catch (error) {
      onError(error);
    }
  }

  private async performWithCare(id: string, operation: Operation, announces: boolean): Promise<unknown> {
    if (announces) await this.setting.announce();
    if (this.recordedNothing.delete(id)) await pause(this.env.host, 100);
    return operation.perform(this, id);
  }

  protected onFull(): void {
    const { state } = this.journal;
    const what = `Run ${quote(state.id)}`;
    const error: OncewardError =
      state.length >= limits.recordsPerRun
        ? pastLimit(what, "recordsPerRun", "Go on with ctx.continueAsNew(), or split the work among children.")
        : state.characters >= limits.charactersPerRun
          ? pastLimit(what, "charactersPerRun", "Keep large data elsewhere, or go on with ctx.continueAsNew().")
          : pastLimit(`A child of run ${quote(state.id)}`, "childDepth", "Use a loop in place of recursion.");
    this.full = true;
    const { replay } = this.setting;
    replay.outcome = undefined;
    replay.end({ error });
  }
}

/** A lookup is part of its effect, which is seen through. */
function isRepeatable({ kind }: AttemptPlan): boolean {
  return kind === "step" || kind === "transaction";
}
