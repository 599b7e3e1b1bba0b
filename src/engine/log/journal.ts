// How a run's owner writes to it: one write at a time, each fenced by the position and the epoch that it saw.
import { type Command, type CommandOf, type Decision, type OwnerRequest, refuse } from "../../core/commands.js";
import { hasCode } from "../../core/errors.js";
import type { ParkedRow as ReleasedRow } from "../../core/lifecycle.js";
import type { RunState } from "../../core/state.js";
import type { Sql, Write } from "../../store/store.js";
import type { Environment } from "../environment.js";
import { pause } from "../host.js";
import { Proposal } from "./proposal.js";
import type { RunLog } from "./run-log.js";
import { retryThroughOutage } from "./submit.js";

/** An owner sends some of a client's commands too, for what it finds out itself. */
export type JournalRequest = OwnerRequest | CommandOf<"note" | "resolve" | "return" | "revoke">;

export type JointRequest = CommandOf<"note" | "answer"> | Extract<OwnerRequest, { type: "ask" | "expire" }>;

type AnyRequest = JournalRequest | CommandOf<"answer" | "signal">;

/** The row that a run is left with. `tags` last until the next write that sets them. An `owner` gets the run at once. */
export type ParkedRow = ReleasedRow & { readonly tags?: readonly string[]; readonly owner?: string };

type Task =
  | { readonly command: Command; first?(decision: Decision): void; resolve(decision: Decision): void }
  | { readonly command?: undefined; alone(): Promise<void> };

const resolved = Promise.resolve();

export class Journal {
  readonly epoch: number;
  readonly round: number;
  /** When the store last showed that the run is ours, by the host's clock. */
  confirmedAt: number;
  /** Set if the log turned out to be damaged. Nothing is written after that. */
  broken?: unknown;
  /** Its writes that watchers were told of. */
  notified = 0;
  /** After a rollback of the store, another worker can be given this very epoch. */
  private readonly owner: string | null;
  private tasks: Task[] = [];
  private working = false;
  private abandoned = false;
  private hints = 0;

  /** `onNews` is called when others' records were taken in, or the run was lost. */
  constructor(
    private readonly env: Environment,
    readonly log: RunLog,
    confirmedAt: number,
    private readonly onNews: () => void,
  ) {
    this.epoch = log.head.epoch;
    this.owner = log.head.owner;
    this.round = log.state.round;
    this.confirmedAt = confirmedAt;
    log.onNews = onNews;
  }

  get state(): RunState {
    return this.log.state;
  }

  /** Whether the run is no longer this owner's to write to. */
  get over(): boolean {
    const { epoch, owner } = this.log.head;
    return this.abandoned || this.broken !== undefined || epoch !== this.epoch || owner !== this.owner;
  }

  /** Resolves once the decision is durable, however long the store is away. It never rejects. `first` hears before that. */
  submit(request: JournalRequest, first?: (decision: Decision) => void): Promise<Decision> {
    return new Promise((resolve) => this.enqueue({ command: this.fenced(request), first, resolve }));
  }

  /**
   * Writes several requests, and perhaps gives the run up, all or nothing. `plan` is called again if a client writes
   * first.
   */
  together(plan: (state: RunState) => { requests: readonly AnyRequest[]; rest?: ParkedRow }): Promise<Decision> {
    return this.alone(refuse("stale-epoch"), async () => {
      while (!this.over) {
        const { requests, rest } = plan(this.state);
        const proposal = this.propose();
        for (const request of requests) proposal.add(this.fenced(request));
        const refusal = proposal.decisions.find(({ refused }) => refused);
        if (refusal || (await this.write(proposal, proposal.asOwner(rest))))
          return refusal ?? { records: proposal.records };
      }
      return refuse("stale-epoch");
    });
  }

  /** Takes in what clients have written. */
  refresh(): Promise<unknown> {
    return this.alone(undefined, () => this.catchUp());
  }

  /** Refreshes soon. Many hints share one read. */
  hear(): void {
    if (this.hints++ > 0) return;
    void this.alone(undefined, async () => {
      if (this.hints === 0) return;
      this.hints = 0;
      await this.catchUp();
    });
  }

  /** Writes the row and the tags as they are for a run at work, and these tags too. */
  restate(tags: readonly string[]): Promise<void> {
    return this.alone(undefined, async () => {
      for (let landed = false; !landed && !this.over; ) {
        const proposal = this.propose();
        landed = await this.write(proposal, proposal.asRestated(tags));
      }
    });
  }

  /** Gives the run up, unless its log is no longer `length` long. Resolves to whether it is out of our hands. */
  release(length: number, rest: ParkedRow): Promise<boolean> {
    return this.alone(true, async () => {
      const proposal = this.propose();
      if (this.state.length === length) await this.write(proposal, proposal.asOwner(rest));
      return this.over;
    });
  }

