// The store as an engine uses it: each reply is shown to the witness. Nothing fires without an append, so it is enough
// that no append reaches a run before the mark that it needs. The mark then makes that append lose.
import { OncewardError } from "../../core/errors.js";
import {
  type Head,
  type JoinedTransaction,
  pastAnyRecord,
  type Snapshot,
  type Store,
  type Transaction,
  type Write,
} from "../../store/store.js";
import { checksum } from "../hash.js";
import type { Host } from "../host.js";
import type { Remembered } from "./memory.js";
import { runWentBack, Witness } from "./witness.js";

/** Keeps a run that is started again from other workers, until it is marked or they have read the notices. */
const restartDelayMs = 2000;

const witnesses = new WeakMap<Store, Witness>();

export function witnessOf(store: Store): Witness {
  return witnesses.get(store) as Witness;
}

export function withWitness(inner: Store, host: Host, report: (error: unknown) => void): Store {
  const witness = new Witness(inner, host, report);
  const store = witnessed(witness);
  witnesses.set(store, witness);
  return store;
}

/**
 * The engine's store, with its logs in a caller's transaction. The witness is shown none of it, since it may be rolled
 * back. Nothing fires from there: a worker claims the run later, and looks for itself.
 */
export function withinTransaction(store: Store, joined: JoinedTransaction): Store {
  const witness = witnessOf(store);
  const { read } = joined;
  async function append(write: Write): Promise<boolean> {
    if ("epoch" in write.expect) return joined.append(write);
    await witness.settleDoubts();
    if (witness.memory.get(write.id)) await store.read(write.id, pastAnyRecord);
    return joined.append(witness.notices.vanished.has(write.id) ? delayed(write) : write);
  }
  const lockAndRead = (id: string, from: number) => joined.lock(id).then(() => read(id, from));
  const within: Store = {
    ...store,
    read,
    append,
    transaction: (work) => work({ read: lockAndRead, append } as Transaction),
  };
  witnesses.set(within, witness);
  return within;
}

const delayed = ({ row, ...write }: Write): Write => ({
  ...write,
  row: { ...row, due: row.due === null ? null : row.due + restartDelayMs },
});

