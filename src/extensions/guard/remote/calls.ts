// Each call that a remote client can make, put to the same rules as those of a graph in this process.
import { hasCode, messageOf, OncewardError, quote, type Reason } from "../../../core/errors.js";
import type { JsonSchema } from "../../../core/records.js";
import { checkId } from "../../../engine/arguments.js";
import { Effect, type ForkOptions, fork, resolve, viewOf } from "../../../engine/seam.js";
import type { Schema } from "../../../engine/values/schemas.js";
import type { EffectAttempt, EffectOptions, Finding } from "../../../engine/workflow/context.js";
import { type Resolution, resource } from "../../../engine/workflow/resource.js";
import type { HoldCall } from "../generic/gate.js";
import { HeldThread } from "../generic/held-thread.js";
import { openAskIds } from "../threads/asks.js";
import { lineageOf } from "../threads/checkpoints.js";
import type { Call, Callee, EffectCall, Ending, Saver, StoredCheckpoint } from "../threads/protocol.js";
import { type SettingsOptions, toSettings } from "../threads/settings.js";
import type { Threads } from "../threads/threads.js";
import type { Turn } from "../threads/turn.js";
import type { Exchange } from "./exchange.js";
import { genericCalls, heldThreads } from "./generic-calls.js";

export interface Caller {
  readonly threads: Threads;
  readonly exchange: Exchange;
  /** Aborts when the client has gone silent. */
  readonly signal: AbortSignal;
  /** Throws unless the handle has a turn. */
  turn(): Turn;
  adopt(turn: Turn): void;
}

type RemoteSettings = Omit<SettingsOptions, "resources"> & { resources?: string[] };
type Naming = Parameters<Turn["name"]>[0];

function saverOf({ exchange }: Caller): Saver {
  return {
    inspect: async (thread, ns, id) =>
      (await exchange.ask<StoredCheckpoint | null>("inspect", { thread, ns, id })) ?? undefined,
    namespaces: (thread) => exchange.ask("namespaces", { thread }),
    copy: (_from, to, { ns, id }, kept) => exchange.ask("copy", { to, ns, id, kept }),
  };
}

/** The client keeps the values that it loads. */
function resourceOf({ exchange }: Caller, name: string) {
  return resource(name, {
    resolve: () => exchange.ask<Resolution>("resolve", { name }),
    load: async (version) => (await exchange.ask<boolean>("load", { name, version })) || undefined,
  });
}

function settingsOf(caller: Caller, settings: RemoteSettings) {
  return toSettings({ ...settings, resources: settings.resources?.map((name) => resourceOf(caller, name)) });
}

/** An effect whose result the client could not store did happen, so the ledger must get a bad result, not an error. */
function asBadResult(error: unknown): object {
  if (!hasCode(error, "invalid-result")) throw error;
  return {
    get result() {
      throw error;
    },
  };
}

/** The client checks its own results. The JSON Schema is recorded, for those that an operator gives. */
function checkedByClient(schema: JsonSchema): Schema {
  const jsonSchema = { input: () => schema, output: () => schema };
  const props = { version: 1, vendor: "onceward", validate: (value: unknown) => ({ value }), jsonSchema } as const;
  return { "~standard": props };
}

interface EffectArguments extends Pick<EffectOptions, "input" | "retry" | "timeout"> {
  call?: EffectCall;
  /** In place of `call`, from a client of version 1. */
  task: string;
  name: string;
  occurrence: number;
  recovery: "hold" | "retry" | "lookup";
  lookup?: boolean;
  keyLifetime?: number | "forever";
  schema?: JsonSchema;
}

async function effect(caller: Caller, { call, task, name, occurrence, ...options }: EffectArguments) {
  const { exchange, threads } = caller;
  const { input, retry, timeout, recovery, keyLifetime } = options;
  const lookUp = ({ key, attempt }: EffectAttempt) => exchange.ask<Finding>("lookup", { key, attempt });
  const fire = ({ key, attempt }: EffectAttempt) => exchange.ask("fire", { key, attempt }).catch(asBadResult);
  const operation = new Effect(threads.client.codec, fire, {
    input,
    retry,
    timeout,
    schema: options.schema && checkedByClient(options.schema),
    recovery: recovery === "lookup" ? lookUp : recovery,
    lookup: options.lookup ? lookUp : undefined,
    keyLifetime: keyLifetime === "forever" ? Infinity : keyLifetime,
  });
  const turn = caller.turn();
  let warning: string | undefined;
  const warn = ({ message }: Reason) => {
    warning = message;
  };
  const delivery = await (call
    ? (heldThreads.get(turn)?.effect(call, operation, warn) ?? turn.effects.call(call, operation, warn))
    : turn.effects.callByOrder(task, name, occurrence, operation));
  return { ...("error" in delivery ? { failure: messageOf(delivery.error) } : delivery), warning };
}

