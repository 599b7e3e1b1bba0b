// Takes one order through real processes on a real store, as its provider, its operator and its saboteur.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Engine, OncewardError, open } from "../../../dist/index.js";
import type { Answer, AskName, EffectName, FromWorker, Reply, RunName } from "./messages.js";
import type { Racers } from "./racers.js";
import { type Event, Recorder } from "./recorder.js";

export type Mishap = "kill-before" | "kill-after" | "freeze" | "lose-request" | "lose-reply" | "decline";

export interface Plan {
  /** What befalls the first calls of each effect, in order. */
  readonly mishaps?: Partial<Record<EffectName, readonly Mishap[]>>;
  /** The values that race for an ask. Unless given, all say yes. */
  readonly answers?: Partial<Record<AskName, readonly Answer[]>>;
  /** Kills every worker as soon as an answer is acknowledged. */
  readonly killOnAnswer?: true;
  readonly fork?: { readonly at: AskName; readonly answer: Answer };
}

/** Only a worker that is to freeze has a short lease: a slow machine must not end the others'. */
const leases = { short: 500, long: 3_600_000 };
const hangMs = 120_000;

export async function runTrial(plan: Plan, racers: Racers): Promise<Event[]> {
  const folder = mkdtempSync(join(tmpdir(), "onceward-trace-"));
  const store = join(folder, "runs.db");
  const engine = await open({ store });
  const trial = new Trial(plan, racers, store, engine);
  try {
    return await Promise.race([trial.run(), trial.failure]);
  } finally {
    await trial.stop();
    await engine.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

class Trial {
  #fail: (error: unknown) => void = () => {};
  readonly failure = new Promise<never>((_, reject) => {
    this.#fail = reject;
  });
  readonly #hang = setTimeout(() => this.#fail(new Error(`A trial hung: ${JSON.stringify(this.plan)}`)), hangMs);
  readonly #recorder: Recorder;
  readonly #workers = new Map<string, ChildProcess>();
  readonly #keys = new Set<string>();
  readonly #calls = { reserve: 0, charge: 0, email: 0 };
  /** What goes on beside the main line, and must be over before the trace is. */
  readonly #asides: Promise<unknown>[] = [];
  #frozen?: string;
  #current: RunName = "main";
  #stopped = false;

  constructor(
    private readonly plan: Plan,
    private readonly racers: Racers,
    private readonly store: string,
    private readonly engine: Engine,
  ) {
    this.#recorder = new Recorder(engine);
  }

  async run(): Promise<Event[]> {
    const freezes = Object.values(this.plan.mishaps ?? {}).some((mishaps) => mishaps.includes("freeze"));
    this.#spawn("w1", freezes ? leases.short : leases.long);
    if (!freezes) this.#spawn("w2", leases.long);
    await this.engine.start("order", undefined, { id: "main" });
    await this.#drive("main");
    this.#current = "fork";
    if (this.plan.fork && (await this.#fork(this.plan.fork))) await this.#drive("fork");
    await Promise.all(this.#asides);
    await this.#recorder.observe(() => [{ is: "over" }]);
    return this.#recorder.events;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#hang);
    await Promise.all([...this.#workers.keys()].map((name) => this.#end(name, "SIGKILL")));
  }

  async #drive(run: RunName): Promise<void> {
    for (;;) {
      const { status, asks, doubts } = await this.engine.settled(run);
      const [ask, doubt, frozen] = [asks[0], doubts[0], this.#frozen];
      this.#frozen = undefined;
      if (frozen) await this.#replace(frozen, "SIGCONT");
      else if (ask) {
        await this.#race(run, ask.id as AskName);
        if (this.plan.killOnAnswer) await Promise.all(["w1", "w2"].map((name) => this.#replace(name, "SIGKILL")));
      } else if (doubt) await this.engine.resolve(run, doubt.id, { happened: this.#keys.has(doubt.key), result: true });
      else if (status === "done") return;
      else throw new Error(`The run is ${status}: ${JSON.stringify(this.plan)}`);
    }
  }

  async #race(run: RunName, op: AskName, values = this.plan.answers?.[op] ?? ["yes", "yes", "yes"]): Promise<void> {
    const outcomes = await this.racers.race(this.store, run, op, values);
    await this.#recorder.observe(() =>
      values.map((value, index) => ({ is: "receipt", run, op, value, outcome: outcomes[index] as string })),
    );
  }

  async #fork({ at, answer }: NonNullable<Plan["fork"]>): Promise<boolean> {
    try {
      await this.engine.fork("main", { id: "fork", at, answer });
      return true;
    } catch (error) {
      if (!(error instanceof OncewardError && error.code === "fork-unsettled")) throw error;
      await this.#recorder.observe(() => [{ is: "fork-refused", op: at }]);
      return false;
    }
  }

  #spawn(name: string, lease: number): void {
    if (this.#stopped) return;
    const child = fork(new URL("worker.js", import.meta.url), [this.store, String(lease)]);
    this.#workers.set(name, child);
    child.on("message", (message: FromWorker) =>
      this.#asides.push(this.#serve(name, child, message).catch(this.#fail)),
    );
    child.on("exit", () => this.#workers.get(name) === child && this.#fail(new Error(`${name} exited by itself.`)));
  }

  /** A thawed worker leaves too, once it has handed in its result. */
  async #end(name: string, signal: "SIGKILL" | "SIGCONT"): Promise<void> {
    const child = this.#workers.get(name);
    this.#workers.delete(name);
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    // A thaw is lost if it comes before the worker has stopped itself.
    const again = setInterval(() => child.kill(signal), 200);
    await once(child, "exit").finally(() => clearInterval(again));
  }

  async #replace(name: string, signal: "SIGKILL" | "SIGCONT"): Promise<void> {
    if (!this.#workers.has(name)) return;
    await this.#end(name, signal);
    await this.#recorder.observe(() => [{ is: "exit", worker: name }]);
    this.#spawn(name, leases.long);
  }

  async #serve(worker: string, child: ChildProcess, message: FromWorker): Promise<void> {
    if (message.is === "freezing") {
      this.#frozen = worker;
      return this.#spawn("w2", leases.long);
    }
    const reply = (reply: Reply) => void child.send({ id: message.id, reply }, () => {});
    if (message.is === "lookup") return reply(this.#keys.has(message.key) ? "happened" : "nothing");

    const [run, { op, key }] = [this.#current, message];
    const mishap = this.plan.mishaps?.[op]?.[this.#calls[op]++];
    await this.#recorder.observe(() => {
      const arrives = this.#workers.get(worker) === child && mishap !== "kill-before" && mishap !== "lose-request";
      if (!arrives) return [];
      if (mishap === "decline") return [{ is: "decline", worker, run, op }];
      // Only the provider of the "retry" effect honours keys.
      const fires = op !== "email" || !this.#keys.has(key);
      this.#keys.add(key);
      return [{ is: "call", worker, run, op, fires }];
    });
    // While the charge is in flight, the first ask gets stray answers.
    if (op === "charge") await this.#race(run, "approve", ["no", "yes"]);
    if (this.#workers.get(worker) !== child) return;
    if (mishap === "kill-before" || mishap === "kill-after") return this.#replace(worker, "SIGKILL");
    reply(mishap === undefined ? "done" : mishap === "freeze" ? mishap : mishap === "decline" ? "declined" : "lost");
  }
}
