// How a run's owner writes to it: one write at a time, each fenced by the position and the epoch that it saw.
import { type Command, type CommandOf, type Decision, type OwnerRequest, refuse } from "../../core/commands.js";
import { hasCode } from "../../core/errors.js";
import type { ParkedRow as ReleasedRow } from "../../core/lifecycle.js";
import type { RunState } from "../../core/state.js";
import type { Sql } from "../../store/store.js";
import type { Environment } from "../environment.js";
import { pause } from "../host.js";
import { Proposal } from "./proposal.js";
import type { RunLog } from "./run-log.js";

/** An owner sends some of a client's commands too, for what it finds out itself. */
export type JournalRequest = OwnerRequest | CommandOf<"note" | "resolve" | "return" | "revoke">;

export type JointRequest = CommandOf<"note" | "answer"> | Extract<OwnerRequest, { type: "ask" | "expire" }>;

type AnyRequest = JournalRequest | CommandOf<"answer" | "signal">;

/** The row that a run is left with. `tags` last until the next write that sets them. An `owner` gets the run at once. */
export type ParkedRow = ReleasedRow & { readonly tags?: readonly string[]; readonly owner?: string };

type Task =
  | { readonly command: Command; resolve(decision: Decision): void }
  | { readonly command?: undefined; alone(): Promise<void> };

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

  /** Resolves once the decision is durable, however long the store is away. It never rejects. */
  submit(request: JournalRequest): Promise<Decision> {
    return new Promise((resolve) => this.enqueue({ command: this.fenced(request), resolve }));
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
        if (refusal || (await this.write(proposal, rest))) return refusal ?? { records: proposal.records };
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

  /** Writes the row and the tags as they are for a run at work. */
  restate(): Promise<void> {
    return this.alone(undefined, async () => {
      while (!this.over && !(await this.write(this.propose())));
    });
  }

  /** Gives the run up, unless its log is no longer `length` long. Resolves to whether it is out of our hands. */
  release(length: number, rest: ParkedRow): Promise<boolean> {
    return this.alone(true, async () => {
      if (this.state.length === length) await this.write(this.propose(), rest);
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
    if (!this.working) void this.work();
  }

  private async work(): Promise<void> {
    this.working = true;
    // Commands that are made in one go share the first write too.
    await undefined;
    for (let first = this.tasks[0]; first; first = this.tasks[0]) {
      try {
        if (first.command) await this.writeBatch();
        else await (this.tasks.shift() as typeof first).alone();
      } catch (error) {
        this.broken = error;
        this.onNews();
      }
    }
    this.working = false;
  }

  private async writeBatch(): Promise<void> {
    const proposal = this.propose();
    for (const { command } of this.tasks) {
      if (!command || proposal.isFull) break;
      if (this.over) proposal.decisions.push(refuse("stale-epoch"));
      else proposal.add(command);
    }
    // If a client wrote first, the same commands are decided again. No work is redone.
    if (proposal.records.length > 0 && !(await this.write(proposal))) return;
    const { decisions } = proposal;
    for (const [index, task] of this.tasks.splice(0, decisions.length).entries())
      if (task.command) task.resolve(decisions[index] as Decision);
  }

  private propose(): Proposal {
    return new Proposal(this.log, this.log.moment(this.env.store));
  }

  /** False if the run moved first; the log is then up to date. */
  private async write(proposal: Proposal, parked?: ParkedRow): Promise<boolean> {
    const { store, host } = this.env;
    const write = proposal.asOwner(parked);
    const sentAt = host.elapsed();
    let tries = 0;
    const landed = await this.retryUntilStored(() => {
      tries++;
      return store.append(write);
    });
    if (!landed) {
      await this.catchUp();
      // After a lost reply, the write that came first may be this very one.
      return tries > 1 && proposal.isInLog();
    }
    proposal.landed();
    this.confirmedAt = sentAt;
    if (write.notify) this.notified++;
    // One of the hints was the echo of this write.
    if (write.notify && this.hints > 0) this.hints--;
    return true;
  }

  private async catchUp(): Promise<void> {
    const sentAt = this.env.host.elapsed();
    await this.retryUntilStored(() => this.log.catchUp(this.env.store));
    if (!this.abandoned) this.confirmedAt = sentAt;
  }

  /** A result in memory outlasts a full disk or a restart of the database. Undefined once abandoned. */
  private async retryUntilStored<Result>(call: () => Promise<Result>): Promise<Result | undefined> {
    for (let delay = 10; !this.abandoned; delay = Math.min(delay * 2, 1000)) {
      try {
        return await call();
      } catch (error) {
        if (!hasCode(error, "store-full", "store-unavailable")) throw error;
        if (delay === 10) this.env.report(error);
        await pause(this.env.host, delay);
      }
    }
    return undefined;
  }
}
