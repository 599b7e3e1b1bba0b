// Shared commits: the writes that are ready together travel in one statement.
import { type OncewardError, quote } from "../../core/errors.js";
import type { Write } from "../store.js";
import { lockedTooLong } from "../waiting.js";
import { isOutage } from "./errors.js";
import type { Failover } from "./failover.js";

interface Job {
  readonly write: Write;
  readonly characters: number;
  /** The server whose records its writer may have read. */
  readonly server: string | undefined;
  readonly addedAt: number;
  tries: number;
  lockedAt?: number;
  resolve(landed: boolean): void;
  reject(error: unknown): void;
}

/** With two statements under way, this process prepares one batch while the server works on the other. */
const lanes = 2;
const writesPerBatch = 256;
const charactersPerBatch = 4 * 1024 * 1024;
/** Fewer writes than this are not worth a second commit. */
const worthSplitting = 16;

/** How long to leave a locked run alone. */
export function retryDelay(tries: number): number {
  return Math.min(2 ** tries, 50);
}

export function runLocked(id: string, ms: number): OncewardError {
  return lockedTooLong(`The row of run ${quote(id)}`, ms, "Find the session in pg_stat_activity, and end it.");
}

export class Batches {
  private ready: Job[] = [];
  /** For each run with a write under way, the writes behind it. They keep their order. */
  private readonly behind = new Map<string, Job[]>();
  private sending = 0;
  private scheduled = false;
  private readonly whenDrained: (() => void)[] = [];
  /** It follows the failover's only once a write has failed for the change, so that the engine always hears of one. */
  private server: string | undefined;

  /** `send` answers with a letter for each write, as the SQL function `append` does. */
  constructor(
    private readonly send: (writes: Write[]) => Promise<string>,
    private readonly failover: Failover,
    private readonly timeoutMs: number,
  ) {
    this.server = failover.server;
  }

  add(write: Write): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const characters = write.entries.reduce((sum, entry) => sum + entry.body.length, 0);
      const job = { write, characters, server: this.server, addedAt: performance.now(), tries: 0, resolve, reject };
      const line = this.behind.get(write.id);
      if (line) {
        line.push(job);
      } else {
        this.behind.set(write.id, []);
        this.enqueue(job);
      }
    });
  }

  async drained(): Promise<void> {
    if (this.behind.size > 0) await new Promise<void>((resolve) => this.whenDrained.push(resolve));
  }

  private enqueue(job: Job): void {
    this.ready.push(job);
    this.schedule();
  }

  private schedule(): void {
    if (this.scheduled || this.ready.length === 0) return;
    this.scheduled = true;
    setImmediate(this.flush);
  }

  private readonly flush = (): void => {
    this.scheduled = false;
    while (this.sending < lanes && this.ready.length > 0) {
      const waiting = this.ready.length;
      const share = waiting < worthSplitting ? waiting : Math.ceil(waiting / (lanes - this.sending));
      this.sending++;
      void this.commit(this.take(Math.min(share, writesPerBatch))).then(() => {
        this.sending--;
        this.schedule();
      });
    }
  };

  private take(most: number): Job[] {
    let count = 0;
    let characters = 0;
    while (count < most && characters < charactersPerBatch) characters += (this.ready[count++] as Job).characters;
    return this.ready.splice(0, count);
  }

  private async commit(batch: Job[]): Promise<void> {
    let outcomes: string;
    try {
      const { failover } = this;
      // A write from before the end of the grace fails, so that the engine first reads what others have noticed.
      const graceEnd = failover.grace ? await failover.grace.end() : -Infinity;
      if (batch.some(({ server, addedAt }) => server !== failover.server || addedAt <= graceEnd))
        throw failover.changed();
      outcomes = await this.send(batch.map((job) => job.write));
    } catch (error) {
      // The server refused the statement and kept none of it. One write may be to blame, so each goes alone.
      if (batch.length > 1 && !isOutage((error as OncewardError).cause)) {
        for (const job of batch) await this.commit([job]);
        return;
      }
      this.server = this.failover.server;
      for (const job of batch) {
        job.reject(error);
        this.finish(job);
      }
      return;
    }
    for (const [index, job] of batch.entries()) {
      if (outcomes[index] === "b") {
        job.lockedAt ??= performance.now();
        if (performance.now() - job.lockedAt < this.timeoutMs) {
          setTimeout(() => this.enqueue(job), retryDelay(job.tries++));
          continue;
        }
        job.reject(runLocked(job.write.id, this.timeoutMs));
      } else job.resolve(outcomes[index] === "y");
      this.finish(job);
    }
  }

  private finish({ write }: Job): void {
    const next = this.behind.get(write.id)?.shift();
    if (next) this.enqueue(next);
    else this.behind.delete(write.id);
    if (this.behind.size === 0) for (const resolve of this.whenDrained.splice(0)) resolve();
  }
}
