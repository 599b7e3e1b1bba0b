// How a client writes to a run: decide, append, and if another write came first, decide again under the run's lock.
import type { Command, Decision } from "../../core/commands.js";
import { hasCode } from "../../core/errors.js";
import { nextRow, type RunEvent } from "../../core/lifecycle.js";
import type { Head, Origin, Row } from "../../store/store.js";
import type { Environment } from "../environment.js";
import { pause } from "../host.js";
import { runWentBack } from "../rollback/witness.js";
import { Proposal } from "./proposal.js";
import type { RunLog } from "./run-log.js";

/** An older read is made again under the lock: since then, a store that went back may have regained its length. */
const freshForMs = 250;
const retryDelays = [25, 50, 100, 200, 400, 800, 1600];

/** Rides out a short outage. `work` must be harmless to repeat; it is told whether an earlier try may have landed. */
export async function withRetry<Result>(env: Environment, work: (again: boolean) => Promise<Result>): Promise<Result> {
  for (let tries = 0; ; tries++) {
    try {
      return await work(tries > 0);
    } catch (error) {
      const delay = retryDelays[tries];
      if (delay === undefined || !hasCode(error, "store-unavailable")) throw error;
      await pause(env.host, delay);
    }
  }
}

/**
 * For a call that has failed with `error`, and whose value only this process has. It outlasts a full disk or a restart
 * of the database. Undefined once given up.
 */
export async function retryThroughOutage<Result>(
  env: Environment,
  call: () => Result | Promise<Result>,
  error: unknown,
  isGivenUp?: () => boolean,
): Promise<Result | undefined> {
  for (let delay = 10, failure = error; ; delay = Math.min(delay * 2, 1000)) {
    if (!hasCode(failure, "store-full", "store-unavailable")) throw failure;
    if (delay === 10) env.report(failure);
    // What is never given up must keep no process alive.
    await new Promise<void>((resolve) => env.host.after(delay, resolve, { background: !isGivenUp }));
    if (isGivenUp?.()) return undefined;
    try {
      return await call();
    } catch (next) {
      failure = next;
    }
  }
}

interface Submission {
  readonly command: Command;
  resolve(decision: Decision): void;
  reject(error: unknown): void;
}

/** Commands that come for a log while it is being written to share its next write, as returning children do. */
const backlogs = new WeakMap<RunLog, Submission[]>();

/** Resolves once the decision is durable. `log` is then up to date with it. */
export function submit(env: Environment, log: RunLog, command: Command): Promise<Decision> {
  return new Promise((resolve, reject) => {
    const submission = { command, resolve, reject };
    const backlog = backlogs.get(log);
    if (backlog) backlog.push(submission);
    else void writeAll(env, log, [submission]);
  });
}

async function writeAll(env: Environment, log: RunLog, backlog: Submission[]): Promise<void> {
  backlogs.set(log, backlog);
  try {
    while (backlog.length > 0) {
      const { decisions } = await writeSome(env, log, backlog);
      for (const [index, { resolve }] of backlog.splice(0, decisions.length).entries())
        resolve(decisions[index] as Decision);
    }
  } catch (error) {
    const reason = await unlessRolledBack(env, log.id, error);
    for (const { reject } of backlog) reject(reason);
  }
  backlogs.delete(log);
}

/** Records that do not fit what was read before are no damage if the log is sound as a whole. */
export async function unlessRolledBack(env: Environment, id: string, error: unknown): Promise<unknown> {
  if (!hasCode(error, "invalid-state")) return error;
  return withRetry(env, () => env.logs.load(id)).then(
    () => runWentBack(id, "has other records than were read before"),
    (failure) => failure,
  );
}

/** Gives the proposal that counted: one that landed, or one that had nothing to write. */
function writeSome(env: Environment, log: RunLog, backlog: readonly Submission[]): Promise<Proposal> {
  const { store } = env;
  const token = env.host.uuid().slice(-12);
  const sent: Proposal[] = [];

  function propose(): Proposal {
    const proposal = new Proposal(log, log.moment(store), token);
    for (const { command } of backlog) {
      if (proposal.isFull) break;
      proposal.add(command);
    }
    sent.push(proposal);
    return proposal;
  }

  function land(proposal: Proposal): Proposal {
    if (proposal.records.length === 0) return proposal;
    proposal.landed();
    log.onNews?.();
    return proposal;
  }

  return withRetry(env, async (again) => {
    if (!again && store.now() - (log.readAt ?? Infinity) < freshForMs) {
      const proposal = propose();
      if (proposal.records.length === 0 || (await store.append(proposal.asClient()))) return land(proposal);
    }
    const proposal = await store.transaction(async (transaction) => {
      await log.catchUp(transaction);
      const replyWasLost = again && sent.find((earlier) => earlier.isInLog());
      if (replyWasLost) return replyWasLost;
      const proposal = propose();
      if (proposal.records.length === 0 || (await transaction.append(proposal.asClient()))) return proposal;
      throw new Error(`The store moved ${log.id} under its lock.`);
    });
    return land(proposal);
  });
}

/**
 * Stores a new run: `log`, which is empty or a prefix, and what the commands add to it. The first command must be
 * accepted; the others may be refused. With an `owner`, that worker holds the run from its first moment.
 * Resolves to the refusal, to "created", or to "taken" if the id is, and then `log` is spent.
 */
export async function create(
  env: Environment,
  log: RunLog,
  run: { origin: Origin; commands: readonly Command[]; owner?: string },
): Promise<"created" | "taken" | Decision> {
  const proposal = new Proposal(log, log.moment(env.store));
  for (const [index, command] of run.commands.entries()) {
    const decision = proposal.addToLog(command);
    if (index === 0 && decision.refused) return decision;
  }
  const write = proposal.asNewRun(run.origin, run.owner ?? null);
  if (!(await withRetry(env, () => env.store.append(write)))) return "taken";
  proposal.landed();
  return "created";
}

/** Changes the row of a run that has no owner, and none of its records. False if the run moved first. */
export function changeRow(
  env: Environment,
  head: Head,
  change: Partial<Omit<Row, "owner" | "epoch">>,
): Promise<boolean> {
  return head.owner === null ? writeRow(env, head, { type: "rescheduled", change }) : Promise.resolve(false);
}

/** For when there is no log to go by. False if the run moved first. */
export function writeRow(env: Environment, head: Head, event: RunEvent): Promise<boolean> {
  const expect = { length: head.length, epoch: head.epoch };
  const row = nextRow(head, event, env.store.now());
  return withRetry(env, () => env.store.append({ id: head.id, expect, entries: [], row, notify: true }));
}
