// The line of runs for one key of a queue: who gets a place, who waits, and who is called next.
import type { Head } from "../../store/store.js";
import type { Environment } from "../environment.js";
import type { Journal } from "../log/journal.js";
import { readHead } from "../log/run-log.js";
import { changeRow } from "../log/submit.js";
import { type RosterEntry, readRoster, workersWith } from "../ownership/roster.js";
import { frontOf, type Ledger, readLedger, type Waiting, waitingTag } from "./ledger.js";
import type { Queue } from "./options.js";

/** A run that this worker has claimed, and that needs a place. */
export interface Arrival {
  readonly journal: Journal;
  readonly priority: number;
}

/** A waiting run looks again by itself after as long as it has waited, in case a crash lost its call. */
const lookAgain = { least: 5000, most: 10 * 60_000 };
const mostCalledAtOnce = 256;

export class QueueState {
  constructor(
    private readonly env: Environment,
    private readonly queue: Queue,
    readonly name: string,
    private readonly ownWorkflows: { has(name: string): boolean },
  ) {}

  /** Gives the free places to those that are first, and returns the arrivals among them. */
  async admit(arrivals: readonly Arrival[]): Promise<Set<Arrival>> {
    const { store } = this.env;
    for (;;) {
      const { ledger, version, places, starts } = await this.read();
      const waiting = await this.front(ledger, Math.min(places, starts));
      const admitted = this.choose(arrivals, waiting, places, starts);
      const priorities = new Set([...ledger.priorities, ...arrivals.map(({ priority }) => priority)]);
      if (admitted.size === 0 && priorities.size === ledger.priorities.length) return admitted;
      for (const { journal } of admitted) {
        if (this.queue.concurrency < Infinity) ledger.holders.push([journal.log.id, journal.epoch]);
        if (this.queue.rate && isStarting(journal)) ledger.starts.push(store.now());
      }
      const next: Ledger = { ...ledger, queue: this.queue.name, priorities: [...priorities].sort((a, b) => b - a) };
      if (await store.swap(this.name, version, JSON.stringify(next))) return admitted;
    }
  }

  /** Gives the run up, to wait in the line. False if it has ended meanwhile, and so needs no place. */
  async park({ journal, priority }: Arrival, keptTags: readonly string[]): Promise<boolean> {
    const now = this.env.store.now();
    const due = now + Math.min(Math.max(now - journal.log.head.createdAt, lookAgain.least), lookAgain.most);
    const row = { status: "running", due, tags: [waitingTag(this.name, priority), ...keptTags] } as const;
    while (!journal.state.end) if (await journal.release(journal.state.length, row)) return true;
    return false;
  }

  /** Makes the runs at the front due for when there is room for them. Returns that time, if there are any. */
  async callNext(): Promise<number | undefined> {
    const { ledger, places, starts } = await this.read();
    const { limit = 0, per = 0 } = this.queue.rate ?? {};
    const due = starts > 0 ? this.env.store.now() : (ledger.starts.at(-limit) ?? 0) + per;
    const front = await this.front(ledger, Math.min(places, Math.max(starts, 1)));
    await Promise.all(front.map(({ head }) => (head.due ?? Infinity) > due && changeRow(this.env, head, { due })));
    return front.length > 0 ? due : undefined;
  }

  private choose(arrivals: readonly Arrival[], waiting: readonly Waiting[], places: number, starts: number) {
    const arrived = new Set(arrivals.map(({ journal }) => journal.log.id));
    const line: (Waiting & { arrival?: Arrival })[] = [
      ...waiting.filter(({ head }) => !arrived.has(head.id)),
      ...arrivals.map((arrival) => ({ head: arrival.journal.log.head, priority: arrival.priority, arrival })),
    ];
    // A run that was only just made here has no serial yet.
    const age = ({ head }: Waiting) => head.serial || Number.MAX_SAFE_INTEGER;
    line.sort((a, b) => b.priority - a.priority || age(a) - age(b));
    const admitted = new Set<Arrival>();
    for (const { arrival } of line) {
      const starting = !arrival || isStarting(arrival.journal);
      if (places <= 0 || (starting && starts <= 0)) continue;
      places--;
      if (starting) starts--;
      if (arrival) admitted.add(arrival);
    }
    return admitted;
  }

  /** Workflows can share a queue. Runs of one that no worker has keep their places and hold up no others. */
  private front(ledger: Ledger, count: number): Promise<Waiting[]> {
    const { store } = this.env;
    let roster: Promise<RosterEntry[]> | undefined;
    const hasWorker = async ({ workflow }: Head) => {
      roster ??= readRoster(store);
      return workersWith(await roster, workflow, store.now()).length > 0;
    };
    const canGo = (head: Head) => this.ownWorkflows.has(head.workflow) || hasWorker(head);
    return frontOf(store, this.name, ledger, Math.min(count, mostCalledAtOnce), canGo);
  }

  private async read() {
    const { store } = this.env;
    const { concurrency, rate } = this.queue;
    const { ledger, version } = await readLedger(store, this.name);
    const heads = await Promise.all(ledger.holders.map(([run]) => readHead(store, run)));
    ledger.holders = ledger.holders.filter(([, epoch], index) => heads[index]?.epoch === epoch);
    const now = store.now();
    ledger.starts = ledger.starts.filter((time) => rate && time + rate.per > now);
    const starts = (rate?.limit ?? Infinity) - ledger.starts.length;
    return { ledger, version, places: concurrency - ledger.holders.length, starts };
  }
}

function isStarting(journal: Journal): boolean {
  return journal.state.ops.size === 0;
}
