// What the storm writes down, all of it outside the product.

/** What one order does. It follows from the order's number alone. */
export interface Plan {
  number: number;
  ships: boolean;
  childAsks: boolean;
  sleeps: boolean;
  forks: boolean;
  /** Nobody resolves this order's doubts, so it may end in doubt. */
  neglected: boolean;
}

export const planOf = (number: number): Plan => ({
  number,
  ships: number % 4 === 0,
  childAsks: number % 8 === 0,
  sleeps: number % 7 === 0,
  forks: number % 5 === 0,
  neglected: number % 11 === 0,
});

/** The order's own run, its fork, and the child of each. */
export const runsOf = ({ ships, forks }: Plan) => (ships ? 2 : 1) * (forks ? 2 : 1);

/** One call that the provider carried out. `token` is the answer that it acted on, or "" before the ask. */
export interface Act {
  name: string;
  token: string;
  key: string;
}

export interface Answer {
  token: string;
  outcome: string;
  /** More than one if a call failed or its process died, after which the answer may have landed or not. */
  tries: number;
}

/** A run as a new process reads it after the storm. */
export interface Ending {
  status: string;
  result?: unknown;
  doubts: { name: string; key: string }[];
}

export interface Order {
  plan: Plan;
  acts: Act[];
  /** The racing answers to the order's ask. */
  answers: Answer[];
  /** The answer that a fork was acknowledged with. */
  forkToken?: string;
  /** The customer walked away from a doubt. */
  left?: boolean;
  ending?: Ending;
  forkEnding?: Ending;
  /** Why the customer gave up. */
  failure?: string;
}

export interface Memory {
  /** After a full collection. */
  heap: number;
  resident: number;
}

export const runId = (number: number) => `order-${number}`;
export const forkId = (number: number) => `fork-${number}`;
