// A timeout or a lost lease ends the wait for an effect's call, but not the call. It may still reach the provider.
import type { ClientCommand } from "../../core/commands.js";
import { openOps, type RunState } from "../../core/state.js";
import type { Environment } from "../environment.js";
import { submit, withRetry } from "../log/submit.js";
import type { CallOutcome } from "../worker/attempt.js";

/** How long a run stays at work for a call that is overdue. After that it rests in doubt until the call is back. */
const overdueCallWaitMs = 5000;

/** Whether the log has an intent with no outcome. */
export function hasCallInFlight(state: RunState): boolean {
  return openOps(state, "acting").some(({ phase }) => phase === "running");
}

/** Makes the call, and keeps it in `env.pendingCalls` until it is back. */
export function trackCall({ pendingCalls }: Environment, key: string, call: () => unknown): Promise<unknown> {
  const promise = new Promise((resolve) => resolve(call()));
  const end = (outcome: CallOutcome) => {
    if (pendingCalls.get(key) === tracked) pendingCalls.delete(key);
    return outcome;
  };
  const tracked: Promise<CallOutcome> = promise.then(
    (result) => end({ result }),
    (thrown) => end({ thrown }),
  );
  pendingCalls.set(key, tracked);
  return promise;
}

/** Undefined if the call is still pending after a short wait. */
export function awaitOverdue({ host }: Environment, call: Promise<CallOutcome>): Promise<CallOutcome | undefined> {
  return new Promise((resolve) => {
    const callOff = host.after(overdueCallWaitMs, () => resolve(undefined));
    void call.then(resolve).then(callOff);
  });
}

/** For what a call brings once its run is no longer ours: it is sent as any client would send it. */
export async function submitAsClient(env: Environment, run: string, command: ClientCommand) {
  const log = await withRetry(env, () => env.logs.load(run));
  const { refused } = await submit(env, log, command);
  return { refused, state: log.state };
}
