// Operations that wait for the world: signals and sleeps.
import { OncewardError, quote } from "../../core/errors.js";
import type { JsonSchema } from "../../core/records.js";
import type { Op } from "../../core/state.js";
import { type Duration, invalidArgument, milliseconds, optionalMilliseconds } from "../arguments.js";
import { checkOptions } from "../known-options.js";
import type { Codec } from "../values/codec.js";
import { checkSchema, type Schema, sameJsonSchema, toJsonSchema, validate } from "../values/schemas.js";
import type { SignalOptions } from "../workflow/context.js";
import { recordWait } from "./backlog.js";
import { type Delivery, decodeOutcome, expire, type Operation, unusable } from "./operation.js";

export function signal(codec: Codec, name: string, options: SignalOptions & { schema?: Schema } = {}): Operation {
  checkOptions("ctx.signal()", options, ["schema", "timeout", "signal"]);
  const { schema } = options;
  checkSchema("A signal's schema", schema);
  const timeout = optionalMilliseconds("A signal's timeout", options.timeout);
  return {
    kind: "signal",
    schema,
    abortSignal: checkAbortSignal(options.signal),
    perform: (owner, op) => recordWait(owner, { type: "wait", op, name, schema: toJsonSchema(schema), timeout }),
    close: expire,
    deliver: (op) => deliverSignal(codec, op, schema),
  };
}

export function sleep(duration: Duration): Operation {
  const ms = milliseconds("A sleep's duration", duration);
  return {
    kind: "sleep",
    perform: (owner, op) => owner.submit({ type: "sleep", op, duration: ms }),
    close: expire,
    deliver: () => ({ value: undefined }),
  };
}

export function checkAbortSignal(signal: AbortSignal | undefined): AbortSignal | undefined {
  if (signal === undefined || signal instanceof AbortSignal) return signal;
  throw invalidArgument("signal", "an AbortSignal that the workflow's own code aborts", signal);
}

export function timedOut(op: Op, kind: "ask" | "signal"): Delivery {
  const message = `Nothing came for the ${kind} ${quote(op.id)} in time. Catch this error, or give a longer timeout.`;
  return { error: new OncewardError(`${kind}-timeout`, message, { op: op.id, deadline: op.deadline }) };
}

async function deliverSignal(codec: Codec, op: Op, schema: Schema | undefined): Promise<Delivery> {
  if (op.outcome?.is === "expired") return timedOut(op, "signal");
  const { value } = decodeOutcome(codec, op) as Extract<Delivery, { value: unknown }>;
  const subject = { what: `The signal ${quote(op.id)}`, code: "invalid-signal" };
  try {
    return { value: await validate(schema, value, subject) };
  } catch (error) {
    // Under the schema that it was taken with, the value is the sender's mistake. Under another, the code has moved on.
    const stored = (op.opening as { schema?: JsonSchema }).schema;
    if (sameJsonSchema(stored, toJsonSchema(schema))) return { error };
    throw unusable(op, error);
  }
}
