// Each checkpoint carries a stamp that names a record of its thread's log. If this store lacks that record, the thread
// went on under another store, or this one was rolled back. Either way the ledger does not know all that has fired.
import { hasCode } from "../../../core/errors.js";
import { passedAsks } from "./asks.js";
import type { Saver, StoredCheckpoint } from "./protocol.js";
import { addressKey, type Thread } from "./thread.js";

/** It also keeps the digest of the latest input, from which the keys of effects come, for a store that has lost it. */
export function stampOf({ mark, log: { records } }: Thread, request: string | undefined): string {
  return [mark, records.length, records.at(-1)?.at, request].join(".");
}

export function requestIn(thread: Thread, { stamp }: StoredCheckpoint): string | undefined {
  const [owner, , , request] = stamp?.split(".") ?? [];
  return (owner === thread.mark && request) || undefined;
}

/** A checkpoint that was copied from another thread says nothing about this one. */
function isAheadOfLog(thread: Thread, stored: StoredCheckpoint): boolean {
  const [owner, length, at] = stored.stamp?.split(".") ?? [];
  if (owner !== thread.mark || thread.includes(stored)) return false;
  return thread.log.records[Number(length) - 1]?.at !== Number(at);
}

/** Whether other code stored it. What a dead or replaced owner left has a stamp that ends in its own id. */
export function isFromOutside(thread: Thread, stored: StoredCheckpoint): boolean {
  if (thread.includes(stored) || thread.index.firstNamedAt.has(addressKey(stored))) return false;
  return !stored.stamp?.endsWith(`.${stored.id}`);
}

/** If the saver has more of the thread than the log has: a time before the first effect that the log may lack. */
export function lostSince(thread: Thread, latest: readonly StoredCheckpoint[]): number | undefined {
  const ahead = latest.filter((stored) => isAheadOfLog(thread, stored));
  if (ahead.length > 0) return Math.min(...ahead.map(({ stamp }) => Number(stamp?.split(".")[2])));
  return passedAsks(thread, latest).length > 0 ? thread.state.time : undefined;
}

/** What the saver takes for the latest checkpoint of the graph, and of each subgraph that is under way. */
export async function latestCheckpoints(thread: Thread, saver: Saver): Promise<StoredCheckpoint[]> {
  const found: StoredCheckpoint[] = [];
  for (const ns of new Set(["", ...thread.liveHeads().map((head) => head.ns)])) {
    // If it is the head that cannot be read, loading the head says so.
    const ignorable = (error: unknown) => hasCode(error, "invalid-state") && thread.index.heads.size > 0;
    const latest = await saver
      .inspect(thread.id, ns)
      .catch((error) => (ignorable(error) ? undefined : Promise.reject(error)));
    if (latest) found.push(latest);
  }
  return found;
}
