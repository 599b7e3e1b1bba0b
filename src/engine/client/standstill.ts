// Why a run that has work to do is not moving. A blocked run says so in its `reason` instead.
import { quote, type Reason } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import type { Head } from "../../store/store.js";
import { driverOf } from "../driven-runs.js";
import type { Environment } from "../environment.js";
import { blockOf } from "../log/rows.js";
import type { RunLog } from "../log/run-log.js";
import { withRetry } from "../log/submit.js";
import {
  type Holdup,
  mostSetbacks,
  type RosterEntry,
  readRoster,
  type WorkUnderWay,
  workersWith,
} from "../ownership/roster.js";
import { frontOf, lineAmong, readLedger } from "../queue/ledger.js";

export type StandstillCode =
  "working" | "queued" | "no-worker" | "no-free-worker" | "worker-silent" | "worker-error" | "held-back";

export interface Standstill extends Reason<StandstillCode> {
  readonly since: number;
}

/** A run that has been due for less than this is about to be claimed. */
const lateAfterMs = 1000;
const furthestPlaceCounted = 1000;
const waitsForApp = "It goes on when the app that runs it calls it again, or drains its threads.";

/** Explains runs as of one moment. What they have in common is read once. */
export class Standstills {
  private roster?: Promise<RosterEntry[]>;
  private readonly lines = new Map<string, Promise<{ queue?: string; ids: string[] }>>();

  constructor(private readonly env: Environment) {}

  async of({ head, state }: RunLog): Promise<Standstill | undefined> {
    const { store } = this.env;
    if (!hasWork(head, store.now())) return undefined;
    return withRetry(this.env, async (again) => {
      if (again) this.forget();
      const line = head.owner === null ? lineAmong((await store.tags([head.id]))[0] ?? []) : undefined;
      const found = explain(head, await this.workers(), line !== undefined, store.now());
      if (found && driverOf(state)) return { ...found, code: "no-worker", message: waitsForApp, facts: {} };
      return found?.code === "queued" ? this.withPlace(found, head, line as string) : found;
    });
  }

  workers(): Promise<RosterEntry[]> {
    this.roster ??= readRoster(this.env.store);
    return this.roster;
  }

  /** The causes for the oldest running and blocked runs, up to a page of each. */
  async causes(): Promise<{ workflow: string; cause: string }[]> {
    const { store } = this.env;
    const page = { oldestFirst: true, limit: limits.pageSize };
    const running = await store.list({ status: ["running"], ...page });
    const blocked = await store.list({ status: ["blocked"], ...page });
    const tags = await store.tags(running.map(({ id }) => id));
    const roster = await this.workers();
    const causeOf = (head: Head, index: number) =>
      (blockOf(head) ?? explain(head, roster, lineAmong(tags[index] ?? []) !== undefined, store.now()))?.code;
    return [...running, ...blocked].flatMap((head, index) => {
      const cause = causeOf(head, index);
      return cause === undefined ? [] : { workflow: head.workflow, cause };
    });
  }

  private forget(): void {
    this.roster = undefined;
    this.lines.clear();
  }

  private async withPlace(queued: Standstill, head: Head, line: string): Promise<Standstill> {
    const reading = this.lines.get(line) ?? this.readLine(line);
    this.lines.set(line, reading);
    const { queue = head.workflow, ids } = await reading;
    const place = ids.indexOf(head.id) + 1 || undefined;
    const where = place
      ? `It is number ${place} in`
      : ids.length < furthestPlaceCounted
        ? "It waits in"
        : `Over ${ids.length} runs are ahead of it in`;
    return { ...queued, message: `${where} the queue ${quote(queue)}.`, facts: { queue, place } };
  }

  private async readLine(line: string): Promise<{ queue?: string; ids: string[] }> {
    const { store } = this.env;
    const { ledger } = await readLedger(store, line);
    const front = await frontOf(store, line, ledger, furthestPlaceCounted);
    return { queue: ledger.queue, ids: front.map(({ head }) => head.id) };
  }
}

