// Finds the runs that need work, which are new, due or orphaned, and gives each an execution.
import { OncewardError, quote } from "../../core/errors.js";
import { pendingStart } from "../../core/lifecycle.js";
import { limits } from "../../core/limits.js";
import type { Head, Store } from "../../store/store.js";
import type { Environment } from "../environment.js";
import { type RunLog, readHead } from "../log/run-log.js";
import { changeRow, create, withRetry } from "../log/submit.js";
import { Notifier } from "../notifier.js";
import { giveBack, type Owned, postpone } from "../ownership/giving-back.js";
import { Lease } from "../ownership/lease.js";
import { type Description, type Holdup, Registration, readRoster, type WorkUnderWay } from "../ownership/roster.js";
import { Queues } from "../queue/queues.js";
import { RecentMap } from "../recent-map.js";
import type { Replay } from "../replay/replay.js";
import type { Resource } from "../workflow/resource.js";
import type { Workflow } from "../workflow/workflow.js";
import { Activations } from "./activations.js";
import { Backlogs } from "./backlogs.js";
import { crashLoopRow, suspicion } from "./crash-loop.js";
import { Execution, slowWorkMs, type Workplace } from "./execution.js";
import { adopt, handOn, headsToAdopt } from "./hand-over.js";
import { Jobs } from "./jobs.js";
import { Setbacks } from "./setbacks.js";
import { Stalls } from "./stalls.js";
import type { NewRun, Starter } from "./starter.js";
import { isSuspect, Suspects } from "./suspects.js";

export interface WorkerOptions {
  readonly workflows: Map<string, Workflow>;
  readonly resources: ReadonlyMap<string, Resource>;
  readonly leaseMs: number;
  readonly concurrency: number;
  /** For a worker that lives for one call. It touches only the runs that this `claim` gives it, and their children. */
  readonly onDemand?: Pick<Store, "claim"> & {
    onHold(id: string): void;
    /** It holds no run, and found none to claim. */
    onIdle(nextDue: number | null): void;
    onClose(): void;
  };
}

/** A run that the store has, or is about to have, under this worker's name. */
interface Holding {
  readonly epoch: number;
  readonly recoveries: number;
  /** Hints that named the run meanwhile. */
  hints: number;
  log?: RunLog;
  replay?: Replay;
  execution?: Execution;
}

/** Notifications are only hints, and a dead owner sends none. */
export const pollMs = 250;
const mostClaimedAtOnce = 128;
const mostBlockedRetriedAtOpen = 1000;
/** Some of the runs that are next to be adopted may have to wait. */
const spareToAdopt = 32;
const mostSlowRuns = 1000;

export class Worker implements Workplace, Starter {
  readonly lease: Lease;
  readonly registration: Registration;
  readonly activations = new Activations();
  readonly misfits = new RecentMap<string, number>(mostSlowRuns);
  readonly stalls: Stalls;
  readonly setbacks: Setbacks;
  readonly starter: Starter = this;
  readonly resources: ReadonlyMap<string, Resource>;
  phase: Workplace["phase"] = "open";

  private readonly notifier: Notifier;
  private readonly queues: Queues;
  private readonly suspects: Suspects;
  private readonly held = new Map<string, Holding>();
  private readonly jobs: Jobs;
  private readonly backlogs: Backlogs;
  /** Code that parked goes on in place for as long as its log stays in the cache. */
  private readonly suspended = new WeakMap<RunLog, Replay>();
  private readonly slowness = new RecentMap<string, number>(mostSlowRuns);
  private readonly since: number;
  /** Runs that are in this worker's name, and that it does not hold. They get the next room. */
  private toAdopt: Owned[] = [];
  private unwatch?: () => void;
  private looping?: Promise<void>;
  private stopped = false;
  private mustReconcile = false;
  private wasFull = false;

  constructor(
    readonly env: Environment,
    private readonly options: WorkerOptions,
  ) {
    this.resources = options.resources;
    this.lease = new Lease(env, options.leaseMs);
    this.registration = new Registration(env, this.lease, () => this.describe());
    this.since = env.store.now();
    this.stalls = new Stalls(env, this.lease);
    this.setbacks = new Setbacks(env);
    this.jobs = new Jobs(env.host);
    this.backlogs = new Backlogs(options.workflows);
    this.notifier = new Notifier(env.host);
    this.suspects = new Suspects(env.host);
    this.queues = new Queues(env, options.workflows);
  }

  async begin(): Promise<void> {
    const { env } = this;
    await Promise.all([this.lease.keep(), this.registration.publish()]);
    // This code may be what a blocked run has been waiting for.
    for (const workflow of this.options.onDemand ? [] : this.options.workflows.keys()) {
      const blocked = await withRetry(env, () =>
        env.store.list({ status: ["blocked"], workflow, limit: mostBlockedRetriedAtOpen }),
      );
      await Promise.all(blocked.map((head) => changeRow(env, head, { due: env.store.now() })));
    }
    this.unwatch = env.store.watch((id) => this.hear(id));
    this.looping = this.loop();
  }

