import type { CommandOf, Decision } from "../../core/commands.js";
import { hasCode, messageOf, OncewardError, quote } from "../../core/errors.js";
import { nameOf } from "../../core/ids.js";
import { intentOf } from "../../core/ledger.js";
import type { DoubtCause, Recovery, Value } from "../../core/records.js";
import type { Op } from "../../core/state.js";
import { checkFunction, invalidArgument, optionalMilliseconds } from "../arguments.js";
import { checkOptions } from "../known-options.js";
import { retryThroughOutage } from "../log/submit.js";
import type { Codec } from "../values/codec.js";
import { asksForNewKey, isDefinite, neverReachedTheKey } from "../values/marks.js";
import { isMcpError, mcpError } from "../values/mcp-errors.js";
import { checkSchema, encodeChecked, type Schema, toJsonSchema } from "../values/schemas.js";
import type { Attempt, CallOutcome } from "../worker/attempt.js";
import type { EffectAttempt, EffectOptions, Finding, Lookup, RecoveryOption, WithInput } from "../workflow/context.js";
import { type DeclaredInput, declareInput } from "./input.js";
import { effectKey, keyLifetimeOf } from "./keys.js";
import { deliverResult, type Operation, type Owner } from "./operation.js";
import { awaitOverdue, submitAsClient, trackCall } from "./pending-calls.js";
import { oneAttempt, type RetryPolicy, recoveryAttempts, retryPolicy, retryTime } from "./retry.js";

type Options = EffectOptions & { schema?: Schema };
type Given = EffectAttempt & WithInput<unknown>;

const optionNames = [
  "recovery",
  "input",
  "keyLifetime",
  "lookup",
  "retry",
  "timeout",
  "schema",
  "undo",
  "undoRecovery",
];

export function resolutionDigest(codec: Codec, happened: boolean, result: unknown, newKey?: boolean): string {
  return codec.digest(happened ? [true, result] : newKey ? [false, "new key"] : [false]);
}

function recoveryKind(what: string, recovery: RecoveryOption = "hold"): Recovery {
  if (typeof recovery === "function") return "lookup";
  if (recovery === "hold" || recovery === "retry") return recovery;
  throw invalidArgument(what, '"hold", "retry", or a function that asks the provider', recovery);
}

export class Effect implements Operation {
  readonly kind = "effect";
  readonly acts = true;
  readonly schema?: Schema;
  input?: DeclaredInput;
  private readonly recovery: Recovery;
  private readonly lookup?: Lookup;
  private readonly keyLifetime?: number;
  private readonly timeout?: number;
  private readonly retry?: RetryPolicy;

  /** An undo has no code waiting to handle its failure, so every error of one is a doubt. */
  constructor(
    private readonly codec: Codec,
    private readonly work: (attempt: Given) => unknown,
    private readonly options: Options = {},
    private readonly isUndo = false,
  ) {
    checkFunction("The second argument of ctx.effect(name, fn)", work);
    checkOptions("an effect", options, optionNames);
    const { lookup, recovery = lookup } = options;
    this.schema = options.schema;
    checkSchema("An effect's schema", this.schema);
    if (lookup !== undefined) checkFunction("lookup", lookup);
    this.recovery = recoveryKind("recovery", recovery);
    this.lookup = typeof recovery === "function" ? recovery : recovery === "retry" ? lookup : undefined;
    this.keyLifetime = keyLifetimeOf(options.keyLifetime);
    this.timeout = optionalMilliseconds("An effect's timeout", options.timeout);
    this.retry = retryPolicy(options.retry);
    if (options.undo !== undefined) checkFunction("undo", options.undo);
    recoveryKind("undoRecovery", options.undoRecovery);
    this.input = declareInput(codec, options.input);
  }

  deliver: Operation["deliver"] = (op) => deliverResult(this.codec, op, this.schema);

