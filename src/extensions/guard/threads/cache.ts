import { hasCode } from "../../../core/errors.js";
import { type Environment, RecentMap, RunLog, withRetry } from "../../../engine/seam.js";
import { notAThread } from "./refusals.js";
import { Thread } from "./thread.js";

const mostThreads = 256;

/**
 * Keeps recent threads, so that a turn reads only the records since the last. The engine's cache shares its logs. These
 * are lent to one caller at a time, since a takeover puts its records into the log before they are stored.
 */
export class ThreadCache {
  private readonly idle = new RecentMap<string, Thread>(mostThreads);

  constructor(private readonly env: Environment) {}

  /** An up-to-date thread, whose log is empty if it has no run yet. */
  async take(id: string): Promise<Thread> {
    const { env } = this;
    const known = this.idle.get(id);
    if (known) {
      this.idle.delete(id);
      try {
        await withRetry(env, () => known.log.catchUp(env.store));
        return known;
      } catch (error) {
        // The store may have gone back, and then what it holds now is the thread.
        if (!hasCode(error, "rolled-back", "invalid-state", "unknown-run")) throw error;
      }
    }
    const log = await withRetry(env, () => RunLog.find(env.store, id));
    if (log && !log.state.start?.meta?.guard) throw notAThread(id, log.head.workflow);
    return new Thread(log ?? new RunLog(id));
  }

  giveBack(thread: Thread): void {
    if (thread.state.length > 0) this.idle.set(thread.id, thread);
  }
}