  async start(log: RunLog, run: NewRun): ReturnType<Starter["start"]> {
    const { env, lease } = this;
    const workflow = this.options.workflows.get(run.origin.workflow);
    if (!workflow || this.room() <= this.toAdopt.length || this.held.has(log.id) || !lease.heldSince(Infinity))
      return create(env, log, run);
    const holding = this.hold({ id: log.id, epoch: 0, recoveries: 0 });
    const sentAt = env.host.elapsed();
    const creating = create(env, log, { ...run, owner: lease.worker });
    this.track(log.id, holding, async () => {
      if ((await creating.catch(() => {})) === "created") await this.execute(holding, workflow, log, sentAt);
    });
    return creating;
  }

  learn(workflow: Workflow, parent: Workflow): void {
    if (this.options.workflows.has(workflow.name)) return;
    this.options.workflows.set(workflow.name, workflow);
    const message =
      `${quote(parent.name)} starts ${quote(workflow.name)}, which is not in open({ workflows }). It runs for now, but ` +
      "would not go on after a restart. Add it, or pass its name to ctx.child() if other workers have it.";
    this.env.report(new OncewardError("unknown-workflow", message, { workflow: workflow.name }));
  }

  logOf(id: string): RunLog | undefined {
    return this.held.get(id)?.log;
  }

  slownessOf(id: string): number | undefined {
    return this.slowness.get(id);
  }

  onLateMove(id: string, afterMs: number): void {
    if (this.phase !== "open") return;
    this.misfits.delete(id);
    this.slowness.set(id, 2 * Math.max(afterMs, this.slowness.get(id) ?? 0) + 50);
    const { env } = this;
    this.track(id, undefined, async () => {
      const head = await readHead(env.store, id);
      if (head?.status === "waiting" || head?.status === "in-doubt")
        await changeRow(env, head, { status: "running", due: env.store.now() });
      else if (head?.status === "blocked") await changeRow(env, head, { due: env.store.now() });
    });
  }

  /** Runs go on until they park or end, for `grace`. Then nothing new starts, and calls in flight have until `timeout`. */
  async close({ grace, timeout }: { grace: number; timeout: number }): Promise<void> {
    this.enter("closing");
    const finished = timeout === 0 || (await this.jobs.allDone(Math.min(grace, timeout)));
    this.enter("draining");
    if (!finished) await this.jobs.allDone(timeout - Math.min(grace, timeout));
    for (const { execution } of this.held.values()) execution?.journal.abandon();
    this.stopped = true;
    this.jobs.stopWaiting();
    this.options.onDemand?.onClose();
    this.unwatch?.();
    this.queues.close();
    this.notifier.notify();
    await this.looping;
    await Promise.all([this.lease.retire(), this.registration.publish()]);
  }

  private describe(): Description | undefined {
    if (this.stopped) return undefined;
    const now = this.env.store.now();
    const underWay = [...this.held.values()].flatMap(({ execution }) => execution?.underWay(now) ?? []);
    const workflows = this.phase === "open" ? [...this.options.workflows.keys()] : [];
    const hasNoRoomFor = this.toAdopt.slice(0, mostSlowRuns).map(({ id }) => id);
    const onDemand = this.options.onDemand && true;
    const setbacks = this.setbacks.current();
    return { since: this.since, onDemand, workflows, underWay, holdups: this.holdups(now), hasNoRoomFor, setbacks };
  }

  private holdups(now: number): Holdup[] {
    const elapsed = this.env.host.elapsed();
    return [...this.held].flatMap(([run, { replay }]) => {
      const callout = replay?.callout;
      if (!callout || elapsed - callout.at < slowWorkMs) return [];
      return { run, by: callout.to, since: Math.round(now - elapsed + callout.at) };
    });
  }

  private enter(phase: Workplace["phase"]): void {
    if (this.phase !== "draining") this.phase = phase;
    for (const { execution } of this.held.values()) execution?.nudge();
  }

  private hear(id: string | undefined): void {
    const holding = id === undefined ? undefined : this.held.get(id);
    if (id === undefined) this.mustReconcile = true;
    if (!holding?.execution || holding.execution.journal.over) this.notifier.notify();
    if (holding) holding.hints++;
    holding?.execution?.journal.hear();
  }

  private room(): number {
    return this.phase === "open" ? this.options.concurrency - this.held.size : 0;
  }

