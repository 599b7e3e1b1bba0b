// The context that workflow code calls. Each call becomes an operation with an id that replay will give it again.
import { OncewardError, quote } from "../../core/errors.js";
import { againId, escapeName } from "../../core/ids.js";
import { pinsToInherit } from "../../core/isolation.js";
import { checkFunction, checkName } from "../arguments.js";
import { checkOptions } from "../known-options.js";
import { type Ask, approval, ask, PutAgain } from "../operations/ask.js";
import { warnOfDoubtfulRules } from "../operations/ask-rules.js";
import { Child } from "../operations/child.js";
import { Effect } from "../operations/effect.js";
import type { Operation, Owner } from "../operations/operation.js";
import { recorded, Step, TransactionStep } from "../operations/step.js";
import { exportContext, merge, use } from "../operations/use.js";
import { checkAbortSignal, signal, sleep } from "../operations/waits.js";
import type { AudienceOptions } from "../workflow/asks.js";
import { fromBaggage, toBaggage } from "../workflow/baggage.js";
import type { BranchOptions, Context } from "../workflow/context.js";
import { withDeclaredSchema } from "../workflow/declared.js";
import { createLogger } from "../workflow/log.js";
import { checkResource, type Resource } from "../workflow/resource.js";
import { rememberSchema } from "./ask-schemas.js";
import { Cancellation } from "./cancellation.js";
import type { Replay } from "./replay.js";
import { places, type Scope } from "./scope.js";

export class NextRun {
  constructor(readonly input: unknown) {}
}

/** A promise that knows whether anyone awaited it. */
class Watched extends Promise<unknown> {
  awaited = false;

  static override get [Symbol.species]() {
    return Promise;
  }

  // biome-ignore lint/suspicious/noThenProperty: awaiting is the very thing to notice
  override then<A = unknown, B = never>(...handlers: Parameters<Promise<unknown>["then"]>): Promise<A | B> {
    this.awaited = true;
    return super.then(...handlers) as Promise<A | B>;
  }
}

function identityOf(replay: Replay): Context["run"] {
  const { state, workflow } = replay.setting;
  const parent = state.start?.parent?.id;
  const run = { id: state.id, workflow: workflow.name, startedAt: state.start?.at as number };
  // Only a fork's id changes. V8 keeps a getter, and with it the whole run, until a full collection.
  if (state.fork) Object.defineProperty(run, "id", { get: () => replay.runId });
  return parent === undefined ? run : Object.assign(run, { parent });
}

const ignore = () => {};

/** The loser of a race may fail with no one listening, and that must not end the user's process. */
function quietly<Result extends Promise<unknown>>(promise: Result): Result {
  Promise.prototype.then.call(promise, undefined, ignore);
  return promise;
}

/** What a cancelled branch may not start. It may still emit, and read the time or a resource. */
const starters = ["step", "transaction", "effect", "ask", "approval", "signal", "sleep", "child"] as const;

function refusing(
  context: Record<(typeof starters)[number], (...args: never[]) => unknown>,
  cancellation: Cancellation,
) {
  const guarded = starters.map((method) => [
    method,
    (...args: never[]) => (cancellation.error ? quietly(cancellation.refuse()) : context[method](...args)),
  ]);
  return Object.fromEntries(guarded);
}