  /** The effect that takes this one back, given its record. */
  undoing(op: Op): Effect | undefined {
    const { undo, undoRecovery, retry, timeout, keyLifetime } = this.options;
    if (!undo) return undefined;
    const recovery = undoRecovery ?? (this.recovery === "retry" ? "retry" : "hold");
    const work = async (attempt: Given) => {
      const delivery = await deliverResult(this.codec, op, this.schema);
      await undo("value" in delivery ? delivery.value : undefined, attempt);
    };
    const undoing = new Effect(this.codec, work, { recovery, retry, timeout, keyLifetime }, true);
    const { value, digest } = intentOf(op);
    undoing.input = value === undefined ? this.input : { value, digest: digest as string };
    return undoing;
  }

  async perform(owner: Owner, id: string): Promise<unknown> {
    const op = owner.journal.state.ops.get(id);
    const pending = op && owner.env.pendingCalls.get(intentOf(op).key);
    if (op && pending) {
      const outcome = await awaitOverdue(owner.env, pending);
      if (owner.journal.state.ops.get(id) !== op) return;
      if (outcome && "result" in outcome)
        return this.sendLateResult(owner, op, outcome.result).then(() => owner.journal.refresh());
      // An operator who says that it did not happen is believed, or a call that hangs would hold the run for good.
      if (!outcome && op.phase === "doubt") return this.holdWhilePending(owner, op, pending);
    }
    if (op?.phase !== "doubt") return this.fire(owner, id);
    // The recovery that was in force at the call decides, unless the code has since grown more careful.
    const retries = intentOf(op).recovery === "retry" && this.recovery === "retry";
    if (retries && (await this.fire(owner, id)) !== "key-expired") return;
    if (this.lookup) return this.lookUp(owner, op);
    const cause = retries ? "key-expired" : (op.doubt?.cause ?? "crash");
    return owner.submit({ type: "doubt", op: id, cause, value: op.doubt?.error });
  }

  private async fire(owner: Owner, id: string): Promise<unknown> {
    const { env, journal } = owner;
    const wasInDoubt = journal.state.ops.get(id)?.phase === "doubt";
    const { refused } = await owner.submit({
      type: "admit",
      op: id,
      key: effectKey(journal.state, id, this.input?.digest, owner.firstKey?.(id)),
      recovery: this.recovery,
      schema: toJsonSchema(this.schema),
      undoable: this.options.undo && true,
      keyLifetime: this.keyLifetime,
      ...this.input,
    });
    if (refused === "other-input") return owner.block(otherInput(id));
    const op = journal.state.ops.get(id);
    // After a rollback an effect starts in doubt, and is not called yet.
    if (refused || op?.phase !== "running") return refused;
    const holds = owner.holdsRun();
    if (holds !== true && !(await holds)) return;

    const { key } = intentOf(op);
    const attempt = this.attempt(owner, "effect", op);
    let call: Promise<CallOutcome> | undefined;
    let outcome: CallOutcome;
    try {
      const result = await attempt.call((given) => {
        const promise = trackCall(env, key, async () => {
          const result = await this.work(given);
          if (isMcpError(result)) throw mcpError(nameOf(id), result);
          return result;
        });
        call = env.pendingCalls.get(key);
        return promise;
      });
      outcome = { result };
    } catch (thrown) {
      // A dropped function waits for good inside the context, so it will reach no provider.
      if (attempt.dropped) return env.pendingCalls.delete(key);
      outcome = { thrown };
    }
    if (attempt.timedOut && call && "thrown" in outcome) {
      const late = this.recovery === "hold" ? undefined : await awaitOverdue(env, call);
      if (!late) return this.holdWhilePending(owner, op, call, outcome.thrown);
      if ("result" in late || isDefinite(late.thrown)) outcome = late;
    }
    if ("result" in outcome) return this.recordResult(owner, op, outcome.result, attempt);
    if (wasInDoubt && isDefinite(outcome.thrown)) return this.weighRefusal(owner, op, outcome.thrown, attempt);
    return this.recordError(owner, id, outcome.thrown, attempt);
  }

  /** An earlier call under this key may have acted, and a refusal of this one need not say anything of that. */
  private async weighRefusal(owner: Owner, op: Op, thrown: unknown, attempt: Attempt): Promise<unknown> {
    const found = await this.askIfPossible(owner, op);
    if (found?.happened) return this.recordResult(owner, op, found.result, attempt);
    const stillInDoubt = !found && (this.lookup !== undefined || neverReachedTheKey(thrown));
    return stillInDoubt
      ? this.declareDoubt(owner, op.id, "threw", thrown)
      : this.recordError(owner, op.id, thrown, attempt);
  }