  private async loop(): Promise<void> {
    const { store, host } = this.env;
    let reconciledAt = host.elapsed();
    while (!this.stopped) {
      let wait = pollMs;
      try {
        const nextDue = this.phase === "open" ? await this.claim() : null;
        if (nextDue !== null && !this.wasFull) wait = Math.min(wait, nextDue - store.now());
        if ((this.mustReconcile && this.held.size > 0) || host.elapsed() - reconciledAt >= pollMs) {
          this.mustReconcile = false;
          reconciledAt = host.elapsed();
          this.registration.keepCurrent();
          await this.reconcile();
        }
      } catch (error) {
        this.env.report(error);
      }
      await this.notifier.wait(wait);
      // Whatever else happens in this turn of the event loop is seen by the same look.
      await new Promise<void>((resolve) => host.after(0, resolve));
    }
  }

  private async claim(): Promise<number | null> {
    const { store, host } = this.env;
    await this.lease.ensure();
    if (this.toAdopt.length > 0 && this.room() > 0) await this.adoptSome();
    const limit = Math.max(0, Math.min(this.room(), mostClaimedAtOnce));
    const sentAt = host.elapsed();
    this.wasFull = limit === 0;
    const { backlogs } = this;
    const { onDemand } = this.options;
    const wasIdle = this.held.size === 0;
    const claiming = (onDemand ?? store).claim(this.lease.worker, backlogs.inTurn(), limit);
    this.track("", undefined, () => claiming.catch(() => {}));
    const { heads, nextDue } = await claiming;
    // A failover can lose renewals. Workers would then take each other for dead, turn by turn, until the next heartbeat.
    if (heads.some(({ recoveries }) => recoveries > 0)) this.lease.renew().catch(this.env.report);
    this.takeOn(heads, sentAt);
    const skippedSome = limit > 0 && backlogs.afterClaim(heads, limit);
    if (wasIdle && heads.length === 0 && !skippedSome) onDemand?.onIdle(nextDue);
    return skippedSome ? store.now() : nextDue;
  }

  private async adoptSome(): Promise<void> {
    const { env } = this;
    const sentAt = env.host.elapsed();
    const unheld = this.toAdopt
      .splice(0, this.room() + spareToAdopt)
      .filter(({ id, epoch }) => this.held.get(id)?.epoch !== epoch);
    const heads = await headsToAdopt(env, this.lease.worker, unheld);
    // A suspect that must wait stays in this worker's name, or a worker that it does not fit would claim it again.
    const waiting = new Set(this.suspects.toHoldBack(heads, this.recoveriesAtWork).map(([head]) => head));
    const chosen = new Set(heads.filter((head) => !waiting.has(head)).slice(0, Math.max(this.room(), 0)));
    this.toAdopt.push(...heads.filter((head) => !chosen.has(head)));
    const adopting = adopt(env, [...chosen]);
    this.track("", undefined, () => adopting.catch(() => {}));
    this.takeOn(await adopting, sentAt);
  }

  private readonly recoveriesAtWork = () => Array.from(this.held.values(), (run) => (run.log?.head ?? run).recoveries);

  /** No code runs for a known misfit, so it need not wait among the suspects. False for any other run. */
  private handsOn(head: Head): boolean {
    if (this.misfits.get(head.id) !== head.length || head.recoveries >= limits.recoveries) return false;
    this.track(head.id, this.hold({ ...head, recoveries: 0 }), async () => {
      if (await handOn(this.env, head)) return;
      this.misfits.delete(head.id);
      await postpone(this.env, head, 0);
    });
    return true;
  }

  private takeOn(claimed: readonly Head[], claimedAt: number): void {
    const heads = claimed.filter((head) => !this.handsOn(head));
    const deferred = new Map<Head, Promise<void>>();
    for (const [head, ms] of this.suspects.toHoldBack(heads, this.recoveriesAtWork))
      deferred.set(head, postpone(this.env, head, ms));
    // A suspect must not take down those that are being given back.
    const separated = deferred.size > 0 ? Promise.allSettled(deferred.values()) : undefined;
    for (const head of [...heads].sort((a, b) => a.serial - b.serial)) {
      const givingBack = deferred.get(head);
      const holding = this.hold(givingBack ? { ...head, recoveries: 0 } : head);
      this.track(head.id, holding, async () => {
        if (givingBack) return givingBack;
        if (separated && isSuspect(head.recoveries)) await separated;
        return this.resume(head, holding, claimedAt);
      });
    }
  }

  /** Brings what the worker holds and what the store says it owns back in line. */
  private async reconcile(): Promise<void> {
    const owned = new Map((await this.env.store.owned(this.lease.worker)).map((run) => [run.id, run]));
    for (const [id, { epoch, execution }] of this.held) {
      const run = owned.get(id);
      if (execution && (run?.epoch !== epoch || run.length > execution.journal.state.length)) execution.journal.hear();
    }
    const unknown = [...owned.values()].filter(({ id, epoch }) => this.held.get(id)?.epoch !== epoch);
    this.toAdopt = this.phase === "open" && !this.options.onDemand ? unknown : [];
    if (this.toAdopt.length === 0) for (const run of unknown) await postpone(this.env, run, 0);
    else if (this.room() > 0) this.notifier.notify();
  }