export function createContext(replay: Replay, own: Scope, path: string, cancellation?: Cancellation): Context {
  const { codec, state, workflow } = replay.setting;
  const heldValues = new Map<string, Promise<unknown>>();

  function placeHere() {
    const place = places.getStore();
    return place?.replay === replay ? place : undefined;
  }

  /** Replay would never make a call that comes from inside a step. */
  function refuseInsideStep(method: string): void {
    const attempt = placeHere()?.attempt;
    if (!attempt) return;
    const message =
      `ctx.${method}() was called inside ${attempt.plan.kind} ${quote(attempt.op)}, which does not run on replay. ` +
      "Move the call into the workflow's own code, or use ctx.branch() to group operations.";
    throw new OncewardError("context-inside-step", message, { method, op: attempt.op });
  }

  function nextId(method: string, escapedName: string): string {
    refuseInsideStep(method);
    return replay.identify(path + escapedName);
  }

  const escaped = (method: string, name: string) => escapeName(checkName(`The name in ctx.${method}()`, name));

  function identified<Made extends Operation>(method: string, name: string, make: () => Made): [string, Made] {
    const series = path + escaped(method, name);
    refuseInsideStep(method);
    let operation: Made;
    try {
      operation = make();
    } catch (error) {
      // A call with bad arguments still takes its place in the order, as stored logs expect.
      replay.identify(series);
      throw error;
    }
    const id = replay.identify(series, operation);
    const isWork = method === "step" || method === "effect" || method === "transaction";
    if (isWork) replay.checkAmbiguity(method, id, operation.input !== undefined);
    return [id, operation];
  }

  const named = (method: string, name: string, make: () => Operation) => call(...identified(method, name, make));

  function call(
    id: string,
    operation: Operation,
    Kind: typeof Watched | PromiseConstructor = Promise,
  ): Promise<unknown> {
    const scope = placeHere()?.scope ?? own;
    const promise: Promise<unknown> = new Kind<unknown>((resolve, fail) => {
      const reject = (error: unknown) => {
        quietly(promise);
        fail(error);
      };
      replay.call({ id, operation, scope, cancellation, resolve, reject });
    });
    return promise;
  }

  function untilAnswered(
    method: "ask" | "approval",
    name: string,
    audience: AudienceOptions | undefined,
    make: () => Ask,
  ): Promise<unknown> {
    const [first, asked] = identified(method, name, make);
    warnOfDoubtfulRules(name, audience);
    replay.checkAskAmbiguity(method, first, asked.request.digest, asked.request.to);
    const scope = placeHere()?.scope ?? own;
    return quietly(
      new Promise((resolve, reject) => {
        function put(id: string, operation: Ask, nth: number): void {
          const next = againId(first, nth);
          // V8 keeps a function that is written straight into a property, and with it the run, until a full collection.
          const progress = () => ({ wasPutAgain: state.ops.has(next), isUnspent: replay.caughtUp && !state.end });
          operation.progress = progress;
          if (operation.schema) rememberSchema(codec, state, id, operation.schema);
          const take = (got: unknown) => (got instanceof PutAgain ? put(next, got.ask, nth + 1) : resolve(got));
          replay.call({ id, operation, scope, cancellation, resolve: take, reject });
        }
        put(first, asked, 1);
      }),
    );
  }

  const value = (method: string, make: (owner: Owner) => unknown, id = nextId(method, `$${method}`)) =>
    call(
      id,
      recorded(codec, "step", (owner) => JSON.stringify(make(owner))),
    );

  type Args<Of extends abstract new (...all: never[]) => unknown> =
    ConstructorParameters<Of> extends [unknown, ...infer Rest] ? Rest : never;

  const context = {
    run: identityOf(replay),
    log: createLogger((entry) => replay.log(entry, placeHere()?.attempt !== undefined)),

    publish(name: string, published: unknown) {
      const text = codec.encode(
        published,
        `The published value ${quote(checkName("The name in ctx.publish()", name))}`,
      );
      const attempt = placeHere()?.attempt;
      if (!attempt?.over) replay.publish(name, text, attempt !== undefined);
    },

    step: (name: string, ...rest: Args<typeof Step>) => named("step", name, () => new Step(codec, ...rest)),

    transaction(name: string, ...rest: Args<typeof TransactionStep>) {
      const [id, operation] = identified("transaction", name, () => new TransactionStep(codec, ...rest));
      const promise = call(id, operation, Watched) as Watched;
      replay.transactions.set(id, () => promise.awaited);
      return promise;
    },

    effect(name: string, ...[work, options]: Args<typeof Effect>) {
      const [id, operation] = identified("effect", name, () => new Effect(codec, work, options));
      const promise = call(id, operation, Watched) as Watched;
      replay.effects.set(id, { operation, isAwaited: () => promise.awaited });
      return promise;
    },

    ask: (name: string, options?: Parameters<typeof ask>[1]) =>
      untilAnswered("ask", name, options, () => ask(codec, withDeclaredSchema(workflow.asks, name, options))),

    approval: (name: string, options?: Parameters<typeof approval>[1]) =>
      untilAnswered("approval", name, options, () => approval(codec, options)),

    signal: (name: string, options?: Parameters<typeof signal>[2]) =>
      named("signal", name, () => signal(codec, name, withDeclaredSchema(workflow.signals, name, options))),

    sleep: (name: string, duration: Parameters<typeof sleep>[0]) => named("sleep", name, () => sleep(duration)),

    child: (name: string, ...rest: Args<typeof Child>) => named("child", name, () => new Child(codec, ...rest)),

    branch(name: string, work: (context: Context) => unknown, options?: BranchOptions) {
      const id = nextId("branch", escaped("branch", name));
      checkFunction("The second argument of ctx.branch(name, fn)", work);
      checkOptions("ctx.branch()", options, ["signal"]);
      const abortSignal = checkAbortSignal(options?.signal);
      const cancelling = abortSignal && new Cancellation(replay, id, abortSignal, cancellation);
      const { scopes } = replay;
      const outer = placeHere()?.scope ?? own;
      const scope = scopes.open();
      scopes.add(outer);
      const inner = createContext(replay, scope, `${id}/`, cancelling ?? cancellation);
      const returned = places.run({ replay, scope }, async () => work(inner));
      const result = cancelling?.outcomeOf(returned, () => scopes.close(scope)) ?? returned;
      const close = () => {
        if (!cancelling) scopes.close(scope);
        scopes.remove(outer);
        replay.setting.onMove();
      };
      result.then(close, close);
      return result;
    },

    use(resource: Resource) {
      const attempt = placeHere()?.attempt;
      if (attempt) return attempt.use(resource);
      const held = heldValues.get(resource?.name);
      if (held) return held;
      const { name } = checkResource("The argument of ctx.use()", resource);
      const keep = (loaded: unknown) => {
        if (workflow.isolation.stability || state.inherited.has(name)) heldValues.set(name, Promise.resolve(loaded));
      };
      return call(nextId("use", `$use:${escapeName(name)}`), use(replay.versions, resource, keep));
    },

    exportContext() {
      if (placeHere()?.attempt) return Promise.resolve(toBaggage(pinsToInherit(state, workflow.isolation)));
      return call(nextId("exportContext", "$exportContext"), exportContext(workflow.isolation));
    },

    merge: (name: string, baggage: string) =>
      named("merge", name, () => merge(fromBaggage(baggage), workflow.isolation)),

    emit(emitted: unknown) {
      const text = codec.encode(emitted, "The emitted value");
      const attempt = placeHere()?.attempt;
      return attempt
        ? attempt.emit(text)
        : call(
            nextId("emit", "$emit"),
            recorded(codec, "emit", () => text),
          );
    },

    label(labels: unknown) {
      refuseInsideStep("label");
      replay.label(labels);
    },

    patched(name: string) {
      const id = nextId("patched", `$patch:${escapeName(checkName("The name in ctx.patched()", name))}`);
      // If the log holds calls that are still to come, older code went past here.
      return state.ops.has(id) || replay.caughtUp ? value("patched", () => true, id) : Promise.resolve(false);
    },

    continueAsNew(input: unknown) {
      replay.meansToContinue = true;
      return new NextRun(input);
    },

    now: () => value("now", ({ env }) => env.store.now()),
    random: () => value("random", ({ env }) => env.host.random()),
    uuid: () => value("uuid", ({ env }) => env.host.uuid()),
  } satisfies Record<keyof Context, unknown>;
  return (cancellation ? { ...context, ...refusing(context, cancellation) } : context) as unknown as Context;
}
