import { OncewardError } from "../../core/errors.js";
import { Bell } from "../bell.js";
import type { Environment } from "../environment.js";
import { pollMs } from "../worker/worker.js";

export interface Follower {
  /** Adds a run to those that end a wait. Call it before reading that run, so that no change is missed. */
  follow(id: string): void;
  /** Resolves when a followed run may have changed. */
  changed(): Promise<void>;
  stop(): void;
}

export function engineClosed(): OncewardError {
  return new OncewardError("engine-closed", "This engine is closed. Open another to go on: the runs are in the store.");
}

/** Lets callers wait for runs to change, on the store's hints with polling behind them. */
export class Changes {
  private readonly bells = new Map<string, Set<Bell>>();
  private unwatch?: () => void;
  private closed = false;

  constructor(private readonly env: Environment) {}

  follower(signal?: AbortSignal): Follower {
    this.unwatch ??= this.env.store.watch((id) => this.ring(id));
    const bell = new Bell(this.env.host);
    const ids = new Set<string>();
    signal?.addEventListener("abort", bell.ring);
    return {
      follow: (id) => {
        ids.add(id);
        this.bells.set(id, (this.bells.get(id) ?? new Set()).add(bell));
      },
      changed: async () => {
        if (!this.closed && !signal?.aborted) await bell.wait(pollMs);
        signal?.throwIfAborted();
        if (this.closed) throw engineClosed();
      },
      stop: () => {
        signal?.removeEventListener("abort", bell.ring);
        for (const id of ids) {
          const bells = this.bells.get(id);
          if (bells?.delete(bell) && bells.size === 0) this.bells.delete(id);
        }
      },
    };
  }

  close(): void {
    this.closed = true;
    this.unwatch?.();
    this.ring(undefined);
  }

  private ring(id: string | undefined): void {
    for (const bells of id === undefined ? this.bells.values() : [this.bells.get(id) ?? []]) {
      for (const bell of bells) bell.ring();
    }
  }
}