function witnessed(witness: Witness): Store {
  const { store, memory, notices, failed } = witness;

  /** Returns the run if the write took positions that it was seen to have filled. */
  function noteWrite({ id, expect, entries }: Write, sentAt: number): Remembered | undefined {
    const last = entries.at(-1);
    if (!last) return undefined;
    const isNew = !("epoch" in expect);
    const first = isNew ? (expect.base?.length ?? 0) : expect.length;
    const run = memory.get(id);
    if (run && first < run.seen.length) return run.seen.turn <= sentAt ? run : undefined;
    memory.note(id, first + entries.length, last.sum, isNew ? store.now() : undefined);
    witness.lastWritten = id;
    return undefined;
  }

  function send(write: Write): Promise<boolean> {
    const sentAt = memory.turn;
    return appendOnBase(write).then((landed) => {
      const run = landed && noteWrite(write, sentAt);
      return run ? witness.investigate([run]).then(() => true) : landed;
    }, failed);
  }

  /**
   * A fork's chain goes on from a record of its parent, which may have been lost since it was read. No transaction
   * outlives a failover, so the record is checked in the one that makes the fork.
   */
  function appendOnBase(write: Write): Promise<boolean> {
    const { expect, entries, restored } = write;
    const [first] = entries;
    if ("epoch" in expect || !expect.base || !first || restored) return store.append(write);
    const { id, length } = expect.base;
    return store.transaction(async (within) => {
      let snapshot = await within.read(id, length - 1);
      // The parent may be a fork that shares the record.
      while (snapshot?.head.base && snapshot.head.base.length >= length)
        snapshot = await within.read(snapshot.head.base.id, length - 1);
      const last = snapshot?.entries[0]?.position === length - 1 ? snapshot.entries[0] : undefined;
      if (last ? checksum(last.sum + first.body) !== first.sum : (snapshot?.head.length ?? 0) < length)
        throw runWentBack(id, "has lost records that were read before");
      return within.append(write);
    });
  }

  async function create(write: Write): Promise<boolean> {
    const { id, expect } = write;
    await witness.settleDoubts();
    if (memory.get(id)) await read(id, pastAnyRecord);
    // If the parent went back, this read has it marked.
    if ("base" in expect && expect.base && !write.restored)
      await read(expect.base.id, expect.base.length - 1, expect.base.length);
    if (!notices.vanished.has(id)) return send(write);
    const landed = await send(delayed(write));
    await witness.clear(id);
    return landed;
  }

  function append(write: Write): Promise<boolean> {
    const { id, expect, entries } = write;
    if (!("epoch" in expect))
      return witness.inDoubt || expect.base || memory.get(id) || notices.version > 0 ? create(write) : send(write);
    if (witness.inDoubt) return witness.settleDoubts().then(() => append(write), failed);
    const needsNoMark = entries.length === 0 && !notices.vanished.has(id);
    if (needsNoMark || witness.isClear(id)) return sendOnceConfirmed(write);
    // A run that is gone may be started again before the write arrives.
    return witness.clear(id).then((hasLog) => hasLog && sendOnceConfirmed(write), failed);
  }

  function sendOnceConfirmed(write: Write): Promise<boolean> {
    const run = witness.unconfirmed(write.id);
    return run ? witness.confirm(run).then(() => append(write), failed) : send(write);
  }

  /** A reader that goes on from a position that the log has lost would take that for damage. */
  function accept(id: string, from: number, snapshot: Snapshot | undefined, justLost = false): Snapshot | undefined {
    if (!snapshot || from >= pastAnyRecord) return snapshot;
    if (from > 0 && (justLost || from > snapshot.head.length) && memory.get(id)?.wentBack)
      throw runWentBack(id, "has lost records that were read before");
    memory.noteRead(snapshot);
    return snapshot;
  }

  async function read(id: string, from: number, to?: number): Promise<Snapshot | undefined> {
    const sentAt = memory.turn;
    const snapshot = await store.read(id, from, to).catch(failed);
    const run = witness.contradicted(id, snapshot, sentAt);
    if (!run) return accept(id, from, snapshot);
    await witness.investigate([run]);
    return accept(id, from, await store.read(id, from, to).catch(failed), true);
  }

  function compare(heads: readonly Head[], sentAt: number): Promise<void> | undefined {
    const runs = heads.flatMap((head) => witness.contradicted(head.id, { head, entries: [] }, sentAt) ?? []);
    return runs.length > 0 ? witness.investigate(runs) : undefined;
  }

  const transaction: Store["transaction"] = async (work) => {
    if (witness.inDoubt) await witness.settleDoubts();
    const sentAt = memory.turn;
    const writes: Write[] = [];
    let afterwards: (() => Promise<unknown>) | undefined;
    /** A mark cannot be written while this transaction holds the run's lock. Its caller tries again. */
    function interrupt(task: () => Promise<unknown>): never {
      afterwards = task;
      throw new OncewardError("store-unavailable", "A transaction gave way to a check for a rollback of the store.");
    }
    const result = await store
      .transaction((inner) =>
        work({
          query: (text, parameters) => inner.query(text, parameters),
          swap: (key, version, value) => inner.swap(key, version, value),
          async read(id, from) {
            const snapshot = await inner.read(id, from);
            if (writes.length > 0) return snapshot;
            const run = witness.contradicted(id, snapshot, sentAt);
            return run ? interrupt(() => witness.investigate([run])) : accept(id, from, snapshot);
          },
          async append(write) {
            const { id, expect, entries } = write;
            if ("epoch" in expect && entries.length > 0 && !witness.isClear(id)) interrupt(() => witness.clear(id));
            const landed = await inner.append(write);
            if (landed) writes.push(write);
            return landed;
          },
        }),
      )
      .catch(async (error) => {
        await afterwards?.();
        return failed(error);
      });
    for (const write of writes) noteWrite(write, sentAt);
    return result;
  };

  return {
    append,
    read,
    transaction,
    async list(filter) {
      const sentAt = memory.turn;
      const heads = await store.list(filter).catch(failed);
      await compare(heads, sentAt);
      return heads;
    },
    async claim(worker, workflows, limit) {
      const sentAt = memory.turn;
      const [claim] = await Promise.all([store.claim(worker, workflows, limit).catch(failed), witness.lookIfDue()]);
      await compare(claim.heads, sentAt);
      return claim;
    },
    renew(worker, leaseMs) {
      // A long look must not cost the lease.
      void witness.lookIfDue();
      return store.renew(worker, leaseMs).catch(failed);
    },
    swap: (key, version, value) => store.swap(key, version, value).catch(failed),
    prune: (id, expect) => store.prune(id, expect).catch(failed),

    now: () => store.now(),
    count: () => store.count(),
    tags: (ids) => store.tags(ids),
    owned: (worker) => store.owned(worker),
    retire: (worker) => store.retire(worker),
    cells: (keys) => store.cells(keys),
    cellKeys: (after, limit) => store.cellKeys(after, limit),
    watch: (listener) => store.watch(listener),
    close: () => store.close(),
  };
}