function hasWork({ status, owner, due }: Head, now: number): boolean {
  return status !== "blocked" && (status === "running" || owner !== null || (due ?? Infinity) <= now - lateAfterMs);
}

function explain(head: Head, roster: readonly RosterEntry[], isQueued: boolean, now: number): Standstill | undefined {
  const { workflow, recoveries } = head;
  if (head.owner !== null) return explainOwned(head, roster, now);
  const due = head.due ?? Infinity;
  const since = Math.min(due, head.updatedAt);
  const workers = workersWith(roster, workflow, now);
  if (workers.length === 0 && (isQueued || due <= now)) {
    const message = `No worker has the workflow ${quote(workflow)}. Start one, with open({ workflows }) or onceward worker.`;
    return { code: "no-worker", message, facts: { workflow }, since };
  }
  if (isQueued) return { code: "queued", message: "It waits in its queue.", facts: {}, since };
  if (due <= now - lateAfterMs) {
    const message = `It has been due for ${spoken(now - due)}, and no worker for ${quote(workflow)} has had room for it. Add a worker, or raise their concurrency.`;
    return { code: "no-free-worker", message, facts: { workflow, workers: workers.length }, since: due };
  }
  const setback = explainSetback(head, workers, now);
  if (setback || recoveries === 0 || due <= now) return setback;
  const message = `It lost its worker ${recoveries} times in a row, and waits to run apart from others that did.`;
  return { code: "held-back", message, facts: { recoveries }, since };
}

function explainSetback(head: Head, workers: readonly RosterEntry[], now: number): Standstill | undefined {
  const lists = workers.map(({ setbacks = [] }) => setbacks);
  const own = lists.flat().find(({ run, length }) => run === head.id && length === head.length);
  const isUnlisted = head.recoveries === 0 && (head.due ?? now) > now;
  const setback = own ?? (isUnlisted ? lists.find(({ length }) => length >= mostSetbacks)?.at(-1) : undefined);
  if (!setback) return undefined;
  const what = own ? "an error outside the workflow's code" : "errors outside the code of many runs";
  const message = `Its worker met ${what}, and will try again: ${setback.message}`;
  return { code: "worker-error", message, facts: {}, since: own?.since ?? head.updatedAt };
}

function explainOwned(head: Head, roster: readonly RosterEntry[], now: number): Standstill | undefined {
  const entry = roster.find(({ worker }) => worker === head.owner);
  const work = entry?.underWay.find(({ run }) => run === head.id);
  const facts = work ? { kind: work.kind, op: work.op } : {};
  if (entry && entry.until <= now) {
    const message = `Its worker has gone silent${work ? ` in ${named(work)}` : ""}. Any other worker for ${quote(head.workflow)} takes it over.`;
    return { code: "worker-silent", message, facts, since: work?.since ?? entry.until };
  }
  if (!work && entry?.hasNoRoomFor?.includes(head.id)) {
    const message = "It was handed to a worker whose code may fit it, and gets the next room there.";
    return { code: "no-free-worker", message, facts: { workflow: head.workflow }, since: head.updatedAt };
  }
  if (!work) {
    const holdup = entry?.holdups?.find(({ run }) => run === head.id);
    return holdup && explainHoldup(holdup, now);
  }
  const message = `The ${named(work)} has been running for ${spoken(now - work.since)}.`;
  return { code: "working", message, facts, since: work.since };
}

function explainHoldup({ by, since }: Holdup, now: number): Standstill {
  const time = spoken(now - since);
  const message = {
    workflow: `Its code has waited ${time} for something that is not a call of the context. Move that into ctx.step().`,
    plugin: `A plugin's aroundRun has not called next() for ${time}.`,
    resource: `A resource has been resolving or loading for ${time}.`,
    schema: `A schema has been checking a value for ${time}.`,
  }[by];
  return { code: "working", message, facts: { kind: by }, since };
}

function named({ kind, op }: WorkUnderWay): string {
  return `${kind} ${quote(op)}`;
}

function spoken(ms: number): string {
  const seconds = Math.max(Math.floor(ms / 1000), 0);
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}
