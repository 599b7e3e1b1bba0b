import type { Moment } from "../../core/commands.js";
import { hasCode, messageOf, OncewardError, quote } from "../../core/errors.js";
import { apply } from "../../core/fold.js";
import type { LogRecord } from "../../core/records.js";
import { emptyState, type RunState } from "../../core/state.js";
import { type Head, pastAnyRecord, type Snapshot, type Store, type Write } from "../../store/store.js";
import { NewerRecord, type StoredRecord, unseal } from "./entries.js";
import { overlayOn } from "./overlay.js";
import { Timers } from "./timers.js";

export function unknownRun(id: string): OncewardError {
  const message = `There is no run ${quote(id)} in this store. Check the id and the store, or list the runs.`;
  return new OncewardError("unknown-run", message, { run: id });
}

export function prunedRun(id: string): OncewardError {
  const message = `Run ${quote(id)} ended and its log was pruned. Its id cannot be used again: choose another.`;
  return new OncewardError("run-pruned", message, { run: id });
}

export async function readHead(store: Store, id: string): Promise<Head | undefined> {
  return (await store.read(id, pastAnyRecord))?.head;
}

/** One run's log in memory, checked record by record, with the state that it folds to. */
export class RunLog {
  readonly records: StoredRecord[] = [];
  state: RunState = emptyState();
  /** The checksum of the last record. */
  sum = "";
  /** Absent until the run is stored. */
  head!: Head;
  /** By the store's clock, when a client last asked for its end. Absent in a log that was made here. */
  readAt?: number;
  /** Set by the run's owner, since clients in the same engine may share this log and advance it. */
  onNews?: () => void;
  private reading?: Promise<void>;
  private nextReading?: Promise<void>;
  private timerIndex?: Timers;

  constructor(readonly id: string) {}

  get timers(): Timers {
    this.timerIndex ??= new Timers(this);
    return this.timerIndex;
  }

  /** Rejects with `invalid-state`, naming the position, if any record is damaged, missing or out of order. */
  static async load(store: Store, id: string): Promise<RunLog> {
    const log = await RunLog.find(store, id);
    if (!log) throw unknownRun(id);
    return log;
  }

  static async find(store: Store, id: string, isSecondLook = false): Promise<RunLog | undefined> {
    const sentAt = store.now();
    const snapshot = await store.read(id, 0);
    if (!snapshot) return undefined;
    if (snapshot.head.status === "pruned") throw prunedRun(id);
    const { base } = snapshot.head;
    let log = new RunLog(id);
    try {
      if (base) log = await RunLog.prefix(store, base, id);
      log.absorb(snapshot);
    } catch (error) {
      // A fork takes several reads, and the store may have gone back between them.
      if (base && !isSecondLook && hasCode(error, "invalid-state")) return RunLog.find(store, id, true);
      throw error;
    }
    log.readAt = sentAt;
    if (log.state.id !== id) throw log.damage(base?.length ?? 0, `of another run, ${quote(log.state.id)}`);
    return log;
  }

  /** The first records of another run, as the beginning of the run `id`. */
  static async prefix(store: Store, base: { id: string; length: number }, id: string): Promise<RunLog> {
    const log = new RunLog(id);
    const parts: Snapshot[] = [];
    for (let next: Head["base"] = base; next; ) {
      const part: Snapshot | undefined = await store.read(next.id, 0, next.length);
      if (!part || parts.some(({ head }) => head.id === part.head.id)) break;
      parts.unshift(part);
      next = part.head.base && { id: part.head.base.id, length: Math.min(next.length, part.head.base.length) };
    }
    for (const part of parts) log.take(part.entries);
    if (log.state.length !== base.length) throw log.damage(log.state.length, `missing from ${quote(base.id)}`);
    return log;
  }

  moment(store: Store): Moment {
    return { now: store.now(), epoch: this.head?.epoch ?? 0 };
  }

