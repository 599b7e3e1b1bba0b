// Consume-once (CO), answer receipt (AR), fork determinism (FD) and fork intent (FI) are decided here.
import { append, type CommandOf, type Decision, type Moment, refuse } from "./commands.js";
import { opOf } from "./ids.js";
import { objectionTo } from "./isolation.js";
import { type Op, openOps, type RunState } from "./state.js";

export function askOf(state: RunState, ask: string): Op | undefined {
  const op = state.ops.get(opOf(ask));
  return op?.kind === "ask" && op.handle === ask ? op : undefined;
}

export function acceptsAnswer(state: RunState, op: Op, now: number): boolean {
  return op.kind === "ask" && op.phase === "open" && !state.end && now < (op.deadline ?? Infinity);
}

export function answer(state: RunState, command: CommandOf<"answer">, { now }: Moment): Decision {
  const { ask, value, digest, by } = command;
  const op = askOf(state, ask);
  const receipt = state.receipts.get(ask);
  if (receipt !== undefined) return refuse(receipt === digest ? "duplicate" : "conflict");
  if (!op) return refuse("unknown-ask");
  if (!acceptsAnswer(state, op, now)) return refuse("conflict");
  return append({ type: "answer", at: now, op: op.id, value, digest, by });
}

/** How many records a fork at this ask shares: all before its answer, or all while it was open. */
export function forkPoint(state: RunState, ask: string): number | undefined {
  const op = askOf(state, ask);
  return op && (op.settledAt ?? state.end?.position ?? state.length);
}

export function unsettledWork(state: RunState): Op[] {
  return openOps(state).filter((op) => op.kind === "effect" || op.kind === "child");
}

/** `prefix` is the parent's state at `forkPoint`. The records start the new run's own log. */
export function fork(prefix: RunState, command: CommandOf<"fork">, { now }: Moment): Decision {
  const { id, nonce, ask, value, digest, pins } = command;
  const op = askOf(prefix, ask);
  if (op?.phase !== "open" || prefix.end) return refuse("unknown-ask");
  // Both runs would go on to settle the same effect.
  if (unsettledWork(prefix).length > 0) return refuse("unsettled");
  const objection = pins && objectionTo(prefix, pins);
  if (objection) return refuse("blocked", objection);
  return append(
    { type: "fork", at: now, id, nonce, from: prefix.id, ask, digest, pins },
    { type: "answer", at: now, op: op.id, value, digest },
  );
}
