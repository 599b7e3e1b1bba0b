// Writes a rollback's record into a run. Unlike a client's other writes, it wakes only parents and runs that it unblocks.
import { hasCode } from "../../core/errors.js";
import type { RollbackStage } from "../../core/records.js";
import { decide } from "../../core/sequencer.js";
import type { RunState } from "../../core/state.js";
import { activeObstacle, finalStatus, openChildren } from "../../core/waiting.js";
import { type Head, pastAnyRecord, type Row, type Store, type Write } from "../../store/store.js";
import { seal } from "../log/entries.js";
import { RunLog } from "../log/run-log.js";

export interface Mark {
  /** None, to evict and no more. */
  readonly stage: RollbackStage | undefined;
  /** Unless given, that of the mark before, or else the run's start: its later records may be from after the rollback. */
  readonly since?: number;
  readonly detail?: string;
  readonly by?: string;
  /** For a log that someone may hold a longer version of. Their length could match again, so their epoch must not. */
  readonly evicts?: boolean;
}

/** More than the changes of owner that a rollback is likely to have taken back. */
const epochLeap = 1000;

export function hasMarkSince(log: RunLog, time: number): boolean {
  return log.records.some(({ type, at }) => type === "rollback" && at >= time);
}

/** Resolves to the run's log, if it has one. `choose` is asked again whenever another write came first. */
export async function markRun(
  store: Store,
  id: string,
  choose: (log: RunLog) => Mark | undefined | Promise<Mark | undefined>,
): Promise<RunLog | undefined> {
  for (;;) {
    const log = await RunLog.find(store, id).catch((error) => {
      if (!hasCode(error, "run-pruned")) throw error;
    });
    const mark = log && (await choose(log));
    if (!log || !mark) return log ?? undefined;
    const { head, state } = log;
    const { stage, since = state.rollback?.since ?? head.createdAt, detail, by, evicts } = mark;
    const moment = log.moment(store);
    const records = (stage && decide(state, { type: "rollback", stage, since, detail, by }, moment).records) ?? [];
    if (records.length === 0 && !evicts) return log;
    const row = rowAfter(head, state, log.preview(records), moment.now, evicts);
    const expect = { length: head.length, epoch: head.epoch };
    const write = { id, expect, entries: seal(records, log.sum), row, notify: true };
    if (!(await (evicts ? appendUnderLock(store, write, log.sum) : store.append(write)))) continue;
    log.landed(records, write, moment.now);
    return log;
  }
}

/** A store may hold other appends back after a failover, so that this one comes first. */
function appendUnderLock(store: Store, write: Write, lastSum: string): Promise<boolean> {
  return store.transaction(async (within) => {
    const snapshot = await within.read(write.id, pastAnyRecord);
    return snapshot?.head.sum === lastSum && within.append(write);
  });
}

function rowAfter(head: Head, before: RunState, after: RunState, now: number, evicts = false): Row {
  const { status, owner, epoch, due, recoveries, blocked } = head;
  const row = { status, owner, epoch, due, recoveries, blocked };
  if (evicts) Object.assign(row, { owner: null, epoch: epoch + epochLeap, due: owner === null ? due : now });
  if (activeObstacle(after)) return { ...row, status: "blocked" };
  // A worker that outlived the rollback may have parked it, in the belief that its children are there.
  if (row.owner === null && status === "waiting" && openChildren(after).length > 0) row.due = now;
  if (before.rollback?.stage !== "seen" || !activeObstacle(before)) return row;
  return { ...row, status: finalStatus(after) ?? "running", blocked: null, due: row.owner === null ? now : null };
}
