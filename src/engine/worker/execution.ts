// One stretch of an owner's work on a run: from the claim to where the run parks, ends, blocks or is lost.
import { OncewardError, quote, type Reason } from "../../core/errors.js";
import { undoId } from "../../core/ids.js";
import { nextToUndo } from "../../core/ledger.js";
import type { Op, RunState } from "../../core/state.js";
import { activeObstacle, finalStatus, restingStatus } from "../../core/waiting.js";
import { blockedRow } from "../blocking.js";
import type { Environment } from "../environment.js";
import { cancelChildren, passOn } from "../family.js";
import { pause } from "../host.js";
import { Journal, type ParkedRow } from "../log/journal.js";
import type { RunLog } from "../log/run-log.js";
import { Effect } from "../operations/effect.js";
import type { Operation } from "../operations/operation.js";
import { hasCallInFlight } from "../operations/pending-calls.js";
import type { Lease } from "../ownership/lease.js";
import type { Registration, WorkUnderWay } from "../ownership/roster.js";
import { Replay, type ReplaySetting } from "../replay/replay.js";
import type { RunInfo } from "../workflow/plugin.js";
import type { Resource } from "../workflow/resource.js";
import type { Workflow } from "../workflow/workflow.js";
import { type Activations, MoveLoop, type Wait } from "./activations.js";
import { finishRequest } from "./ending.js";
import { nextOwner } from "./hand-over.js";
import { Performer } from "./performer.js";
import { RunNotes } from "./run-notes.js";
import type { Setbacks } from "./setbacks.js";
import type { Stalls } from "./stalls.js";
import type { Starter } from "./starter.js";

/** What the executions of one worker share. */
export interface Workplace {
  readonly env: Environment;
  readonly lease: Lease;
  readonly registration: Registration;
  readonly activations: Activations;
  readonly stalls: Stalls;
  readonly setbacks: Setbacks;
  readonly starter: Starter;
  readonly resources: ReadonlyMap<string, Resource>;
  /** "closing" parks at the first wait. "draining" also starts nothing new. */
  readonly phase: "open" | "closing" | "draining";
  /** The length at which each run was handed over. */
  readonly misfits: Map<string, number>;
  slownessOf(id: string): number | undefined;
  /** Code that was taken to be at rest moved after all, this long after its last move. */
  onLateMove(id: string, afterMs: number): void;
}

/** A sleep or a retry that ends sooner than this is waited out in memory, which spares a replay. */
const shortWait = 250;

/** A wide fan-out starts in parts, so that the application's event loop gets its turns. */
const startsPerTurn = 64;

/** Work that takes longer than this is shown in the run's view. */
export const slowWorkMs = 1000;

export class Execution {
  readonly journal: Journal;
  readonly info: RunInfo;
  /** The code where it parked, if it can go on from there. */
  suspended?: Replay;
  readonly replay: Replay;
  private readonly loop: MoveLoop;
  private readonly performer: Performer;
  private notes?: RunNotes;
  private begun: boolean;
  private childrenCancelledAt?: number;
  private leftAtRest = false;
  private moves = 0;

  constructor(
    private readonly place: Workplace,
    workflow: Workflow,
    log: RunLog,
    confirmedAt: number,
    suspended?: Replay,
  ) {
    const { env, starter, lease } = place;
    this.loop = new MoveLoop(place.activations, env.host);
    this.journal = new Journal(env, log, confirmedAt, this.loop.wake);
    this.info = { id: log.id, workflow: workflow.name, meta: log.state.start?.meta ?? {} };
    const { codec, host } = env;
    const slowness = place.slownessOf(log.id);
    const setting: ReplaySetting = {
      workflow,
      state: log.state,
      codec,
      host,
      slowness,
      strict: env.strict,
      log: env.log,
      warnOnce: env.warnOnce,
      onAmbiguous: (warning) => {
        const { workflow, method, name } = warning.facts;
        env.warnOnce(JSON.stringify([workflow, method, name]), OncewardError.from(warning));
      },
      onMove: () => this.onMove(),
    };
    this.begun = suspended?.resume(setting, log.records) ?? false;
    this.replay = this.begun ? (suspended as Replay) : new Replay(setting);
    const { journal, replay, info } = this;
    this.performer = new Performer({
      env,
      journal,
      replay,
      starter,
      lease,
      info,
      onChange: this.loop.wake,
      announce: () => place.registration.publish(),
      onLostToStall: (attempt) => place.stalls.report(log.id, attempt),
    });
  }

  private get state(): RunState {
    return this.journal.state;
  }

  /** Makes it look again at the worker's phase. */
  nudge(): void {
    this.loop.wake();
  }

  /** Its longest-running slow work. After a crash any work counts, since that may be what crashes. */
  underWay(now: number): WorkUnderWay | undefined {
    const { id: run, workflow, recoveries } = this.journal.log.head;
    for (const [op, { kind, since }] of this.performer.active) {
      if (kind === "step" || kind === "effect" || now - since >= slowWorkMs)
        return recoveries > 0 || now - since >= slowWorkMs ? { run, workflow, kind, op, since } : undefined;
    }
    return undefined;
  }

