// The one way in for extensions. Besides this file they import only the engine's plain helpers and public types, which
// test/core/layers.test.ts lists. The engine imports no extension.
import { invalidArgument } from "./arguments.js";
import type { Client } from "./client/client.js";
import { type Engine, seamKey } from "./engine.js";

/** What the functions below work with. */
export function seamOf(engine: Engine): Client {
  const client = (engine as { [seamKey]?: Client } | undefined)?.[seamKey];
  if (client) return client;
  throw invalidArgument("The engine", "what open() resolves to", engine);
}

export type { ByOptions, Client, Receipt } from "./client/client.js";
export type { Environment } from "./environment.js";

// Read runs, and wait for them to change.

export { blockedRow, loadOrBlock } from "./blocking.js";
export { engineClosed, type Follower } from "./client/changes.js";
export { eachHead, eachListed, type RunFilter } from "./client/listing.js";
export { ownView, type RunView, viewOf } from "./client/views.js";
export { askName } from "./driven-runs.js";
export { stemsOf } from "./family.js";
export { blockOf } from "./log/rows.js";
export { RunLog, readHead } from "./log/run-log.js";
export { RecentMap } from "./recent-map.js";
export { effectUnderWay, isStorable, surroundings } from "./replay/surroundings.js";
export { pollMs } from "./worker/worker.js";

// Write to a run as a client.

export { notAllowed, senderOf } from "./client/ballots.js";
export { type ForkOptions, fork } from "./client/forking.js";
export { resolve } from "./client/messages.js";
export { changeRow, withRetry } from "./log/submit.js";
export { submitAsClient } from "./operations/pending-calls.js";

// Hold a run as its owner, keep notes in it, and carry out its effects.

export type { JointRequest, ParkedRow } from "./log/journal.js";
export { Effect } from "./operations/effect.js";
export { declareInput } from "./operations/input.js";
export type { Delivery } from "./operations/operation.js";
export type { HeldRun } from "./ownership/held-run.js";
export { Holder } from "./ownership/holder.js";
export { Takeover, type TakeoverRequest } from "./ownership/takeover.js";
export { startNonce } from "./rollback/nonce.js";
export { markIfDemanded } from "./rollback/restarts.js";