  async catchUp(store: Pick<Store, "read">): Promise<void> {
    const before = this.head;
    const snapshot = await store.read(this.id, this.state.length);
    const { length, epoch, owner } = this.head ?? {};
    if (this.head === before || !snapshot) this.absorb(snapshot);
    // Another user of this log was quicker, so the reply may be old, or overlap what is here.
    else if (snapshot.head.length > length || snapshot.head.epoch > epoch)
      this.absorb({ ...snapshot, entries: snapshot.entries.filter(({ position }) => position >= length) });
    if (this.head.length !== length || this.head.epoch !== epoch || this.head.owner !== owner) this.onNews?.();
  }

  /** Like `catchUp`, and callers that come during a read share the next one. */
  refresh(store: Store): Promise<void> {
    if (this.reading) {
      const readAgain = () => {
        this.nextReading = undefined;
        return this.refresh(store);
      };
      this.nextReading ??= this.reading.then(readAgain, readAgain);
      return this.nextReading;
    }
    const sentAt = store.now();
    this.reading = this.catchUp(store)
      .then(() => {
        this.readAt = sentAt;
      })
      .finally(() => {
        this.reading = undefined;
      });
    return this.reading;
  }

  /** Takes in what a read from this log's length gave. */
  absorb(snapshot: Snapshot | undefined): void {
    if (!snapshot) throw unknownRun(this.id);
    if (snapshot.head.status === "pruned") throw prunedRun(this.id);
    this.take(snapshot.entries);
    const { length, sum } = snapshot.head;
    if (this.state.length < length) throw this.damage(this.state.length, "missing: the log was cut short");
    if (this.state.length > length) throw this.damage(length, "past the run's head");
    if (this.sum !== sum) throw this.damage(length - 1, "not the one that the run's head names");
    this.head = snapshot.head;
  }

  /** The state that these records would give. This log is left as it is. */
  preview(records: readonly LogRecord[]): RunState {
    const state = overlayOn(this.state);
    for (const record of records) apply(state, record);
    return state;
  }

  /** Takes in a write of our own that has landed. */
  landed(records: readonly StoredRecord[], write: Write, now: number): void {
    const alreadyRead =
      "epoch" in write.expect && (this.head.length > write.expect.length || this.head.epoch > write.row.epoch);
    if (alreadyRead) return;
    for (const record of records) this.add(record);
    this.sum = write.entries.at(-1)?.sum ?? this.sum;
    const { workflow, parent, base } = "epoch" in write.expect ? this.head : write.expect;
    // The store gives out serials, so a run that was only just made here has 0.
    const { serial = 0, createdAt = now } = this.head ?? {};
    const { status, owner, epoch, due, recoveries, blocked } = write.row;
    const { id, sum, state } = this;
    this.head = {
      id,
      serial,
      workflow,
      parent,
      base,
      status,
      owner,
      epoch,
      due,
      recoveries,
      blocked,
      length: state.length,
      sum,
      createdAt,
      updatedAt: now,
    };
  }

  private take(entries: Snapshot["entries"]): void {
    for (const entry of entries) {
      const position = this.state.length;
      if (entry.position !== position) throw this.damage(position, "missing");
      try {
        this.add(unseal(entry, this.sum));
      } catch (error) {
        throw this.damage(
          position,
          messageOf(error),
          error instanceof NewerRecord ? "Upgrade this process" : undefined,
        );
      }
      this.sum = entry.sum;
    }
  }

  add(record: StoredRecord): void {
    apply(this.state, record);
    this.records.push(record);
  }

  private damage(position: number, problem: string, wayOut = "Restore the run's records from a backup"): OncewardError {
    const message =
      `Record ${position} of run ${quote(this.id)} is ${problem}. Nothing was repaired or dropped. ` +
      `${wayOut}, and it goes on.`;
    return new OncewardError("invalid-state", message, { run: this.id, position });
  }
}
