// What it takes to carry out operations on a run that one owns. Workers and guards both build on this.
import type { Decision } from "../../core/commands.js";
import type { Reason } from "../../core/errors.js";
import type { Environment } from "../environment.js";
import type { Journal, JournalRequest } from "../log/journal.js";
import type { Lease } from "./lease.js";

export abstract class RunOwner {
  /** The first thing that blocked the run. */
  blocked?: Reason;

  constructor(
    readonly env: Environment,
    readonly journal: Journal,
    protected readonly lease: Lease,
  ) {}

  submit(request: JournalRequest): Promise<Decision> {
    // The run has stopped before the caller goes on.
    return this.journal.submit(request, this.handleRefusal);
  }

  readonly handleRefusal = ({ refused, reason }: Decision): void => {
    if (refused === "blocked") this.block(reason as Reason);
    else if (refused === "limit-exceeded") this.onFull();
  };

  block(reason: Reason): void {
    this.blocked ??= reason;
    this.onBlocked(reason);
  }

  holdsRun(): boolean | Promise<boolean> {
    return this.lease.covers(this.journal);
  }

  protected abstract onBlocked(reason: Reason): void;
  /** The log has reached a limit. */
  protected abstract onFull(): void;
}
