// Notices that the store has gone back, reports it, and marks the runs that it concerns.
import { hasCode, OncewardError, quote } from "../../core/errors.js";
import { pastAnyRecord, type Snapshot, type Store } from "../../store/store.js";
import type { Host } from "../host.js";
import type { RunLog } from "../log/run-log.js";
import { hasMarkSince, type Mark, markRun } from "./marks.js";
import { agrees, contradicts, Memory, type Remembered } from "./memory.js";
import { Notices } from "./notices.js";

const lookEveryMs = 1000;
const runsAtOnce = 256;

function rolledBack(what: string, facts: OncewardError["facts"]): OncewardError {
  const wayOut = "Find out what was restored or promoted, then run `onceward after-rollback`.";
  return new OncewardError("rolled-back", `The store has gone back: ${what}. ${wayOut}`, facts);
}

export function runWentBack(id: string, how: string): OncewardError {
  return rolledBack(`run ${quote(id)} ${how}, so its next effects may have fired already`, { run: id });
}

export class Witness {
  readonly memory: Memory;
  readonly notices: Notices;
  /** Writes are lost from the end, so while the latest is there, all of this engine's are. */
  lastWritten?: string;
  /** Reasons to look at the store before the next append: how many there were, and how many a look has covered. */
  private doubts = { raised: 0, settled: 0 };
  /** The memory's turn at the latest failure. */
  private failedAt = 0;
  private sweepDue = false;
  private lookedAt = -Infinity;
  private looking?: Promise<void>;
  private readonly inquiries = new Map<string, Promise<void>>();
  private reportedLoss?: number;

  constructor(
    readonly store: Store,
    private readonly host: Host,
    private readonly report: (error: unknown) => void,
  ) {
    this.memory = new Memory(() => host.elapsed());
    this.notices = new Notices(store);
  }

  get inDoubt(): boolean {
    return this.doubts.raised !== this.doubts.settled;
  }

  /** A failover begins with a failure. */
  readonly failed = (error: unknown): never => {
    if (!hasCode(error, "store-unavailable")) throw error;
    this.doubts.raised++;
    this.failedAt = this.memory.turn;
    throw error;
  };

  /** The run, if it was last seen before a failure. Since then it may have lost records, and regained its length. */
  unconfirmed(id: string): Remembered | undefined {
    const run = this.failedAt > 0 ? this.memory.get(id) : undefined;
    return run && run.seen.turn <= this.failedAt ? run : undefined;
  }

  /** A run that went back gets its mark, and with it an epoch that no writer has. */
  async confirm(run: Remembered): Promise<void> {
    await this.settleDoubts();
    const { seen } = run;
    const { raised } = this.doubts;
    await this.check(run, true);
    if (run.seen === seen && this.doubts.raised === raised) this.memory.confirm(run);
  }

  async settleDoubts(): Promise<void> {
    while (this.inDoubt) await this.look();
  }

  /** Whether the run is known to need no mark. */
  isClear(id: string): boolean {
    if (this.inquiries.size > 0 && this.inquiries.has(id)) return false;
    const { version } = this.notices;
    if (version === 0) return true;
    const run = this.memory.get(id);
    if (run?.checked === version) return true;
    return run?.createdAt !== undefined && !this.notices.demandOn(id, run.createdAt);
  }

  /** Gives the run the mark that it needs, if any. False if it turns out to have no log. */
  async clear(id: string): Promise<boolean> {
    await this.settleDoubts();
    await this.inquiries.get(id);
    if (this.isClear(id)) return true;
    const { version } = this.notices;
    const log = await markRun(this.store, id, async (log) => {
      // An operator may have spoken since the last look.
      if (this.markDemanded(log)) await this.notices.refresh();
      return this.markDemanded(log);
    }).catch(this.failed);
    if (!log) return false;
    const run = this.memory.get(id) ?? this.memory.note(id, log.state.length, log.sum);
    Object.assign(run, { checked: version, createdAt: log.head.createdAt });
    return true;
  }

  markDemanded(log: RunLog): Mark | undefined {
    const demand = this.notices.demandOn(log.id, log.head.createdAt);
    if (!demand || hasMarkSince(log, demand.after)) return undefined;
    if (demand.stage === "cleared" && !log.state.rollback) return undefined;
    // A run that is started again repeats the first epoch of the one that vanished, whose owner may still be there.
    const vanished = this.notices.vanished.get(log.id);
    return { ...demand, evicts: vanished && !hasMarkSince(log, vanished.seenAt) };
  }

  /** The remembered run, if this reply to a request that was sent at this turn contradicts it. */
  contradicted(id: string, snapshot: Snapshot | undefined, sentAt: number): Remembered | undefined {
    const run = this.memory.get(id);
    return run && contradicts(snapshot, run.seen, sentAt) ? run : undefined;
  }

