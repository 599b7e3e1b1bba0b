// How an owner gives a run up by its head alone, for when it has no log to go by.
import type { ParkedRow } from "../../core/lifecycle.js";
import type { Head } from "../../store/store.js";
import type { Environment } from "../environment.js";
import { readHead } from "../log/run-log.js";
import { withRetry, writeRow } from "../log/submit.js";

export type Owned = Pick<Head, "id" | "epoch">;

export function giveBack(env: Environment, { id, epoch }: Owned, rowFor: (head: Head) => ParkedRow): Promise<void> {
  const { store } = env;
  return withRetry(env, async () => {
    for (let head = await readHead(store, id); head?.epoch === epoch; head = await readHead(store, id)) {
      const { status, due, blocked = head.blocked, recoveries = head.recoveries } = rowFor(head);
      const unblocks = status === "running" && head.status === "blocked";
      const parked = { status, due, ...(unblocks ? { recoveries: 0 } : { blocked, recoveries }) };
      if (await writeRow(env, head, { type: "released", parked, records: [] })) return;
    }
  });
}

/** Leaves the run as it is, and due after `ms`. */
export function postpone(env: Environment, run: Owned, ms: number): Promise<void> {
  return giveBack(env, run, ({ status }) => ({ status, due: env.store.now() + ms }));
}
