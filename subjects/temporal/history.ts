import { DatabaseSync } from "node:sqlite";
import { temporal } from "@temporalio/proto";
import { type Damage, damageJson } from "onceward/subject";

const { History } = temporal.api.history.v1;

/** Damages the activity results in the dev server's own file, where each row is a batch of events in protobuf. */
export function damageHistory(file: string, runId: string, how: Damage): number {
  const database = new DatabaseSync(file, { timeout: 30_000 });
  try {
    const tree = Buffer.from(runId.replaceAll("-", ""), "hex");
    const rows = database.prepare("SELECT rowid AS id, data FROM history_node WHERE tree_id = ?").all(tree);
    let changed = 0;
    for (const { id, data } of rows as { id: number; data: Uint8Array }[]) {
      const batch = History.decode(data);
      const results = batch.events.flatMap(
        (event) => event.activityTaskCompletedEventAttributes?.result?.payloads ?? [],
      );
      for (const payload of results) {
        const text = Buffer.from(payload.data ?? []).toString();
        if (damageJson(text, how) === text) continue;
        payload.data = Buffer.from(damageJson(text, how));
        database.prepare("UPDATE history_node SET data = ? WHERE rowid = ?").run(History.encode(batch).finish(), id);
        changed++;
      }
    }
    return changed;
  } finally {
    database.close();
  }
}