  async run(): Promise<void> {
    const { journal, performer, place } = this;
    try {
      if (this.state.acting.size > 0 || this.nextTimer() <= place.env.store.now())
        await journal.submit({ type: "advance" });
      const usesResources = this.state.pins.size > 0 || performer.workflow.resources.length > 0;
      if (usesResources && !this.state.end) await performer.pins.check(place.resources);
      await this.loop.run(() => (journal.over ? undefined : this.move()));
    } finally {
      if (!this.suspended) this.replay.stop();
      performer.dropSteps(() => this.stopped("is no longer this worker's"));
    }
  }

  /** Resolves once the effects that were in flight have come back, and said so. */
  quiet(): Promise<void> | undefined {
    const { active } = this.performer;
    return active.size > 0 ? this.loop.run(() => (active.size > 0 ? Infinity : undefined)) : undefined;
  }

  private move(): Wait | Promise<Wait> {
    const { state, replay, performer } = this;
    const stop = this.reasonToStop();
    if (stop)
      return performer.active.size > 0 ? Infinity : "code" in stop ? this.handOverOrBlock(stop) : this.release(stop);
    if (state.end) return this.wrapUp();
    if (performer.pins.unchecked) return performer.pins.check(this.place.resources).then(() => 0);
    if (!this.begun || !replay.caughtUp) return this.catchUp();
    if (replay.aborted.size > 0) this.closeAborted();
    const delivered = replay.deliverNext();
    if (delivered !== false) return delivered === true ? 0 : delivered.then(() => 0);

    if (replay.labels || replay.published) {
      this.notes ??= new RunNotes((note) => performer.submit(note), this.loop.wake);
      this.notes.store(replay, state, performer.active.size > 0 && replay.fresh.length === 0 && !replay.outcome);
    }
    if (replay.outcome) performer.dropSteps(() => this.stopped("has ended"));
    for (const { id, operation } of replay.fresh.splice(0, startsPerTurn))
      if (this.wanted(id, operation)) performer.take(id, operation);
    if (replay.fresh.length >= startsPerTurn) return pause(this.place.env.host, 0).then(() => 0);
    if (replay.fresh.length > 0) return 0;
    const retryAt = performer.startDue(this.wanted);
    const timerAt = this.nextTimer();
    if (performer.active.size > 0 && timerAt === Infinity && retryAt === undefined) return Infinity;
    if (replay.outcome && performer.active.size === 0 && state.acting.size === 0) {
      return this.finish();
    }
    return this.waitOrPark(timerAt, retryAt);
  }

  private nextTimer(): number {
    return this.state.timed.size === 0 ? Infinity : this.journal.log.timers.next("due");
  }

  /** A block that other code might not meet is the last resort. */
  private async handOverOrBlock(reason: Reason): Promise<Wait> {
    const { length } = this.state;
    const { head } = this.journal.log;
    const handOver = await nextOwner(this.place.env, head);
    if (handOver) this.place.misfits.set(head.id, length);
    // The run may be what kills the workers that it fits, so a block here does not clear its recoveries.
    const row = { ...this.blockedBy(reason), recoveries: head.recoveries, ...handOver };
    return this.state.length === length ? this.release(row) : 0;
  }

  private closeAborted(): void {
    const { replay, performer } = this;
    for (const id of replay.aborted) {
      const call = replay.waiting.get(id);
      const reason = call?.cancellation?.error ?? this.stopped("aborted this call");
      if (!call || performer.close(id, call.operation, reason)) replay.aborted.delete(id);
    }
  }

  /** Once the function has ended, only effects and emitted values are still seen through. */
  private readonly wanted = (id: string, { kind }: Operation): boolean => {
    if (!this.replay.outcome) return true;
    if (this.performer.full) return kind === "effect" && this.state.ops.has(id);
    return kind === "effect" || kind === "emit";
  };

  /** How to leave the run, or why this code does not fit it. */
  private reasonToStop(): ParkedRow | Reason | undefined {
    const { state, journal, performer, replay, place } = this;
    if (state.round !== journal.round) {
      performer.dropSteps(() => this.stopped("was rewound"));
      return this.again();
    }
    if (performer.ownFailure) return this.again(place.setbacks.note(journal.log.head, performer.ownFailure.error));
    if (place.phase === "draining") {
      // A stop or a cancel must not wait for the very step that it is meant to end.
      if (state.end || replay.hasUnreadMessage()) performer.dropSteps(() => this.stopped("goes to another worker"));
      return this.again();
    }
    // Only a command can clear this one, and a command wakes the run.
    const obstacle = activeObstacle(state);
    if (obstacle) return { ...this.blockedBy(obstacle), due: null };
    if (state.end) {
      const effect = replay.trouble && nextToUndo(state);
      return effect && !replay.effects.has(effect.id) ? replay.trouble : undefined;
    }
    const { blocked } = performer;
    return replay.trouble ?? (blocked && blocked.code !== "code-changed" ? this.blockedBy(blocked) : blocked);
  }

