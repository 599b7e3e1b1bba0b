// What one engine has seen of each log: its length and last checksum. A log only grows, so a reply that disagrees is
// evidence that the store went back.
import type { Snapshot } from "../../store/store.js";
import { checksum } from "../hash.js";

export interface Sighting {
  readonly length: number;
  readonly sum: string;
  /** Its turn among the replies. A request that was sent before that turn may rightly find a shorter log. */
  readonly turn: number;
  /** By the host's clock. */
  readonly at: number;
}

export interface Remembered {
  readonly id: string;
  seen: Sighting;
  createdAt: number | undefined;
  /** The version of the notices that the run is known to satisfy. */
  checked: number;
  /** It went back, so someone may still hold its longer log. */
  wentBack: boolean;
}

/** The latest runs are kept: at least this many, and at most twice as many. */
const runsPerGeneration = 10_000;
const checksumLength = checksum("").length;

export class Memory {
  /** Counts the replies that were noted. */
  turn = 0;
  private young = new Map<string, Remembered>();
  private old = new Map<string, Remembered>();

  constructor(private readonly elapsed: () => number) {}

  get(id: string): Remembered | undefined {
    return this.young.get(id) ?? this.old.get(id);
  }

  all(): Remembered[] {
    return [...new Map([...this.old, ...this.young]).values()];
  }

  forget(id: string): void {
    this.young.delete(id);
    this.old.delete(id);
  }

  note(id: string, length: number, sum: string, createdAt?: number): Remembered {
    const seen = { length, sum, turn: ++this.turn, at: this.elapsed() };
    let run = this.young.get(id);
    if (!run) {
      run = this.old.get(id) ?? { id, seen, createdAt, checked: 0, wentBack: false };
      if (this.young.size >= runsPerGeneration) [this.old, this.young] = [this.young, new Map()];
      this.young.set(id, run);
    }
    run.seen = seen;
    run.createdAt ??= createdAt;
    return run;
  }

  /** The store has shown again what was seen of this run. */
  confirm(run: Remembered): void {
    run.seen = { ...run.seen, turn: ++this.turn };
  }

  /** Notes a reply that reaches the log's end, and is known to go on from what was seen before. */
  noteRead(snapshot: Snapshot): void {
    const { head, entries } = snapshot;
    const last = entries.at(-1);
    // A damaged or unreadable head may be mended later, which is no rollback.
    if (last?.position !== head.length - 1 || last.sum !== head.sum || last.sum.length !== checksumLength) return;
    const seen = this.get(head.id)?.seen;
    if (!seen || (head.length > seen.length && agrees(snapshot, seen)))
      this.note(head.id, head.length, head.sum, head.createdAt);
  }
}

/** Whether the log has the record that was seen. Undefined if this part of the log does not tell. */
export function agrees({ head, entries }: Snapshot, { length, sum }: Sighting): boolean | undefined {
  if (head.length === length) return head.sum === sum;
  const first = entries[0];
  if (head.length < length || !first) return undefined;
  if (first.position === length) return checksum(sum + first.body) === first.sum;
  const entry = entries[length - 1 - first.position];
  return entry?.position === length - 1 ? entry.sum === sum : undefined;
}

/** For the reply to a request that was sent at this turn. */
export function contradicts(snapshot: Snapshot | undefined, seen: Sighting, sentAt: number): boolean {
  if (!snapshot || snapshot.head.length < seen.length) return seen.turn <= sentAt;
  return agrees(snapshot, seen) === false;
}
