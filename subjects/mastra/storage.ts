import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createClient } from "@libsql/client";
import { LibSQLStore } from "@mastra/libsql";
import { type Damage, damageJson, type World } from "onceward/subject";

/** The methods of the workflow store that record a run's progress. Leases are left out, so that none is starved. */
const writeMethod = /^(persist|update|write|append|merge)/;

const jsonColumns = [
  ["mastra_workflow_snapshot", "snapshot"],
  ["mastra_workflow_runs", "header"],
  ["mastra_workflow_run_entries", "payload"],
];

/** Mastra's libSQL store, with the raw access to its tables that `dump` and `damage` need. */
export async function openStorage(folder: string, world: World) {
  const url = pathToFileURL(join(folder, "mastra.db")).href;
  const store = new LibSQLStore({ id: "subject", url });
  await store.init();
  const workflows = (await store.getStore("workflows")) as object;
  for (const name of Object.getOwnPropertyNames(Object.getPrototypeOf(workflows))) {
    if (!writeMethod.test(name)) continue;
    const write = Reflect.get(workflows, name).bind(workflows);
    Reflect.set(workflows, name, (...args: unknown[]) => world.write(() => write(...args)));
  }

  const raw = createClient({ url });
  async function records(run: string) {
    const found = [];
    for (const [table, column] of jsonColumns) {
      const sql = `SELECT rowid AS id, json(${column}) AS text FROM ${table} WHERE run_id = ?`;
      const { rows } = await raw.execute(sql, [run]);
      found.push(...rows.map(({ id, text }) => ({ table, column, id: Number(id), text: String(text) })));
    }
    return found;
  }

  return {
    store,
    dump: async (run: string) => (await records(run)).map(({ text }) => text),
    async damage(run: string, how: Damage) {
      const changed = (await records(run)).filter(({ text }) => damageJson(text, how) !== text);
      for (const { table, column, id, text } of changed) {
        const value = how === "truncate" ? "?" : "jsonb(?)";
        await raw.execute(`UPDATE ${table} SET ${column} = ${value} WHERE rowid = ?`, [damageJson(text, how), id]);
      }
      return changed.length;
    },
    async close() {
      raw.close();
      await store.close();
    },
  };
}