  private async recordResult(owner: Owner, op: Op, result: unknown, { used }: Attempt): Promise<unknown> {
    let value: Value;
    try {
      value = await this.encode(op.id, result);
    } catch (error) {
      return this.declareDoubt(owner, op.id, "invalid-result", error);
    }
    const { refused } = await owner.submit({ type: "complete", op: op.id, kind: "effect", value, used });
    // The run has a new owner, to whom this effect is in doubt. We know better.
    if (refused === "stale-epoch") await this.sendLateResult(owner, op, result);
  }

  private recordError(owner: Owner, op: string, thrown: unknown, { used }: Attempt): Promise<Decision> {
    if (this.isUndo || !isDefinite(thrown)) {
      return this.declareDoubt(owner, op, hasCode(thrown, "effect-timeout") ? "timeout" : "threw", thrown);
    }
    const retryAt = this.retryAt(owner, op, this.retry ?? oneAttempt, thrown);
    const value = this.codec.encodeThrown(thrown);
    const newKey = asksForNewKey(thrown) || undefined;
    return owner.submit({ type: "fail", op, kind: "effect", value, retryAt, used, newKey });
  }

  /** No recovery may start a call beside this one, on any worker. A lookup's "no" could only mean "not yet". */
  private async holdWhilePending(owner: Owner, op: Op, call: Promise<CallOutcome>, timeout?: unknown): Promise<void> {
    const { env, journal } = owner;
    const found = await this.askIfPossible(owner, op);
    const cause = this.recovery === "hold" ? "timeout" : "pending";
    const value = timeout === undefined ? undefined : this.codec.encodeThrown(timeout);
    if (found?.happened && journal.state.ops.get(op.id)?.phase === "running")
      return void (await this.recordResult(owner, op, found.result, this.attempt(owner, "lookup", op)));
    if (found?.happened) return this.recordFinding(owner, op, found);
    await owner.submit({ type: "doubt", op: op.id, cause, value });

    const whenBack = (outcome: CallOutcome): Promise<unknown> | undefined => {
      if ("result" in outcome) return this.sendLateResult(owner, op, outcome.result);
      if (cause !== "pending") return undefined;
      const retryAt = this.recoveryTime(owner, op.id, "threw", outcome.thrown);
      const error = this.codec.encodeThrown(outcome.thrown);
      return submitAsClient(env, journal.state.id, {
        type: "callEnded",
        doubt: op.handle as string,
        value: error,
        retryAt,
      });
    };
    call
      .then((outcome) => whenBack(outcome)?.catch((error) => retryThroughOutage(env, () => whenBack(outcome), error)))
      .catch((error) => env.report(lateOutcomeLost(journal.state.id, op.id, error)));
  }

  private async sendLateResult({ env, journal }: Owner, op: Op, result: unknown): Promise<void> {
    const resolution = await this.resolution(op, { happened: true, result });
    const { id } = journal.state;
    const { refused, state } = await submitAsClient(env, id, { ...resolution, by: "late result", late: true });
    const denials = [false, true].map((newKey) => resolutionDigest(this.codec, false, undefined, newKey));
    if (refused && denials.includes(state.receipts.get(resolution.doubt) as string))
      env.report(happenedAfterAll(id, op));
  }

  private async lookUp(owner: Owner, op: Op): Promise<unknown> {
    const attempt = this.attempt(owner, "lookup", op);
    let finding: Finding;
    try {
      finding = await this.askProvider(owner, op, attempt);
    } catch (thrown) {
      return attempt.dropped || this.declareDoubt(owner, op.id, "lookup-failed", thrown);
    }
    return this.recordFinding(owner, op, finding);
  }

  private async askProvider(owner: Owner, op: Op, attempt = this.attempt(owner, "lookup", op)): Promise<Finding> {
    const finding = (await attempt.call(this.lookup as Lookup)) as Finding;
    if (typeof finding?.happened === "boolean") return finding;
    throw invalidArgument("What a recovery function returns", "{ happened: true or false, result }", finding);
  }

