import type { RunState } from "../../core/state.js";
import type { Environment } from "../environment.js";
import type { Host } from "../host.js";
import { Notifier } from "../notifier.js";
import type { Workflow } from "../workflow/workflow.js";
import { Replay } from "./replay.js";

/** Code that waits this long on nothing but itself is given up on. */
const longestSilence = 10_000;

/** Resolves once no microtask is left. Now and then it gives the event loop a whole turn, so a long replay blocks nothing. */
function microtasksDrained(host: Host, turn: number): Promise<void> {
  return new Promise((resolve) => (turn % 1024 === 1023 ? host.after(0, resolve) : process.nextTick(resolve)));
}

/**
 * Replays a log through the code and fires nothing. Afterwards `trouble` says if they do not match, and `waiting`
 * holds the calls that the run is at.
 */
export async function rehearse(env: Pick<Environment, "codec" | "host">, workflow: Workflow, state: RunState) {
  const { codec, host } = env;
  const notifier = new Notifier(host);
  const replay = new Replay({ workflow, state, codec, host, onMove: notifier.notify });
  await replay.begin();
  for (let turn = 0; !replay.trouble; turn++) {
    await microtasksDrained(host, turn);
    if (await replay.deliverNext()) continue;
    if (replay.caughtUp || replay.trouble) break;
    const left = Math.min(replay.patienceLeft(), longestSilence);
    if (left <= 0 || !(await notifier.wait(left))) replay.blockOnMissingCall();
  }
  replay.stop();
  return replay as Pick<Replay, "trouble" | "waiting" | "outcome">;
}
