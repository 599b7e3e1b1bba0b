// A worker's way into its queues. Runs that come to one line together are decided on together.
import type { Environment } from "../environment.js";
import { pause } from "../host.js";
import type { Journal } from "../log/journal.js";
import { triedPrefix } from "../log/rows.js";
import { validate } from "../values/schemas.js";
import type { Workflow } from "../workflow/workflow.js";
import { lineAmong, lineName } from "./ledger.js";
import { checkPriority, type Queue } from "./options.js";
import { type Arrival, QueueState } from "./queue-state.js";

interface Request {
  /** With none, the request is only to call the next runs. */
  readonly arrival?: Arrival;
  resolve(entered: boolean): void;
  reject(error: unknown): void;
}

/** A call may fail. A run that was called may turn out to be damaged, or its worker to be gone. */
const callAgainAfterMs = 2000;

export class Queues {
  private readonly requests = new Map<string, Request[]>();
  private readonly stopCallingAgain = new Map<string, () => void>();
  private loads = Promise.resolve();
  private closed = false;

  constructor(
    private readonly env: Environment,
    private readonly workflows: ReadonlyMap<string, Workflow>,
  ) {}

  /** Logs load side by side. Their runs must still come to the line in the order in which they were claimed. */
  inOrder<Loaded>(loading: Promise<Loaded>): Promise<Loaded> {
    this.loads = Promise.allSettled([this.loads, loading]).then(() => {});
    return this.loads.then(() => loading);
  }

  /** Does the work once the run has a place. Otherwise the run is parked in its line. */
  async through(workflow: Workflow, journal: Journal, work: () => Promise<void>): Promise<void> {
    const queue = workflow.queue as Queue;
    const { key, priority } = await this.classify(workflow, journal);
    const line = new QueueState(this.env, queue, lineName(queue.name, key), this.workflows);
    // A run that has ended only has loose ends to tie. It may have been at the front, so the next is still called.
    if (!journal.state.end && !(await this.request(line, { journal, priority }))) return;
    try {
      await work();
    } finally {
      await this.request(line);
    }
  }

  close(): void {
    this.closed = true;
    for (const stop of this.stopCallingAgain.values()) stop();
  }

  private async classify({ queue, input: schema }: Workflow, journal: Journal) {
    const found = { key: "", priority: 0 };
    if (!queue?.key && !queue?.priority) return found;
    try {
      const stored = this.env.codec.decode(journal.state.start?.value as string);
      const input = (await validate(schema, stored, { what: "The input", code: "invalid-input" })) as never;
      if (queue.key) found.key = String(queue.key(input));
      if (queue.priority) found.priority = checkPriority(queue.priority(input));
    } catch (error) {
      // Such runs share one key, so they are still limited. A bad input fails its run when its turn comes.
      this.env.report(error);
    }
    return found;
  }

  private request(line: QueueState, arrival?: Arrival): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const request = { arrival, resolve, reject };
      const pending = this.requests.get(line.name);
      if (pending) pending.push(request);
      else void this.serve(line, [request]);
    });
  }

  private async serve(line: QueueState, pending: Request[]): Promise<void> {
    this.requests.set(line.name, pending);
    while (pending.length > 0) {
      // The others of one claim come within this turn of the event loop.
      if (pending.some(({ arrival }) => arrival)) await pause(this.env.host, 0);
      const batch = pending.splice(0);
      await this.letIn(line, batch).catch((error) => {
        for (const { arrival, reject } of batch) if (arrival) reject(error);
      });
      await this.callNext(line);
      for (const { resolve } of batch) resolve(false);
    }
    this.requests.delete(line.name);
  }

  private async letIn(line: QueueState, batch: readonly Request[]): Promise<void> {
    const arrivals = batch.flatMap(({ arrival }) => arrival ?? []);
    if (arrivals.length === 0) return;
    const ids = arrivals.map(({ journal }) => journal.log.id);
    const [admitted, tags] = await Promise.all([line.admit(arrivals), this.env.store.tags(ids)]);
    const tagsOf = new Map(arrivals.map((arrival, index) => [arrival, tags[index] ?? []]));
    // Without these, workers that a run does not fit would hand it round for ever.
    const kept = (arrival: Arrival) => tagsOf.get(arrival)?.filter((tag) => tag.startsWith(triedPrefix)) ?? [];
    const requests = new Map(batch.map((request) => [request.arrival, request]));
    // One that has waited gives up its tag.
    const entering = Array.from(admitted, (one) => lineAmong(tagsOf.get(one) ?? []) && one.journal.restate(kept(one)));
    const parking = arrivals.filter((arrival) => !admitted.has(arrival));
    // This worker's code has not tried those that it parks.
    const parked = Promise.all(
      parking.map((arrival) =>
        line.park(
          arrival,
          kept(arrival).filter((tag) => tag !== triedPrefix + arrival.journal.log.head.owner),
        ),
      ),
    );
    await Promise.all(entering);
    for (const arrival of admitted) requests.get(arrival)?.resolve(true);
    for (const [index, isParked] of (await parked).entries())
      if (!isParked) requests.get(parking[index])?.resolve(true);
  }

  private async callNext(line: QueueState): Promise<void> {
    const { host, store } = this.env;
    const soonAgain = (error: unknown) => {
      this.env.report(error);
      return store.now();
    };
    const calledFor = this.closed ? undefined : await line.callNext().catch(soonAgain);
    this.stopCallingAgain.get(line.name)?.();
    this.stopCallingAgain.delete(line.name);
    if (calledFor === undefined || this.closed) return;
    const delay = Math.max(calledFor - store.now(), 0) + callAgainAfterMs;
    this.stopCallingAgain.set(
      line.name,
      host.after(delay, () => void this.request(line)),
    );
  }
}