const calls = {
  async begin(caller: Caller, args: { call: Call; settings: RemoteSettings }) {
    const turn = await caller.threads.begin(
      args.call,
      saverOf(caller),
      settingsOf(caller, args.settings),
      caller.signal,
    );
    caller.adopt(turn);
    const namesMayWait = openAskIds(turn.thread).length === 0;
    return { ...turn.plan, epoch: turn.owner.journal.epoch, warning: turn.warning?.message, namesMayWait };
  },
  load(caller: Caller, args: { ns: string; id?: string; forRunning: boolean; callee?: Callee }) {
    if (args.callee) caller.turn().effects.checkCallee(args.callee);
    return caller.turn().load(saverOf(caller), args.ns, args.id, args.forRunning);
  },
  name: (caller: Caller, args: Naming) => caller.turn().name(args),
  hold: (caller: Caller) => caller.turn().hold(),
  "own-lineage": (caller: Caller) => lineageOf(caller.turn().thread),
  effect,
  use: async (caller: Caller, args: { name: string }) =>
    (await caller.turn().owner.use(resourceOf(caller, args.name))).version,
  async finish(caller: Caller, args: Ending) {
    const turn = caller.turn();
    return heldThreads.get(turn)?.finish(args.error) ?? turn.finish(saverOf(caller), args).then(() => turn.shownIds);
  },

  async take(caller: Caller, args: { call: HoldCall; settings: RemoteSettings }) {
    const held = await HeldThread.take(caller.threads, args.call, settingsOf(caller, args.settings), caller.signal);
    heldThreads.set(held.turn, held);
    caller.adopt(held.turn);
    return held.opening;
  },
  waive: (caller: Caller, args: { thread: string; settings: RemoteSettings }) =>
    HeldThread.adopt(caller.threads, args.thread, settingsOf(caller, args.settings)),
  ...genericCalls,

  read: (caller: Caller, args: { thread: string; ns: string; id?: string }) =>
    caller.threads.read(args.thread, saverOf(caller), args.ns, args.id),
  lineage: ({ threads }: Caller, args: { thread: string }) => threads.lineage(args.thread),
  adopt: (caller: Caller, args: { thread: string; settings: RemoteSettings }) =>
    caller.threads.adopt(args.thread, saverOf(caller), settingsOf(caller, args.settings)),
  due: (caller: Caller, args: { settings: RemoteSettings }) =>
    caller.threads.due(settingsOf(caller, args.settings).workflow.name),
  get: ({ threads }: Caller, args: { thread: string }) => viewOf(threads.client, checkId("thread_id", args.thread)),
  resolve: ({ threads }: Caller, { thread, doubt, ...finding }: { thread: string; doubt: string } & Finding) =>
    resolve(threads.client, checkId("thread_id", thread), doubt, finding),
  fork: ({ threads }: Caller, { thread, ...options }: { thread: string } & ForkOptions) =>
    fork(threads.client, checkId("thread_id", thread), options),
};

/**
 * Some names wait for the turn's next write. If `namesMayWait`, a client may save their round trip, and send one as
 * `unnamed` with each of its calls until one has succeeded.
 */
export async function perform(caller: Caller, call: string, args: { unnamed?: Naming }): Promise<unknown> {
  if (!Object.hasOwn(calls, call)) throw new OncewardError("invalid-argument", `The guard has no call ${quote(call)}.`);
  if (args.unnamed && !caller.turn().named.has(args.unnamed.id)) {
    const turn = caller.turn();
    // The call itself reports the stop, and `finish` must still give the thread up.
    await turn.name(args.unnamed).catch((error) => turn.owner.stop(error));
  }
  return calls[call as keyof typeof calls](caller, args as never);
}
