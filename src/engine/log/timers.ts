// A run's timers in order of time, so that finding the next costs the same however many there are.
import { dueAt } from "../../core/polls.js";
import type { LogRecord } from "../../core/records.js";
import type { Op, RunState } from "../../core/state.js";

const timeOf = {
  /** When `advance` has something to record. */
  due: dueAt,
  sleep: (op: Op) => (op.kind === "sleep" ? op.deadline : undefined),
  askDeadline: (op: Op) => (op.kind === "ask" ? op.deadline : undefined),
  retry: (op: Op) => op.retryAt,
} satisfies Record<string, (op: Op) => number | undefined>;

export type TimerKind = keyof typeof timeOf;

interface Timer {
  readonly op: string;
  readonly time: number;
}

/** Timers that have ended are dropped when they come to the front. */
class TimerQueue {
  private readonly timers: Timer[] = [];
  private front = 0;

  constructor(private readonly timeOf: (op: Op) => number | undefined) {}

  add(op: Op): void {
    const time = this.timeOf(op);
    if (time === undefined) return;
    let [low, high] = [this.front, this.timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.timers[middle] as Timer).time <= time) low = middle + 1;
      else high = middle;
    }
    this.timers.splice(low, 0, { op: op.id, time });
  }

  *inOrder(state: RunState): Generator<Op> {
    for (let index = this.front; index < this.timers.length; index++) {
      const { op: id, time } = this.timers[index] as Timer;
      const op = state.timed.has(id) ? state.ops.get(id) : undefined;
      if (op && this.timeOf(op) === time) yield op;
      else if (index === this.front) this.front++;
    }
  }
}

export class Timers {
  private readonly queues = new Map<TimerKind, { queue: TimerQueue; read: number }>();

  constructor(private readonly log: { readonly records: readonly LogRecord[]; readonly state: RunState }) {}

  /** The open operations that have a timer of this kind, the earliest first. */
  inOrder(kind: TimerKind): Iterable<Op> {
    const { records, state } = this.log;
    const index = this.queues.get(kind) ?? { queue: new TimerQueue(timeOf[kind]), read: 0 };
    this.queues.set(kind, index);
    for (; index.read < records.length; index.read++) {
      const { op } = records[index.read] as { op?: string };
      if (op !== undefined && state.timed.has(op)) index.queue.add(state.ops.get(op) as Op);
    }
    return index.queue.inOrder(state);
  }

  /** Infinity if there is none. */
  next(kind: TimerKind): number {
    for (const op of this.inOrder(kind)) return timeOf[kind](op) as number;
    return Infinity;
  }
}
