// The faults, spread over the orders so that each strikes a busy system.
import { setTimeout as pause } from "node:timers/promises";
import type { Fleet, Worker } from "./fleet.js";
import type { Site } from "./site.js";

export interface FaultCounts {
  kills: number;
  freezes: number;
  restarts: number;
  fullDisks: number;
}

type Kind = keyof FaultCounts;

const never = new AbortController().signal;

export class Faults {
  readonly done: FaultCounts = { kills: 0, freezes: 0, restarts: 0, fullDisks: 0 };
  /** Errors of the store that workers and clients have met. */
  outages = 0;
  /** Restarts and full disks that are due or under way. Orders keep coming until they are over. */
  outagesAhead = 0;
  private readonly schedule: { at: number; kind: Kind }[];
  private readonly thaws: Promise<unknown>[] = [];
  private outage = Promise.resolve();
  private ambush?: (worker: Worker) => void;

  constructor(
    private readonly fleet: Fleet,
    private readonly site: Site,
    private readonly leaseMs: number,
    counts: FaultCounts,
  ) {
    this.schedule = (Object.keys(this.done) as Kind[])
      .flatMap((kind) => {
        const count = kind === "fullDisks" && !site.canFill ? 0 : counts[kind];
        // A restart of SQLite takes the veteran too, so these come early and leave it most of the storm.
        const span = kind === "restarts" && !site.cluster ? 0.2 : 1;
        return Array.from({ length: count }, (_, index) => ({ at: (span * (index + 1)) / (count + 1), kind }));
      })
      .sort((a, b) => b.at - a.at);
  }

  /** Starts the faults that are due at this fraction of the storm. */
  async reach(progress: number): Promise<void> {
    while ((this.schedule.at(-1)?.at ?? Infinity) <= progress) {
      const { kind } = this.schedule.pop() as { kind: Kind };
      if (kind === "kills") await this.strike((worker) => void this.fleet.kill(worker), kind);
      else if (kind === "freezes") await this.strike((worker) => this.freeze(worker), kind);
      else {
        this.outagesAhead++;
        this.outage = this.outage
          .then(() => (kind === "restarts" ? this.restart() : this.fillDisk()))
          .finally(() => this.outagesAhead--);
        // `heal` throws a failure.
        this.outage.catch(() => {});
      }
    }
  }

  /** A worker's call has reached the provider. Returns whether the call is lost on the way, with its sender. */
  onCall(from: Worker): boolean {
    if (from.veteran || from.state !== "ready" || !this.ambush) return false;
    this.ambush(from);
    return (from.state as string) === "dying" && this.done.kills % 4 === 1;
  }

  async heal(): Promise<void> {
    await Promise.all([this.outage, ...this.thaws]);
  }

  /** Every other strike comes in the middle of an effect, if there is one soon. The rest come at any moment. */
  private async strike(hit: (worker: Worker) => void, kind: Kind): Promise<void> {
    const mortals = () => this.fleet.ready(never, (worker) => !worker.veteran);
    await mortals();
    const ambushed = await new Promise((resolve) => {
      const aims = this.done[kind] % 2 === 0;
      const timer = setTimeout(resolve, aims ? 1000 : Math.random() * 20, false);
      if (!aims) return;
      this.ambush = (worker) => {
        this.ambush = undefined;
        clearTimeout(timer);
        hit(worker);
        this.done[kind]++;
        resolve(true);
      };
    });
    if (ambushed) return;
    this.ambush = undefined;
    // The oldest has the most work in hand.
    hit((await mortals())[0]);
    this.done[kind]++;
  }

  /** For longer than its lease, so that it wakes to find its runs taken. */
  private freeze(worker: Worker): void {
    worker.state = "frozen";
    worker.signal("SIGSTOP");
    const thaw = () => {
      worker.signal("SIGCONT");
      if (worker.state === "frozen") worker.state = "ready";
    };
    this.thaws.push(pause(this.leaseMs * 1.5).then(thaw));
  }

  /** Either store must recover from its write-ahead log. SQLite has no server, so every process that has it open dies. */
  private async restart(): Promise<void> {
    const { cluster } = this.site;
    await this.fleet.ready(never);
    await (cluster ? cluster.crash() : this.fleet.stop());
    await (cluster ? cluster.start() : this.fleet.start());
    this.done.restarts++;
  }

  /** It counts only if a write was refused. Files have room of their own, which the orders must use up first. */
  private async fillDisk(): Promise<void> {
    const { site } = this;
    const before = this.outages;
    for (let waits = 0; this.outages === before && waits < 1200; waits++) await site.fill().then(() => pause(50));
    if (this.outages > before) this.done.fullDisks++;
    await pause(this.leaseMs);
    await site.free();
    // PostgreSQL shuts down if it is its log that cannot grow.
    await site.cluster?.sql("SELECT 1").catch(() => site.cluster?.crash().then(() => site.cluster?.start()));
  }
}