  /** Deals with a contradiction, and then with every other run that is remembered. */
  async investigate(runs: readonly Remembered[]): Promise<void> {
    await Promise.all(runs.map((run) => this.inquire(run)));
    await this.settleDoubts();
  }

  /** For a worker's regular calls. It never rejects: a look that fails holds up appends until one succeeds. */
  lookIfDue(): Promise<void> | undefined {
    if (!this.inDoubt && this.host.elapsed() - this.lookedAt < lookEveryMs) return undefined;
    return this.look().catch((error) => {
      if (!hasCode(error, "store-unavailable")) this.report(error);
    });
  }

  /** Reads the notices, and checks every run that is remembered. */
  async lookClosely(): Promise<void> {
    this.suspectAll();
    await this.settleDoubts();
  }

  private suspectAll(): void {
    this.sweepDue = true;
    this.doubts.raised++;
  }

  private look(): Promise<void> {
    this.looking ??= this.lookAround()
      .catch(this.failed)
      .finally(() => {
        this.looking = undefined;
      });
    return this.looking;
  }

  private async lookAround(): Promise<void> {
    const { notices, memory, inDoubt } = this;
    const { raised } = this.doubts;
    const { review, openLoss } = notices;
    this.lookedAt = this.host.elapsed();
    const latest = this.lastWritten === undefined ? undefined : memory.get(this.lastWritten);
    await Promise.all([notices.refresh(), latest && this.check(latest, inDoubt)]);
    const loss = notices.openLoss;
    if (loss?.lostAt !== openLoss?.lostAt || notices.review?.at !== review?.at) this.suspectAll();
    if (loss && loss.lostAt !== this.reportedLoss) {
      this.reportedLoss = loss.lostAt;
      this.report(
        rolledBack(`${loss.detail}. Every run from before that is blocked as it wakes`, { since: loss.since }),
      );
    }
    if (this.sweepDue && inDoubt) {
      const runs = memory.all();
      for (let first = 0; first < runs.length; first += runsAtOnce)
        await Promise.all(runs.slice(first, first + runsAtOnce).map((run) => this.check(run, true)));
      this.sweepDue = this.doubts.raised !== raised;
    }
    await notices.save();
    this.doubts.settled = raised;
  }

  /** The head tells, unless the log has grown. Then only the record does, which may be large. */
  private async check(run: Remembered, closely: boolean): Promise<void> {
    const { id, seen } = run;
    const sentAt = this.memory.turn;
    let snapshot = await this.store.read(id, pastAnyRecord);
    if (closely && snapshot && snapshot.head.length > seen.length)
      snapshot = await this.store.read(id, seen.length - 1, seen.length);
    if (run.seen === seen && contradicts(snapshot, seen, sentAt)) await this.inquire(run);
  }

  private inquire(run: Remembered): Promise<void> {
    const { id } = run;
    const inquiry =
      this.inquiries.get(id) ??
      this.findOut(run)
        .catch((error) => {
          if (!hasCode(error, "invalid-state", "key-missing")) this.failed(error);
          // A log that cannot be read stops its run by itself, and proves nothing.
          this.memory.forget(id);
        })
        .finally(() => this.inquiries.delete(id));
    this.inquiries.set(id, inquiry);
    return inquiry;
  }

  private async findOut(run: Remembered): Promise<void> {
    const { store, memory, notices } = this;
    const { id, seen, createdAt = 0 } = run;
    const seenAt = Math.floor(store.now() - (this.host.elapsed() - seen.at)) + 1;
    const snapshot = await store.read(id, seen.length - 1, seen.length);
    if (memory.get(id) !== run || (snapshot && agrees(snapshot, seen))) return;
    if (!snapshot) {
      memory.forget(id);
      notices.addVanished(id, { seenAt, createdAt });
      this.suspectAll();
      return this.report(runWentBack(id, "has vanished"));
    }
    const { length } = snapshot.head;
    const detail =
      length < seen.length
        ? `has ${length} records, where ${seen.length} were seen`
        : `has another record ${seen.length - 1} than the one that was seen`;
    const log = await markRun(store, id, async (log) => {
      await notices.refresh();
      // Another process, or an operator, may have been here first.
      const stage = hasMarkSince(log, seenAt) ? undefined : notices.isReviewed(seenAt) ? "reviewed" : "seen";
      return { stage, since: notices.openLoss?.since, detail: `it ${detail}`, evicts: true };
    });
    if (!log) return memory.forget(id);
    memory.note(id, log.state.length, log.sum).wentBack = true;
    this.suspectAll();
    this.report(runWentBack(id, detail));
  }
}
