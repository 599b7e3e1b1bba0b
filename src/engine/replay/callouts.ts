// Users' code that a run waits for outside any operation. It has no timeout, so the run's view names it.
import type { Host } from "../host.js";
import type { Callee } from "../ownership/roster.js";

export interface Callout {
  readonly to: Callee;
  /** By the host's clock. */
  readonly at: number;
}

export class Callouts {
  private readonly open = new Set<Callout>();

  constructor(private readonly host: Host) {}

  get oldest(): Callout | undefined {
    return this.open.values().next().value;
  }

  /** Gives the function that ends it. */
  begin(to: Callee): () => void {
    const callout = { to, at: this.host.elapsed() };
    this.open.add(callout);
    return () => void this.open.delete(callout);
  }

  during<Result>(to: Callee, work: Promise<Result>): Promise<Result> {
    const end = this.begin(to);
    work.then(end, end);
    return work;
  }
}
