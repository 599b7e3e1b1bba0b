import { type ChildProcess, fork } from "node:child_process";
import type { Answer, AskName, RunName, ToRacer } from "./messages.js";

function tell(racer: ChildProcess, message: ToRacer): Promise<string> {
  return new Promise((resolve, reject) => {
    const died = () => reject(new Error("A racing client exited."));
    racer.once("exit", died).once("message", (reply) => {
      racer.off("exit", died);
      resolve(String(reply));
    });
    racer.send(message);
  });
}

/** Client processes that answer the same ask at the same moment. */
export class Racers {
  readonly #processes = Array.from({ length: 3 }, () => fork(new URL("racer.js", import.meta.url)));
  #turn: Promise<unknown> = Promise.resolve();

  /** Gives each value's outcome. */
  race(store: string, run: RunName, ask: AskName, values: readonly Answer[]): Promise<string[]> {
    const outcomes = this.#turn.then(async () => {
      const racers = this.#processes.slice(0, values.length);
      await Promise.all(racers.map((racer, index) => tell(racer, { store, run, ask, value: values[index] as Answer })));
      return Promise.all(racers.map((racer) => tell(racer, "go")));
    });
    this.#turn = outcomes;
    return outcomes;
  }

  stop(): void {
    for (const racer of this.#processes) racer.kill("SIGKILL");
  }
}
