// What an operator does after a restore or a lossy failover.
import { hasCode, messageOf } from "../../core/errors.js";
import { openChildren } from "../../core/waiting.js";
import type { Head } from "../../store/store.js";
import { checkId, type Duration, invalidArgument, optionalFlag, optionalMilliseconds } from "../arguments.js";
import type { ByOptions } from "../client/client.js";
import { eachHead } from "../client/listing.js";
import { checkBy } from "../client/messages.js";
import type { Environment } from "../environment.js";
import { checkKnownOptions } from "../known-options.js";
import { type RunLog, readHead, unknownRun } from "../log/run-log.js";
import { withRetry } from "../log/submit.js";
import { hasCallInFlight } from "../operations/pending-calls.js";
import { timeOf } from "../time.js";
import { hasMarkSince, type Mark, markRun } from "./marks.js";
import { witnessOf } from "./witnessed.js";

export interface AfterRollbackOptions extends ByOptions {
  /** Only this run, with its unfinished descendants and its successors. */
  readonly run?: string;
  /**
   * The time that the store went back to. The keys of lost effects count as first used then, and otherwise when their
   * run began. A time that is too late can let an expired key through.
   */
  readonly since?: Date | number;
  /** Runs that are started within this time start in doubt too, since they may be lost runs that are sent again. */
  readonly newRunsFor?: Duration;
  /** Says that nothing is left of what was lost, so effects fire as usual again. */
  readonly clear?: boolean;
}

export interface RollbackReport {
  /** The runs that now have the mark. A run that has ended gets it when it is next written to, and is not listed. */
  readonly runs: string[];
  /** Runs that some process had seen, and the store no longer has. If one is started again, it starts in doubt. */
  readonly vanished: string[];
  /** Runs whose logs could not be read. */
  readonly skipped: { readonly id: string; readonly message: string }[];
}

const runsAtOnce = 32;

export async function afterRollback(env: Environment, options: AfterRollbackOptions): Promise<RollbackReport> {
  const { run, mark, newRunsMs } = checked(env, options);
  const witness = witnessOf(env.store);
  const { store, notices } = witness;
  const report: RollbackReport = { runs: [], vanished: [], skipped: [] };
  await withRetry(env, () => witness.lookClosely());
  const at = store.now();

  async function visit(id: string, choose: (log: RunLog) => Mark | undefined): Promise<RunLog | undefined> {
    let concerned = false;
    try {
      const log = await withRetry(env, () =>
        markRun(store, id, (log) => {
          const chosen = choose(log);
          concerned ||= chosen !== undefined || mark.stage === "reviewed";
          return chosen;
        }).catch(witness.failed),
      );
      if (concerned) report.runs.push(id);
      return log;
    } catch (error) {
      if (!hasCode(error, "invalid-state")) throw error;
      report.skipped.push({ id, message: messageOf(error) });
      return undefined;
    }
  }

  function markUnlessNeedless({ state }: RunLog): Mark | undefined {
    if (mark.stage === "cleared") return state.rollback && mark;
    // The mark may give the log the very length that a paused owner knows. One with a call in flight must stay to record it.
    return { ...mark, evicts: !hasCallInFlight(state) };
  }

  if (run === undefined) {
    // The notice comes first: from then on, workers mark whatever they reach before this command does.
    await withRetry(env, () => notices.setReview({ ...mark, at, until: at + newRunsMs }));
    const choose = (log: RunLog) =>
      log.state.rollback?.stage === mark.stage && hasMarkSince(log, at + 1) ? undefined : markUnlessNeedless(log);
    const ids: string[] = [];
    const flush = () => Promise.all(ids.splice(0).map((id) => visit(id, choose)));
    for await (const head of eachHead(env, {})) if (mayGoOn(head) && ids.push(head.id) >= runsAtOnce) await flush();
    await flush();
    for (const id of notices.vanished.keys())
      if (!(await withRetry(env, () => readHead(store, id)))) report.vanished.push(id);
    return report;
  }

  if (!(await withRetry(env, () => readHead(store, run)))) throw unknownRun(run);
  const family = [run];
  for (const id of family) {
    // The mark that the notices demand comes first, or it would undo this one later.
    await withRetry(env, () => witness.clear(id)).catch(
      (error) => hasCode(error, "invalid-state") || Promise.reject(error),
    );
    const state = (await visit(id, markUnlessNeedless))?.state;
    if (state)
      family.push(...openChildren(state).map((child) => child.id), ...(state.end?.next ? [state.end.next] : []));
  }
  return report;
}

function mayGoOn({ status, owner, due }: Head): boolean {
  return !["done", "failed", "cancelled", "pruned"].includes(status) || owner !== null || due !== null;
}

function checked(env: Environment, options: AfterRollbackOptions) {
  if (typeof options !== "object" || options === null)
    throw invalidArgument("The options of afterRollback()", "an object such as { run }", options);
  checkKnownOptions("afterRollback()", options, { run: true, since: true, newRunsFor: true, clear: true, by: true });
  // An id that turned out undefined must not mean every run.
  const run = "run" in options ? checkId("run", options.run) : undefined;
  const clear = optionalFlag("clear", options.clear);
  const since = options.since === undefined ? undefined : timeOf("since", options.since);
  if (since !== undefined && since > env.store.now()) throw invalidArgument("since", "in the past", since);
  const newRunsMs = optionalMilliseconds("newRunsFor", options.newRunsFor);
  if (newRunsMs !== undefined && (clear || run !== undefined))
    throw invalidArgument("newRunsFor", "left out when run or clear is given", options.newRunsFor);
  const mark = { stage: clear ? "cleared" : "reviewed", since, by: checkBy(options) } as const;
  return { run, mark, newRunsMs: newRunsMs ?? 0 };
}