  /** Replays. Nothing starts until the code has made every call that the log holds. */
  private catchUp(): Wait | Promise<Wait> {
    const { replay } = this;
    if (!this.begun) {
      this.begun = true;
      return replay.begin().then(() => 0);
    }
    const delivered = replay.deliverNext();
    if (delivered !== false) return delivered === true ? 0 : delivered.then(() => 0);
    const left = replay.patienceLeft();
    if (left > 0) return left;
    replay.blockOnMissingCall();
    this.leftAtRest = !replay.outcome;
    return 0;
  }

  private waitOrPark(timerAt: number, retryAt = Infinity): Wait | Promise<Wait> {
    const { performer, replay, place } = this;
    const now = place.env.store.now();
    if (timerAt <= now) return performer.submit({ type: "advance" }).then(() => 0);
    const wakeAt = Math.min(timerAt, retryAt);
    const untilWake = Math.max(wakeAt - now, 1);
    if (performer.active.size > 0) return untilWake;
    const patience = this.state.end ? 0 : replay.patienceLeft();
    if (patience > 0) return Math.min(patience, untilWake);
    const goesOnAt = Math.min(timerAt === Infinity ? timerAt : this.journal.log.timers.next("sleep"), retryAt);
    if (goesOnAt - now <= shortWait && place.phase === "open") return untilWake;
    this.leftAtRest = true;
    return this.park({ status: restingStatus(this.state), due: wakeAt === Infinity ? null : wakeAt });
  }

  private async park(row: ParkedRow): Promise<Wait> {
    const { replay, journal, performer, moves } = this;
    // After a rollback, a call at this epoch may be another's. The next owner puts it in doubt.
    if (hasCallInFlight(this.state) || replay.mayHaveLostChildren()) return this.release(this.again());
    const { length, round } = this.state;
    await this.release(row);
    const leftAsItWas = journal.over && this.moves === moves;
    if (leftAsItWas && !replay.outcome && !this.state.end && this.place.env.logs.isWorthKeeping(journal.log)) {
      replay.suspend(performer.unfinished(), { length, round });
      this.suspended = replay;
    }
    return 0;
  }

  private async finish(): Promise<Wait> {
    const { refused } = await this.performer.submit(await finishRequest(this.place.env, this.replay));
    return refused === "unsettled" ? Infinity : 0;
  }

  /** An ended run cancels its children, waits for its effects, takes back those with an undo, and tells its parent. */
  private async wrapUp(): Promise<Wait> {
    const { state, performer, place, journal } = this;
    performer.dropSteps(() => this.stopped(state.end?.status === "cancelled" ? "was cancelled" : "has ended"));
    performer.abortEffects(() => this.stopped("was cancelled"));
    if (this.childrenCancelledAt !== state.end?.position) {
      this.childrenCancelledAt = state.end?.position;
      return cancelChildren(place.env, journal.log).then(() => 0);
    }
    if (performer.active.size > 0) return Infinity;
    const effect = nextToUndo(state);
    if (effect) return this.undo(effect);
    const { length } = state;
    await passOn(place.env, journal.log);
    return state.length === length ? this.release({ status: finalStatus(state) ?? "running", due: null }) : 0;
  }

  private undo(effect: Op): Wait | Promise<Wait> {
    const { performer, replay } = this;
    const id = undoId(effect.id);
    const original = replay.effects.get(effect.id)?.operation;
    if (!original) return this.catchUp();
    // An undo may read variables that the code set later, so it must find them as they were when the run ended.
    const delivered = replay.deliverNext(this.state.end?.position);
    if (delivered !== false) return delivered === true ? 0 : delivered.then(() => 0);
    if (!performer.has(id)) {
      const undoing = original instanceof Effect && original.undoing(effect);
      if (undoing) performer.take(id, undoing);
      else {
        const message = `Effect ${quote(effect.id)} had an undo when it fired, and has none now. Bring its undo back.`;
        return this.handOverOrBlock({ code: "code-changed", message, facts: { op: effect.id } });
      }
    }
    return this.waitOrPark(
      Infinity,
      performer.startDue((waiting) => waiting === id),
    );
  }

  private async release(rest: ParkedRow): Promise<Wait> {
    const { moves } = this;
    const atRest = this.leftAtRest;
    if (!(await this.journal.release(this.state.length, rest))) this.leftAtRest = false;
    else if (atRest && this.moves !== moves) this.reportLateMove();
    return 0;
  }

  private again(due = this.place.env.store.now()): ParkedRow {
    return { status: finalStatus(this.state) ?? "running", due };
  }

  private blockedBy(reason: Reason): ParkedRow {
    return blockedRow(this.journal.log.head, reason, this.place.env.store.now());
  }

  private stopped(why: string): OncewardError {
    return new OncewardError("cancelled", `Run ${quote(this.info.id)} ${why}.`, { run: this.info.id });
  }

  private onMove(): void {
    this.moves++;
    this.loop.wake();
    if (this.leftAtRest && this.journal.over) this.reportLateMove();
  }

  private reportLateMove(): void {
    this.leftAtRest = false;
    this.place.onLateMove(this.info.id, this.place.env.host.elapsed() - this.replay.movedAt);
  }
}
