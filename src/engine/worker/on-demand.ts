// For serverless functions: a worker that lives for one call.
import { hasCode, OncewardError, quote } from "../../core/errors.js";
import { openChildren } from "../../core/waiting.js";
import type { Claim, Head, Store } from "../../store/store.js";
import { checkId, type Duration, invalidArgument, milliseconds } from "../arguments.js";
import type { Environment } from "../environment.js";
import { checkKnownOptions } from "../known-options.js";
import { claimedRow } from "../log/rows.js";
import { readHead, unknownRun } from "../log/run-log.js";
import { withRetry } from "../log/submit.js";
import { Notifier } from "../notifier.js";
import { timeOf } from "../time.js";
import { Worker, type WorkerOptions } from "./worker.js";

export interface WorkOptions {
  /** Only this run, with its children and successors. Otherwise every run of the engine's workflows that is due. */
  readonly run?: string;
  /** The call returns within this time: 25 s unless given. */
  readonly timeout?: Duration;
  /** Like `timeout`, with the time itself. */
  readonly deadline?: Date | number;
  /** Nothing new starts in this last part of the time, so that effects can finish: a third, and 30 s at most. */
  readonly margin?: Duration;
}

export interface WorkReport {
  /** The runs that it took. */
  readonly runs: string[];
  /** When to call again. Absent if nothing will happen without an outside call, such as an answer. */
  readonly nextAt?: number;
}

/** What falls due sooner than this is waited for. */
const shortWaitMs = 1000;

export class OnDemandWork {
  private readonly workers = new Set<Worker>();

  constructor(
    private readonly env: Environment,
    private readonly options: WorkerOptions,
  ) {}

  async work(options: WorkOptions): Promise<WorkReport> {
    const { env } = this;
    const { run, totalMs, marginMs } = checked(options);
    const endsAt = env.host.elapsed() + totalMs;
    const left = () => Math.max(endsAt - env.host.elapsed(), 0);
    if (run !== undefined) await this.checkRun(run);
    const finished = new Notifier(env.host);
    const claim: Store["claim"] = (owner, workflows, limit) =>
      run === undefined ? env.store.claim(owner, workflows, limit) : claimFamily(env, run, owner, workflows, limit);
    const runs = new Set<string>();
    const worker = new Worker(env, {
      ...this.options,
      onDemand: {
        claim,
        onHold: (id) => runs.add(id),
        onIdle(nextDue) {
          if ((nextDue ?? Infinity) - env.store.now() > Math.min(shortWaitMs, left() - marginMs)) finished.notify();
        },
        onClose: finished.notify,
      },
    });
    this.workers.add(worker);
    try {
      if (left() > marginMs) {
        await worker.begin();
        await finished.wait(left() - marginMs);
      }
    } finally {
      // Giving the runs back takes a moment too.
      await worker.close({ grace: 0, timeout: left() - Math.min(marginMs / 5, 1000) });
      this.workers.delete(worker);
    }
    const nextAt = await withRetry(env, () => this.nextAt(run, claim));
    return { runs: [...runs], ...(nextAt < Infinity && { nextAt }) };
  }

  async close(waits: { grace: number; timeout: number }): Promise<void> {
    await Promise.all(Array.from(this.workers, (worker) => worker.close(waits)));
  }

  private async checkRun(id: string): Promise<void> {
    const head = await withRetry(this.env, () => readHead(this.env.store, id));
    if (!head) throw unknownRun(id);
    if (this.options.workflows.has(head.workflow)) return;
    const message = `Run ${quote(id)} has the workflow ${quote(head.workflow)}, which is not in open({ workflows }).`;
    throw new OncewardError("unknown-workflow", message, { workflow: head.workflow });
  }

  /** A run that another call is working on counts too, since that call may be killed. */
  private async nextAt(run: string | undefined, claim: Store["claim"]): Promise<number> {
    const { store, host } = this.env;
    const workflows = [...this.options.workflows.keys()];
    const { nextDue } = await claim(host.uuid(), workflows, 0);
    const running = (workflow: string) => store.list({ status: ["running"], workflow, limit: 100 });
    const heads =
      run === undefined ? (await Promise.all(workflows.map(running))).flat() : await familyOf(this.env, run);
    const now = store.now();
    const leaseEnd = heads.some(({ owner }) => owner !== null) ? now + this.options.leaseMs : Infinity;
    return Math.max(Math.min(nextDue ?? Infinity, leaseEnd), now);
  }
}

function checked(options: WorkOptions) {
  // A misspelt `run` would take every run.
  if (typeof options !== "object" || options === null) throw invalidArgument("work()'s options", "{ run }", options);
  checkKnownOptions("work()", options, { run: true, timeout: true, deadline: true, margin: true });
  const { timeout, deadline, margin } = options;
  if (timeout !== undefined && deadline !== undefined)
    throw invalidArgument("timeout", "left out when deadline is given", timeout);
  // The platform ends the function by this machine's clock, not by the store's.
  const totalMs =
    deadline === undefined
      ? milliseconds("timeout", timeout ?? "25s")
      : Math.max(timeOf("deadline", deadline) - Date.now(), 0);
  const marginMs = margin === undefined ? Math.min(totalMs / 3, 30_000) : milliseconds("margin", margin);
  if (marginMs >= totalMs && deadline === undefined) throw invalidArgument("margin", "less than the timeout", marginMs);
  return { run: "run" in options ? checkId("run", options.run) : undefined, totalMs, marginMs };
}

/** The run and those that it waits for or went on as. */
async function familyOf(env: Environment, first: string): Promise<Head[]> {
  const head = await readHead(env.store, first);
  if (!head || head.status === "pruned") return [];
  // A damaged run is claimed too, and then blocked with the reason.
  const { state } = await env.logs.load(first).catch((error) => {
    if (hasCode(error, "invalid-state")) return { state: undefined };
    throw error;
  });
  const relatives = state ? [...openChildren(state).map(({ id }) => id), state.end?.next ?? []].flat() : [];
  const below = await Promise.all(relatives.map((id) => familyOf(env, id)));
  // A child's id may belong to a stranger.
  return [head, ...below.filter(([one]) => one?.parent === first || one?.id === state?.end?.next).flat()];
}

/** What the store's `claim` does, for one family. */
async function claimFamily(env: Environment, run: string, owner: string, workflows: readonly string[], limit: number) {
  const { store } = env;
  // This takes nothing, and frees the runs of dead workers.
  await store.claim(owner, [], 0);
  const heads: Head[] = [];
  let nextDue: Claim["nextDue"] = null;
  for (const head of await familyOf(env, run)) {
    const { id, length, epoch, due } = head;
    if (due === null || !workflows.includes(head.workflow)) continue;
    const row = claimedRow(head, owner);
    const isWanted = due <= store.now() && heads.length < limit;
    if (isWanted && (await store.append({ id, expect: { length, epoch }, entries: [], row, notify: false })))
      heads.push({ ...head, ...row });
    else nextDue = Math.min(nextDue ?? due, due);
  }
  return { heads, nextDue };
}