  /** Undefined if there is no lookup, or it fails. The doubt then stands, with the call's own error. */
  private async askIfPossible(owner: Owner, op: Op): Promise<Finding | undefined> {
    return this.lookup && this.askProvider(owner, op).catch((error) => void owner.env.report(error));
  }

  private async recordFinding(owner: Owner, op: Op, finding: Finding): Promise<void> {
    let resolution: CommandOf<"resolve">;
    try {
      resolution = await this.resolution(op, finding);
    } catch (error) {
      return void (await this.declareDoubt(owner, op.id, "invalid-result", error));
    }
    const { refused } = await owner.submit({ ...resolution, by: "lookup" });
    const error = op.doubt?.error;
    const usedUp = op.failures >= (this.retry ?? recoveryAttempts).attempts && !this.isUndo;
    // The provider's word turns the last error into a definite one.
    if (!refused && !finding.happened && usedUp && error !== undefined)
      await owner.submit({ type: "fail", op: op.id, kind: "effect", value: error });
  }

  private async resolution(op: Op, { happened, result, newKey }: Finding): Promise<CommandOf<"resolve">> {
    const value = happened ? await this.encode(op.id, result) : undefined;
    const digest = resolutionDigest(this.codec, happened, result, newKey === true);
    return {
      type: "resolve",
      doubt: op.handle as string,
      happened,
      value,
      digest,
      newKey: newKey === true || undefined,
    };
  }

  private declareDoubt(owner: Owner, op: string, cause: DoubtCause, thrown: unknown): Promise<Decision> {
    const retryAt = this.recoveryTime(owner, op, cause, thrown);
    return owner.submit({ type: "doubt", op, cause, value: this.codec.encodeThrown(thrown), retryAt });
  }

  /** When the attempts are used up, the doubt is held for an operator: giving up proves nothing. */
  private recoveryTime(owner: Owner, op: string, cause: DoubtCause, thrown: unknown): number | undefined {
    const policy = this.retry ?? recoveryAttempts;
    // The provider is asked about the last attempt too.
    const asks = this.recovery === "lookup" && cause !== "lookup-failed" && !this.isUndo;
    return this.retryAt(owner, op, asks ? { ...policy, attempts: Infinity } : policy, thrown);
  }

  private retryAt(owner: Owner, op: string, policy: RetryPolicy, thrown: unknown): number | undefined {
    const failures = (owner.journal.state.ops.get(op)?.failures ?? 0) + 1;
    return retryTime(policy, failures, owner.env.store.now(), thrown);
  }

  private attempt(owner: Owner, kind: "effect" | "lookup", op: Op): Attempt {
    const { key, value: input = this.input?.value } = intentOf(op);
    return owner.attempt({ kind, op: op.id, key, timeout: this.timeout, input });
  }

  private encode(op: string, result: unknown): Promise<Value> {
    const subject = { what: `The result of effect ${quote(op)}`, code: "invalid-result" };
    return encodeChecked(this.codec, this.schema, result, subject);
  }
}

function otherInput(op: string) {
  const message = `Effect ${quote(op)} was called with another input than the code now gives. Bring the old input back.`;
  return { code: "code-changed", message, facts: { op } } as const;
}

function lateOutcomeLost(run: string, op: string, cause: unknown): OncewardError {
  const message =
    `Effect ${quote(op)} of run ${quote(run)} came back after its timeout, but that could not be recorded ` +
    `(${messageOf(cause)}). Ask the provider, and resolve its doubt.`;
  return new OncewardError("effect-timeout", message, { run, op }, { cause });
}

function happenedAfterAll(run: string, op: Op): OncewardError {
  const { key } = intentOf(op);
  const message =
    `Effect ${quote(op.id)} of run ${quote(run)} was resolved as not having happened, and the run went on, but its ` +
    `call has now succeeded. It may have happened twice. Look up the key ${key} at the provider.`;
  return new OncewardError("late-effect", message, { run, op: op.id, key });
}
