// An engine's folded logs. A long log is read and checked whole once, and after that only its tail is read.
import { hasCode } from "../../core/errors.js";
import type { Store } from "../../store/store.js";
import { RunLog } from "./run-log.js";

export interface LogCacheOptions {
  /** A log with fewer records is read whole each time, which is as quick and takes no room. */
  readonly shortest?: number;
  /** Lets a simulation evict at random. */
  evicts?(): boolean;
}

const mostLogs = 256;
const mostBytes = 64 * 1024 * 1024;
/** What a record and its operation take in memory, besides the value. */
const bytesPerRecord = 400;
/** Further readers of a log wait to share it. With two, one slow read holds up no one else. */
const loadsAtOnce = 2;

export class LogCache {
  /** Least recently used first. */
  private readonly recent = new Map<string, { log: RunLog; bytes: number }>();
  private readonly inUse = new Map<string, { log?: RunLog; users: number }>();
  private readonly loading = new Map<string, Set<Promise<unknown>>>();
  private bytes = 0;

  constructor(
    private readonly store: Store,
    private readonly options: LogCacheOptions = {},
  ) {}

  /** The run's log as of this call. Others may share it, so it can move on at any await. */
  async load(id: string): Promise<RunLog> {
    if (this.options.evicts?.()) this.forget(id);
    const earlier = this.loading.get(id);
    if (earlier && earlier.size >= loadsAtOnce) await Promise.race(earlier).catch(() => {});
    const known = this.inUse.get(id)?.log ?? this.recent.get(id)?.log;
    if (known && this.isWorthKeeping(known)) {
      try {
        await known.refresh(this.store);
        return this.keep(known);
      } catch (error) {
        if (hasCode(error, "store-unavailable")) throw error;
        // The tail does not fit what is here. Only the whole log can show whether it is damaged or was restored.
        this.forget(id);
        this.inUse.delete(id);
      }
    }
    const loading = RunLog.load(this.store, id);
    const underWay = this.loading.get(id) ?? new Set();
    this.loading.set(id, underWay.add(loading));
    try {
      return this.keep(await loading);
    } finally {
      underWay.delete(loading);
      if (underWay.size === 0) this.loading.delete(id);
    }
  }

  /** Shares a log that its owner or a reader keeps in memory anyway, until the function that this gives is called. */
  share(log: RunLog): () => void {
    const shared = this.inUse.get(log.id);
    const use: NonNullable<typeof shared> = shared?.log === log ? shared : { log, users: 0 };
    use.users++;
    this.inUse.set(log.id, use);
    return () => {
      if (--use.users > 0 || this.inUse.get(log.id) !== use) return;
      this.inUse.delete(log.id);
      // The map's discarded tables would keep the log until a full collection.
      use.log = undefined;
      this.keep(log);
    };
  }

  isWorthKeeping({ state }: RunLog): boolean {
    return state.length >= (this.options.shortest ?? 32) || state.characters >= 256 * 1024;
  }

  private keep(log: RunLog): RunLog {
    if (!this.isWorthKeeping(log)) return log;
    this.forget(log.id);
    const bytes = log.state.characters + log.state.length * bytesPerRecord;
    // One log may be past the bound by itself. It stays until another comes, or its every use would be a full read.
    for (const id of this.recent.keys()) {
      if (this.recent.size < mostLogs && this.bytes + bytes <= mostBytes) break;
      this.forget(id);
    }
    this.recent.set(log.id, { log, bytes });
    this.bytes += bytes;
    return log;
  }

  private forget(id: string): void {
    this.bytes -= this.recent.get(id)?.bytes ?? 0;
    this.recent.delete(id);
  }
}
