// When a run makes its next move. Workflow code must have drained its microtasks first, and one tick of the process
// serves all the runs that are ready, so a move costs no promise.
import { AsyncResource } from "node:async_hooks";
import type { Host } from "../host.js";

/** How long to wait before the next move: 0 for not at all. Any change cuts the wait short. */
export type Wait = number;

/** A long replay gives the event loop a whole turn this often. */
const movesPerTurn = 1024;

const resolved = Promise.resolve();

/** A worker's runs that are ready to move. */
export class Activations {
  private ready: (() => void)[] = [];

  add(activate: () => void): void {
    if (this.ready.push(activate) === 1) void resolved.then(this.afterMicrotasks);
  }

  private readonly afterMicrotasks = () => process.nextTick(this.activateAll);

  private readonly activateAll = () => {
    const { ready } = this;
    this.ready = [];
    for (const activate of ready) activate();
  };
}

/** Makes one run's moves, one at a time. */
export class MoveLoop {
  private phase: "moving" | "woken" | "waiting" | "ready" = "moving";
  private moves = 0;
  private callOff?: () => void;
  private activate = () => {};

  constructor(
    private readonly activations: Activations,
    private readonly host: Host,
  ) {}

  readonly wake = (): void => {
    if (this.phase === "waiting") this.moveSoon();
    else if (this.phase === "moving") this.phase = "woken";
  };

  /** Resolves when `move` gives undefined. Moves keep the caller's async context, in which a plugin may have a span. */
  run(move: () => Wait | Promise<Wait> | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      this.activate = scoped(() => {
        this.phase = "moving";
        try {
          const wait = move();
          if (wait === undefined) resolve();
          else if (typeof wait === "number") this.wait(wait);
          else wait.then((ms) => this.wait(ms), reject);
        } catch (error) {
          reject(error);
        }
      });
      this.moveSoon();
    });
  }

  private wait(ms: Wait): void {
    if (ms <= 0 || this.phase === "woken") this.moveSoon();
    else {
      this.phase = "waiting";
      if (ms < Infinity) this.callOff = this.host.after(ms, this.wake);
    }
  }

  private moveSoon(): void {
    this.phase = "ready";
    this.callOff?.();
    this.callOff = undefined;
    if (++this.moves % movesPerTurn === 0) this.host.after(0, () => this.activations.add(this.activate));
    else this.activations.add(this.activate);
  }
}

/** `AsyncResource.bind` does the same, at several times the cost. */
function scoped(work: () => void): () => void {
  const scope = new AsyncResource("OncewardRun");
  return () => scope.runInAsyncScope(work);
}
