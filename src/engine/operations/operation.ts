// An operation is one call on the context. It knows how to get itself recorded, and how to read its record back.
import type { Decision } from "../../core/commands.js";
import { messageOf, OncewardError, quote, type Reason } from "../../core/errors.js";
import type { Digest } from "../../core/records.js";
import type { Op, OpKind, RunState } from "../../core/state.js";
import type { Environment } from "../environment.js";
import type { Journal, JournalRequest } from "../log/journal.js";
import type { Codec } from "../values/codec.js";
import { type Schema, validate } from "../values/schemas.js";
import type { Attempt, AttemptPlan } from "../worker/attempt.js";
import type { Pins } from "../worker/pins.js";
import type { Starter } from "../worker/starter.js";
import type { Workflow } from "../workflow/workflow.js";
import type { DeclaredInput } from "./input.js";

/** A run as its owner has it, for operations to work on. */
export interface Owner {
  readonly env: Environment;
  readonly workflow: Workflow;
  readonly journal: Journal;
  readonly pins: Pins;
  readonly starter: Starter;
  /** Like the journal's, and a refusal that concerns the whole run stops it. */
  submit(request: JournalRequest): Promise<Decision>;
  handleRefusal(decision: Decision): void;
  block(reason: Reason): void;
  /** Whether the run is still ours. It asks the store unless the lease proves it. */
  holdsRun(): boolean | Promise<boolean>;
  attempt(plan: AttemptPlan): Attempt;
  /** For an owner whose operations would get other ids after a rollback: a key that would not change. */
  firstKey?(op: string): string | undefined;
}

/** What workflow code gets from a settled operation. */
export type Delivery = { readonly value: unknown } | { readonly error: unknown };

/** An ask's question or a child's input, by which the call can find its record out of order. */
export interface Subject {
  /** It may be costly to read. */
  readonly digest: Digest;
  /** Also says which of the equal calls this is. `Occurrences` sets it. */
  uniqueDigest?: () => Digest;
}

export interface Operation {
  readonly kind: OpKind;
  /** What an answer, message or result must fit. */
  readonly schema?: Schema;
  readonly input?: DeclaredInput;
  /** It changes the world: an effect or a transaction. */
  readonly acts?: boolean;
  readonly subject?: Subject;
  /** When workflow code aborts it, the wait ends as if it had timed out. */
  readonly abortSignal?: AbortSignal;
  /** How the recorded operation differs from this call, if it does. */
  mismatch?(op: Op, state: RunState): string | undefined;
  /** Makes one move towards a record. Steps and effects are performed again until they settle. */
  perform(owner: Owner, id: string): Promise<unknown>;
  /** Brings it to an early end, once it is aborted. What has none, such as an effect, is seen through. */
  close?(owner: Owner, id: string, reason: Error): Promise<unknown>;
  /** Throws if the record cannot be used, which blocks the run. */
  deliver(op: Op, state: RunState): Delivery | Promise<Delivery>;
}

export const expire: Operation["close"] = (owner, op) => owner.submit({ type: "expire", op });

export function unusable(op: Op, error: unknown): OncewardError {
  const facts = error instanceof OncewardError ? error.facts : {};
  const message = `Record ${op.settledAt}, of ${quote(op.id)}, cannot be loaded. ${messageOf(error)}`;
  return new OncewardError("invalid-state", message, { ...facts, op: op.id, position: op.settledAt });
}

export function decodeOutcome(codec: Codec, op: Op): Delivery {
  try {
    if (op.outcome?.is === "value") return { value: codec.decode(op.outcome.value) };
    return op.outcome?.is === "error" ? { error: codec.decode(op.outcome.value) } : { value: undefined };
  } catch (error) {
    throw unusable(op, error);
  }
}

/** A result was checked when it was written, so one that no longer fits is invalid state. */
export function deliverResult(codec: Codec, op: Op, schema: Schema | undefined): Delivery | Promise<Delivery> {
  const delivery = decodeOutcome(codec, op);
  if (!schema || "error" in delivery) return delivery;
  return validate(schema, delivery.value, { what: "The stored result", code: "invalid-state" }).then(
    (value) => ({ value }),
    (error) => Promise.reject(unusable(op, error)),
  );
}