  private hold({ id, epoch, recoveries }: Pick<Head, "id" | "epoch" | "recoveries">): Holding {
    const earlier = this.held.get(id)?.execution?.journal;
    // Only a store that went back gives an epoch twice, and then nothing else tells the two apart.
    if (earlier?.epoch === epoch) earlier.abandon();
    else earlier?.hear();
    const holding: Holding = { epoch, recoveries, hints: 0 };
    this.held.set(id, holding);
    this.options.onDemand?.onHold(id);
    return holding;
  }

  /** A broken invariant stops the run, never the user's process. */
  private track(id: string, holding: Holding | undefined, work: () => Promise<unknown>): void {
    const { env } = this;
    const onError = (error: unknown) =>
      holding ? this.stopped || this.setbacks.release({ id, epoch: holding.epoch }, error) : env.report(error);
    this.jobs.add(work().catch(onError).catch(env.report), () => this.letGo(id, holding));
  }

  private letGo(id: string, holding: Holding | undefined): void {
    if (!holding) return;
    if (this.held.get(id) === holding) this.held.delete(id);
    // A run that was given back may be due again already, unless every hint was the echo of a write of ours.
    const quiet = holding.log?.head.due === null && holding.hints === holding.execution?.journal.notified;
    // A map's discarded tables keep their values until a full collection, and with them all of the run.
    holding.log = holding.replay = holding.execution = undefined;
    if (!quiet || this.wasFull || this.options.onDemand) this.notifier.notify();
  }

  private async resume(head: Head, holding: Holding, claimedAt: number): Promise<void> {
    const workflow = this.options.workflows.get(head.workflow) as Workflow;
    const last = head.recoveries >= 2 ? await this.lastSeenIn(head.id) : undefined;
    const loop = crashLoopRow(head, workflow, this.env.store.now(), last);
    if (loop) return giveBack(this.env, head, () => loop);
    if (last) this.env.warnOnce(JSON.stringify(["crash-loop", head.workflow, last.op]), suspicion(head, last));
    const loading = withRetry(this.env, () => this.env.logs.load(head.id));
    const log = await (workflow.queue ? this.queues.inOrder(loading) : loading);
    if (log.head.epoch !== head.epoch || log.head.owner !== head.owner) return;
    await this.stalls.withLeaseFor(head.id, () => this.execute(holding, workflow, log, claimedAt));
  }

  /** The step that the run's last worker was in. */
  private async lastSeenIn(id: string): Promise<WorkUnderWay | undefined> {
    const roster = await withRetry(this.env, () => readRoster(this.env.store));
    const seen = [...roster.flatMap(({ underWay }) => underWay), ...this.registration.inherited];
    return seen.filter(({ run }) => run === id).sort((a, b) => b.since - a.since)[0];
  }

  private async execute(holding: Holding, workflow: Workflow, log: RunLog, confirmedAt: number): Promise<void> {
    let suspended = this.suspended.get(log);
    this.suspended.delete(log);
    holding.replay = suspended;
    if (suspended && !(await suspended.versions.reload())) suspended = undefined;
    if (this.stopped || log.head.epoch !== holding.epoch) return;
    const execution = new Execution(this, workflow, log, confirmedAt, suspended);
    const stopSharing = this.env.logs.share(log);
    holding.execution = execution;
    holding.replay = execution.replay;
    holding.log = log;
    let leavePlugins: (() => void) | undefined;
    let next = async (): Promise<string> => {
      leavePlugins?.();
      await execution.run();
      if (execution.suspended) this.suspended.set(log, execution.suspended);
      return log.head.status;
    };
    for (const plugin of this.env.plugins) {
      const inner = next;
      if (plugin.aroundRun) next = () => plugin.aroundRun?.(execution.info, inner) as Promise<string>;
    }
    const work = async () => {
      if (this.env.plugins.length > 0) leavePlugins = execution.replay.callouts.begin("plugin");
      await next();
    };
    try {
      if (pendingStart(log.state, -Infinity) !== undefined && (await this.parksUntilStart(execution))) return;
      await (workflow.queue ? this.queues.through(workflow, execution.journal, work) : work());
    } finally {
      stopSharing();
      await execution.quiet();
    }
    if (execution.journal.broken !== undefined) throw execution.journal.broken;
  }

  /** Something made a delayed run due before its time. */
  private async parksUntilStart({ journal }: Execution): Promise<boolean> {
    for (;;) {
      const due = pendingStart(journal.state, this.env.store.now());
      if (due === undefined) return false;
      if (await journal.release(journal.state.length, { status: "waiting", due })) return true;
    }
  }
}
