import { hasCode } from "../../core/errors.js";
import { pendingStart } from "../../core/lifecycle.js";
import { finalStatus, nextWake } from "../../core/waiting.js";
import type { Head } from "../../store/store.js";
import { invalidArgument } from "../arguments.js";
import { loadOrBlock } from "../blocking.js";
import { latestId } from "../family.js";
import { type RunLog, readHead, unknownRun } from "../log/run-log.js";
import { changeRow, withRetry } from "../log/submit.js";
import { hasCallInFlight } from "../operations/pending-calls.js";
import type { Follower } from "./changes.js";
import type { Client } from "./client.js";
import { type RunView, viewOf, viewOfLog } from "./views.js";

interface Settled {
  readonly head: Head;
  /** Absent if it is damaged. */
  readonly log?: RunLog;
}

export interface SettledOptions {
  readonly signal?: AbortSignal;
  /** With "needs-person", an open ask or a doubt ends the wait too, even beside a sleep or a running step. */
  readonly until?: "at-rest" | "needs-person";
}

export async function settled(client: Client, id: string, { signal, until }: SettledOptions): Promise<RunView> {
  if (until !== undefined && until !== "at-rest" && until !== "needs-person")
    throw invalidArgument("until", '"at-rest" or "needs-person"', until);
  const follower = client.changes.follower(signal);
  const watch = new SettlingWatch(client, follower);
  try {
    for (;;) {
      const found = await withRetry(client, () => watch.look(id, true));
      const view = found && (found.log ? await viewOfLog(client, found.log) : await viewOf(client, found.head.id));
      if (view && view.status !== "running") return view;
      if (until === "needs-person") {
        const now = await viewOf(client, await latestId(client, id, id));
        if (now.asks.length + now.doubts.length > 0) return now;
      }
      await follower.changed();
    }
  } finally {
    follower.stop();
  }
}

class SettlingWatch {
  /** The epoch at which each run was first seen. A block from before that may have lost its cause since. */
  private readonly firstEpochs = new Map<string, number>();
  private readonly logs = new Map<string, RunLog>();
  /** For each run, the child that was found at work last. It is looked at first, since it may still be. */
  private readonly busyChildren = new Map<string, string>();
  private readonly introduced = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly follower: Follower,
  ) {}

  /** The run, or its latest successor, if nothing more will happen to it by itself. */
  async look(id: string, mustExist = false): Promise<Settled | undefined> {
    const { client } = this;
    this.follower.follow(id);
    // The log that the run's owner has here may spare a read.
    const live = client.liveLog(id);
    if (live && !this.logs.has(id) && live.head.owner !== null && live.head.blocked === null) {
      this.logs.set(id, live);
      if (!this.firstEpochs.has(id)) this.firstEpochs.set(id, live.head.epoch);
      // A worker owns it, and will notify when it parks or ends.
      if (live.head.status === "running") return undefined;
    }
    if (live) this.logs.set(id, live);
    const head = await readHead(client.store, id);
    if (!head && mustExist) throw unknownRun(id);
    if (!head) return undefined;
    if (!this.firstEpochs.has(id)) this.firstEpochs.set(id, head.epoch);
    const ours = client.workflows.has(head.workflow);
    const now = client.store.now();

    if (head.status === "blocked") {
      if (head.owner !== null) return undefined;
      if (!ours || head.epoch !== this.firstEpochs.get(id)) return { head };
      if ((head.due ?? Infinity) > now) await changeRow(client, head, { due: now });
      return undefined;
    }
    const parked = head.status === "waiting" || head.status === "in-doubt";
    if (head.status === "running" || (parked && (head.owner !== null || (ours && (head.due ?? Infinity) <= now))))
      return undefined;

    const log = await this.logAt(head);
    if (!log) return { head };
    if (log.head.length !== head.length || log.head.epoch !== head.epoch) return this.look(id);
    const { state } = log;
    if (state.end?.next !== undefined) return this.look(await latestId(client, id, state.end.next));
    if (hasCallInFlight(state)) return undefined;
    if (pendingStart(state, -Infinity) !== undefined) return undefined;
    if (head.due !== null && goesOnByItself(log)) return undefined;
    const lastBusy = this.busyChildren.get(id);
    for (const op of lastBusy !== undefined && state.open.has(lastBusy) ? fromOne(lastBusy, state.open) : state.open) {
      const child = state.ops.get(op)?.opening;
      if (child?.type !== "child") continue;
      this.busyChildren.set(id, op);
      const below = await this.look(child.id).catch((error) =>
        hasCode(error, "run-pruned") ? { head } : Promise.reject(error),
      );
      if (!below) return ours ? this.introduce(head, child.id) : undefined;
      // An ended child is about to wake a live parent, and an ended parent is about to cancel a live child.
      const { log: childLog } = below as Settled;
      const related = childLog?.head.parent === id;
      if (related && (state.end ? !childLog.state.end : finalStatus(childLog.state))) return undefined;
    }
    // The log is shared, and may have moved while its children were looked at.
    return log.head.length === head.length && log.head.epoch === head.epoch ? { head, log } : this.look(id);
  }

  /** A worker learns of a child's workflow that was not listed by replaying its parent, so the parent is woken once. */
  private async introduce(parent: Head, child: string): Promise<undefined> {
    const { client } = this;
    if (this.introduced.has(child)) return;
    this.introduced.add(child);
    const head = await readHead(client.store, child);
    if (head && !client.workflows.has(head.workflow)) await changeRow(client, parent, { due: client.store.now() });
  }

  /** A long sleep is polled many times, so a log is read again only when its head has moved. */
  private async logAt(head: Head): Promise<RunLog | undefined> {
    const known = this.logs.get(head.id);
    if (known?.head.length === head.length && known.head.epoch === head.epoch) return Object.assign(known, { head });
    try {
      const log = await loadOrBlock(this.client, head.id);
      this.logs.set(head.id, log);
      return log;
    } catch (error) {
      if (hasCode(error, "invalid-state")) return undefined;
      throw error;
    }
  }
}

function goesOnByItself({ state, timers }: RunLog): boolean {
  if (state.end) return nextWake(state, { timeouts: false }) !== undefined;
  return Math.min(timers.next("sleep"), timers.next("retry")) < Infinity;
}

/** Goes round the items once, beginning at `first`. */
function* fromOne(first: string, items: Iterable<string>): Generator<string> {
  yield first;
  const all = [...items];
  const at = all.indexOf(first);
  yield* all.slice(at + 1);
  yield* all.slice(0, Math.max(at, 0));
}
