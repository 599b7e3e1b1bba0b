import { quote } from "../../core/errors.js";
import type { InstantKind, Value } from "../../core/records.js";
import type { Op } from "../../core/state.js";
import type { Sql } from "../../store/store.js";
import { checkFunction, optionalMilliseconds } from "../arguments.js";
import { checkOptions } from "../known-options.js";
import type { Codec } from "../values/codec.js";
import { checkSchema, encodeChecked, type Schema } from "../values/schemas.js";
import type { Attempt } from "../worker/attempt.js";
import type { StepAttempt, StepOptions } from "../workflow/context.js";
import { type DeclaredInput, declareInput } from "./input.js";
import { type Delivery, decodeOutcome, deliverResult, type Operation, type Owner } from "./operation.js";
import { oneAttempt, type RetryPolicy, retryPolicy, retryTime } from "./retry.js";

type Options = StepOptions & { schema?: Schema };

const optionNames = ["input", "retry", "timeout", "schema"];

abstract class Repeatable implements Operation {
  readonly kind = "step";
  readonly schema?: Schema;
  readonly input?: DeclaredInput;
  protected readonly timeout?: number;
  private readonly retry: RetryPolicy;

  constructor(
    private readonly codec: Codec,
    options: Options | undefined,
  ) {
    checkOptions("a step", options, optionNames);
    this.input = declareInput(codec, options?.input);
    this.schema = options?.schema;
    checkSchema("A step's schema", this.schema);
    this.timeout = optionalMilliseconds("A step's timeout", options?.timeout);
    this.retry = retryPolicy(options?.retry) ?? oneAttempt;
  }

  abstract perform(owner: Owner, id: string): Promise<unknown>;

  close(owner: Owner, op: string, reason: Error): Promise<unknown> {
    const value = this.codec.encodeThrown(reason);
    return owner.submit({ type: "fail", op, kind: "step", value, digest: this.input?.digest });
  }

  deliver(op: Op): Delivery | Promise<Delivery> {
    return deliverResult(this.codec, op, this.schema);
  }

  protected encode(id: string, result: unknown): Value | Promise<Value> {
    const what = `The result of step ${quote(id)}`;
    if (!this.schema) return this.codec.encode(result, what);
    return encodeChecked(this.codec, this.schema, result, { what, code: "invalid-result" });
  }

  protected fail(owner: Owner, attempt: Attempt, thrown: unknown) {
    const { op, number, used, took } = attempt;
    const retryAt = retryTime(this.retry, number, owner.env.store.now(), thrown);
    const value = this.codec.encodeThrown(thrown);
    return owner.submit({ type: "fail", op, kind: "step", value, retryAt, used, took, digest: this.input?.digest });
  }
}

export class Step extends Repeatable {
  constructor(
    codec: Codec,
    private readonly work: (attempt: StepAttempt) => unknown,
    options?: Options,
  ) {
    checkFunction("The second argument of ctx.step(name, fn)", work);
    super(codec, options);
  }

  async perform(owner: Owner, op: string): Promise<void> {
    const holds = owner.holdsRun();
    if (holds !== true && !(await holds)) return;
    const attempt = owner.attempt({ kind: "step", op, timeout: this.timeout, input: this.input?.value });
    let value: Value;
    try {
      const encoded = this.encode(op, await attempt.call(this.work));
      value = typeof encoded === "string" ? encoded : await encoded;
    } catch (thrown) {
      if (!attempt.dropped) await this.fail(owner, attempt, thrown);
      return;
    }
    const { used, took } = attempt;
    await owner.submit({ type: "complete", op, kind: "step", value, used, took, digest: this.input?.digest });
  }
}

/** A step whose SQL commits with its record. A crash leaves neither, so it is safe to repeat. */
export class TransactionStep extends Repeatable {
  readonly acts = true;

  constructor(
    codec: Codec,
    private readonly work: (transaction: Sql & StepAttempt) => unknown,
    options?: Options,
  ) {
    checkFunction("The second argument of ctx.transaction(name, fn)", work);
    super(codec, options);
  }

  async perform(owner: Owner, op: string): Promise<unknown> {
    const attempt = owner.attempt({ kind: "transaction", op, timeout: this.timeout, input: this.input?.value });
    const outcome = await owner.journal.transact(async ({ query }) => {
      const result = await attempt.call((given) => this.work(Object.assign(given, { query })));
      const value = await this.encode(op, result);
      return {
        type: "complete",
        op,
        kind: "step",
        value,
        used: attempt.used,
        took: attempt.took,
        digest: this.input?.digest,
        acted: true,
      };
    });
    if (outcome && "thrown" in outcome) return attempt.dropped || this.fail(owner, attempt, outcome.thrown);
    return outcome && owner.handleRefusal(outcome);
  }
}

/** A value that is recorded as it is: a time, a random number, a patch marker, or something emitted. */
export function recorded(codec: Codec, kind: InstantKind, make: (owner: Owner) => Value): Operation {
  return {
    kind,
    perform: (owner, op) => owner.submit({ type: "complete", op, kind, value: make(owner) }),
    deliver: (op) => (kind === "emit" ? { value: undefined } : decodeOutcome(codec, op)),
  };
}
