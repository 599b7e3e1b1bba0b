// Shared commits: every write that is ready in one turn of the event loop goes into one transaction.
import { messageOf, OncewardError } from "../../core/errors.js";
import { defaultTimeoutMs, lockedTooLong } from "../waiting.js";
import type { Tables } from "./tables.js";

interface Job {
  run(now: number): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Keeps one commit short, so that the application's event loop gets its turns. */
const jobsPerCommit = 256;
/** Each answer sets a run's code going, which takes longer than its write did. */
const answersPerTurn = 16;

const quickTries = 200;
const slowTryMs = 10;
/** Tries are counted, not time, so that a process which was frozen does not give up as it wakes. */
const mostTries = quickTries + defaultTimeoutMs / slowTryMs;

function sqliteCode(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code);
}

export function storeError(error: unknown): OncewardError {
  if (error instanceof OncewardError) return error;
  const code = sqliteCode(error);
  if (code === "SQLITE_FULL" || code === "ENOSPC") {
    const message = "The store's disk is full. Nothing that was acknowledged is lost. Free some space and try again.";
    return new OncewardError("store-full", message, {}, { cause: error });
  }
  const advice = code.startsWith("SQLITE_CORRUPT")
    ? "The file is damaged: restore it from a backup."
    : "Check the disk's free space and the file's permissions, then try again.";
  return new OncewardError("store-unavailable", `SQLite failed: ${messageOf(error)}. ${advice}`, {}, { cause: error });
}

export function isBusy(error: unknown): boolean {
  return /^SQLITE_(BUSY|PROTOCOL)/.test(sqliteCode(error));
}

function fileLocked(): OncewardError {
  const advice =
    "Another connection has a transaction open, such as a sqlite3 shell or a long ctx.transaction. End it.";
  return lockedTooLong("The store's file", defaultTimeoutMs, advice);
}

/** SQLite's own busy timeout would block the event loop, so locks are waited for here. */
export async function whenFree<Result>(work: () => Result): Promise<Result> {
  for (let tries = 0; ; tries++) {
    try {
      return work();
    } catch (error) {
      if (!isBusy(error)) throw error;
      if (tries >= mostTries) throw fileLocked();
    }
    await new Promise((resolve) => setTimeout(resolve, retryDelay(tries)));
  }
}

function retryDelay(tries: number): number {
  return tries < quickTries ? 1 : slowTryMs;
}

export class Commits {
  private jobs: Job[] = [];
  private scheduled = false;
  private tries = 0;

  constructor(
    private readonly tables: Tables,
    private readonly now: () => number,
  ) {}

  add<Result>(run: (now: number) => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.jobs.push({ run, resolve: resolve as Job["resolve"], reject });
      if (this.scheduled) return;
      this.scheduled = true;
      setImmediate(this.flush);
    });
  }

  async drained(): Promise<void> {
    if (this.scheduled) await this.add(() => {}).catch(() => {});
  }

  private readonly flush = (): void => {
    const { tables } = this;
    const batch = this.jobs.slice(0, jobsPerCommit);
    try {
      tables.sql("BEGIN IMMEDIATE").run();
      const now = this.now();
      const results = batch.map((job) => job.run(now));
      tables.sql("COMMIT").run();
      this.answer(batch, results, 0);
    } catch (error) {
      this.rollBack();
      if (isBusy(error) && this.tries < mostTries) {
        setTimeout(this.flush, retryDelay(this.tries++));
        return;
      }
      for (const job of batch) job.reject(isBusy(error) ? fileLocked() : storeError(error));
      this.goOnAfter(batch);
    }
  };

  /** The next commit waits until all have been answered, so that it is shared as widely. */
  private answer(batch: readonly Job[], results: readonly unknown[], first: number): void {
    const end = Math.min(first + answersPerTurn, batch.length);
    for (let index = first; index < end; index++) batch[index]?.resolve(results[index]);
    if (end < batch.length) setImmediate(() => this.answer(batch, results, end));
    else this.goOnAfter(batch);
  }

  private goOnAfter(batch: readonly Job[]): void {
    this.tries = 0;
    this.jobs = this.jobs.slice(batch.length);
    this.scheduled = this.jobs.length > 0;
    if (this.scheduled) setImmediate(this.flush);
  }

  private rollBack(): void {
    try {
      if (this.tables.db.inTransaction) this.tables.db.exec("ROLLBACK");
    } catch {
      // The first error is the one to report.
    }
  }
}
