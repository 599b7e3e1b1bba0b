import type { Act, Order } from "./history.js";

export interface Call extends Act {
  number: number;
  recovery: "hold" | "retry" | "lookup";
}

/** The outside world. It honours keys only for effects whose recovery relies on that: any other call counts. */
export class Provider {
  /** Calls that came again with a key that it honoured. */
  repeats = 0;
  lookups = 0;
  private readonly keys = new Set<string>();

  /** `callsArrived` resolves once every call that a worker had already decided on has come in. */
  constructor(
    private readonly orders: Order[],
    private readonly callsArrived: () => Promise<void>,
  ) {}

  act({ number, name, token, key, recovery }: Call): void {
    if (recovery === "retry" && this.keys.has(key)) {
      this.repeats++;
      return;
    }
    this.keys.add(key);
    this.orders[number].acts.push({ name, token, key });
  }

  /** The contract asks that "it did not happen" be final, so it waits for workers that are frozen or dying. */
  async lookUp(key: string): Promise<{ happened: boolean }> {
    this.lookups++;
    if (!this.keys.has(key)) await this.callsArrived();
    return { happened: this.keys.has(key) };
  }
}