  /**
   * Commits the user's SQL together with the record that `work` asks for. A failure of the store comes back as
   * undefined: the state then shows whether it landed, and a late commit cannot land beside a second one.
   */
  transact(work: (sql: Sql) => Promise<OwnerRequest>): Promise<Decision | { thrown: unknown } | undefined> {
    const { store } = this.env;
    return this.alone<Decision | { thrown: unknown } | undefined>(refuse("stale-epoch"), async () => {
      let refusal: Decision | undefined;
      try {
        const proposal = await store.transaction(async (transaction) => {
          const command = this.fenced(await work({ query: (text, parameters) => transaction.query(text, parameters) }));
          await this.log.catchUp(transaction);
          const proposal = this.propose();
          const decision = this.abandoned ? refuse("stale-epoch") : proposal.add(command);
          if (decision.records && (await transaction.append(proposal.asOwner()))) return proposal;
          refusal = decision.refused ? decision : refuse("stale-epoch");
          throw new Error("rolled back");
        });
        proposal.landed();
        return { records: proposal.records };
      } catch (thrown) {
        if (refusal || !hasCode(thrown, "store-full", "store-unavailable")) return refusal ?? { thrown };
        this.env.report(thrown);
        await pause(this.env.host, 100);
        await this.catchUp();
        return undefined;
      }
    });
  }

  /** Stops waiting for a store that is away. The lease then passes the run on. */
  abandon(): void {
    this.abandoned = true;
    this.onNews();
  }

  private fenced(request: AnyRequest): Command {
    const { type } = request;
    if (type === "resolve" || type === "return" || type === "revoke" || type === "answer" || type === "signal")
      return request;
    return Object.assign(request, { fence: { epoch: this.epoch, round: this.round } });
  }

  private alone<Result>(ifOver: Result, work: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve) =>
      this.enqueue({
        alone: async () => {
          let result = ifOver;
          try {
            if (!this.over) result = await work();
          } finally {
            resolve(result);
          }
        },
      }),
    );
  }

  private enqueue(task: Task): void {
    this.tasks.push(task);
    if (this.working) return;
    this.working = true;
    // Commands that are made in one go share the first write too.
    void resolved.then(this.workOn);
  }

  /** Callbacks in place of awaits, since each step comes this way and each promise costs it a microsecond. */
  private readonly workOn = (): void => {
    const [first] = this.tasks;
    this.working = first !== undefined;
    try {
      if (first?.command) this.writeBatch();
      else if (first) (this.tasks.shift() as typeof first).alone().then(this.workOn, this.breakDown);
    } catch (error) {
      this.breakDown(error);
    }
  };

  private readonly breakDown = (error: unknown): void => {
    this.broken = error;
    this.onNews();
    void resolved.then(this.workOn);
  };

  private writeBatch(): void {
    const proposal = this.propose();
    for (const { command } of this.tasks) {
      if (!command || proposal.isFull) break;
      if (this.over) proposal.decisions.push(refuse("stale-epoch"));
      else proposal.add(command);
    }
    const afterWrite = (landed: boolean) => {
      // If a client wrote first, the same commands are decided again. No work is redone.
      for (const decision of landed ? proposal.decisions : []) {
        const task = this.tasks.shift() as Extract<Task, { command: Command }>;
        task.first?.(decision);
        task.resolve(decision);
      }
      this.workOn();
    };
    if (proposal.records.length === 0) afterWrite(true);
    else this.send(proposal, proposal.asOwner(), afterWrite, this.breakDown);
  }

  private propose(): Proposal {
    return new Proposal(this.log, this.log.moment(this.env.store));
  }

  /** False if the run moved first; the log is then up to date. */
  private write(proposal: Proposal, write: Write): Promise<boolean> {
    return new Promise((resolve, reject) => this.send(proposal, write, resolve, reject));
  }

  private send(proposal: Proposal, write: Write, done: (landed: boolean) => void, fail: (error: unknown) => void) {
    const { store, host } = this.env;
    const sentAt = host.elapsed();
    const onReply = (landed: boolean | undefined, replyWasLost = false): void => {
      // After a lost reply, the write that came first may be this very one.
      if (!landed)
        return void this.catchUp()
          .then(() => done(replyWasLost && proposal.isInLog()))
          .catch(fail);
      try {
        proposal.landed();
        this.confirmedAt = sentAt;
        if (write.notify) this.notified++;
        // One of the hints was the echo of this write.
        if (write.notify && this.hints > 0) this.hints--;
        done(true);
      } catch (error) {
        fail(error);
      }
    };
    const append = () => store.append(write);
    const onFailure = (error: unknown) =>
      this.retryUntilStored(append, error).then((landed) => onReply(landed, true), fail);
    try {
      void append().then(onReply, onFailure);
    } catch (error) {
      void onFailure(error);
    }
  }

  private async catchUp(): Promise<void> {
    if (this.abandoned) return;
    const sentAt = this.env.host.elapsed();
    const read = () => this.log.catchUp(this.env.store);
    await read().catch((error) => this.retryUntilStored(read, error));
    if (!this.abandoned) this.confirmedAt = sentAt;
  }

  private retryUntilStored<Result>(call: () => Promise<Result>, error: unknown): Promise<Result | undefined> {
    return retryThroughOutage(this.env, call, error, () => this.abandoned);
  }
}
