// The workers of a store, the workflows that each has, and the slow steps that each is in. The roster explains and
// steers, and no guarantee rests on it.
import type { OpKind } from "../../core/state.js";
import { rosterCellPrefix } from "../../store/roster-cells.js";
import type { Store } from "../../store/store.js";
import type { Environment } from "../environment.js";

export interface WorkUnderWay {
  readonly run: string;
  readonly workflow: string;
  readonly kind: OpKind;
  readonly op: string;
  readonly since: number;
}

export type Callee = "workflow" | "schema" | "resource" | "plugin";

/** Users' code that a run has long been waiting for, while none of its operations is at work. */
export interface Holdup {
  readonly run: string;
  readonly by: Callee;
  readonly since: number;
}

/** An error that made a worker give a run back, when its log had this length. */
export interface Setback {
  readonly run: string;
  readonly length: number;
  readonly message: string;
  readonly since: number;
}

export const mostSetbacks = 500;

export interface RosterEntry {
  readonly worker: string;
  /** The worker is taken to be gone after this. */
  readonly until: number;
  /** When it started. */
  readonly since?: number;
  /** It lives for one call, and takes no run that is handed to it. */
  readonly onDemand?: true;
  readonly workflows: readonly string[];
  readonly underWay: readonly WorkUnderWay[];
  /** Runs that were handed to it. */
  readonly hasNoRoomFor?: readonly string[];
  readonly setbacks?: readonly Setback[];
  readonly holdups?: readonly Holdup[];
}

const cellsPerRead = 16;

async function readSlots(store: Store): Promise<{ entry: RosterEntry; version: number }[]> {
  const slots = [];
  for (;;) {
    const keys = Array.from({ length: cellsPerRead }, (_, index) => rosterCellPrefix + (slots.length + index));
    for (const cell of await store.cells(keys)) {
      if (!cell) return slots;
      slots.push({ entry: JSON.parse(cell.value) as RosterEntry, version: cell.version });
    }
  }
}

/** It has workers that are gone too, until others take their cells. */
export async function readRoster(store: Store): Promise<RosterEntry[]> {
  return (await readSlots(store)).map(({ entry }) => entry);
}

export function workersWith(roster: readonly RosterEntry[], workflow: string, now: number): RosterEntry[] {
  return roster.filter(({ until, workflows }) => until > now && workflows.includes(workflow));
}

export type Description = Omit<RosterEntry, "worker" | "until">;

/** An entry lasts as long as its worker's lease, within these bounds. */
const life = { least: 3000, most: 15_000 };
const leastBetweenWritesMs = 1000;

/** One worker's entry. */
export class Registration {
  /** What the last worker in this cell was doing when it went. */
  inherited: readonly WorkUnderWay[] = [];
  private readonly lifeMs: number;
  private slot?: number;
  private written = { text: "", at: -Infinity };
  private writing?: Promise<void>;
  private nextWriting?: Promise<void>;

  constructor(
    private readonly env: Environment,
    private readonly lease: { worker: string; ms: number },
    private readonly describe: () => Description | undefined,
  ) {
    this.lifeMs = Math.min(Math.max(lease.ms, life.least), life.most);
  }

  /** Writes the entry if it has changed or will soon lapse. */
  keepCurrent(): void {
    const age = Math.abs(this.env.store.now() - this.written.at);
    if (this.writing || age < leastBetweenWritesMs) return;
    if (age >= this.lifeMs / 3 || JSON.stringify(this.describe()) !== this.written.text) void this.publish();
  }

  /** Callers that come during a write share the next one. It never rejects. */
  publish(): Promise<void> {
    if (this.writing) {
      this.nextWriting ??= this.writing.then(() => {
        this.nextWriting = undefined;
        return this.publish();
      });
      return this.nextWriting;
    }
    this.writing = this.write()
      .catch(this.env.report)
      .finally(() => {
        this.writing = undefined;
      });
    return this.writing;
  }

  private async write(): Promise<void> {
    const { store } = this.env;
    for (;;) {
      const { slot, version } = await this.findSlot();
      const description = this.describe();
      this.written = { text: JSON.stringify(description), at: store.now() };
      const until = description ? store.now() + this.lifeMs : 0;
      const entry: RosterEntry = { worker: this.lease.worker, until, workflows: [], underWay: [], ...description };
      this.slot = slot;
      if (await store.swap(rosterCellPrefix + slot, version, JSON.stringify(entry))) return;
    }
  }

  private async findSlot(): Promise<{ slot: number; version: number }> {
    const { store } = this.env;
    if (this.slot !== undefined) {
      const [cell] = await store.cells([rosterCellPrefix + this.slot]);
      if (cell && JSON.parse(cell.value).worker === this.lease.worker)
        return { slot: this.slot, version: cell.version };
    }
    const slots = await readSlots(store);
    const free = slots.find(({ entry }) => entry.until <= store.now());
    if (!free) return { slot: slots.length, version: 0 };
    this.inherited = free.entry.underWay;
    return { slot: slots.indexOf(free), version: free.version };
  }
}
