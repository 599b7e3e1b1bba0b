import { join } from "node:path";
import type { BaseCheckpointSaver } from "@langchain/langgraph";
import { type Damage, damageJson, type Setup, type World } from "onceward/subject";

/** A saver, with the raw access to its tables that `dump` and `damage` need. */
export interface Storage {
  saver: BaseCheckpointSaver;
  dump(run: string): Promise<string[]>;
  damage(run: string, how: Damage): Promise<number>;
  close(): Promise<void>;
}

type Row = { id: string; value: Buffer | null };
type Query = (sql: string, ...values: unknown[]) => Promise<Row[]>;

function rawAccess(query: Query, rowId: string, columns: [table: string, column: string][]) {
  const rows = async (run: string) => {
    const found = [];
    for (const [table, column] of columns) {
      const sql = `SELECT ${rowId} AS id, ${column} AS value FROM ${table} WHERE thread_id = ?`;
      for (const { id, value } of await query(sql, run)) found.push({ table, column, id, text: String(value ?? "") });
    }
    return found;
  };
  return {
    dump: async (run: string) => (await rows(run)).map(({ text }) => text),
    async damage(run: string, how: Damage) {
      const changed = (await rows(run)).filter(({ text }) => damageJson(text, how) !== text);
      for (const { table, column, id, text } of changed) {
        await query(`UPDATE ${table} SET ${column} = ? WHERE ${rowId} = ?`, Buffer.from(damageJson(text, how)), id);
      }
      return changed.length;
    },
  };
}

async function openSqlite(folder: string): Promise<Storage> {
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  const saver = SqliteSaver.fromConnString(join(folder, "checkpoints.db"));
  const query: Query = async (sql, ...values) => {
    const statement = saver.db.prepare(sql);
    if (statement.reader) return statement.all(...values) as Row[];
    statement.run(...values);
    return [];
  };
  const raw = rawAccess(query, "rowid", [
    ["checkpoints", "checkpoint"],
    ["writes", "value"],
  ]);
  return { saver, ...raw, close: async () => void saver.db.close() };
}

async function openPostgres(url: string): Promise<Storage> {
  const { PostgresSaver } = await import("@langchain/langgraph-checkpoint-postgres");
  const { Pool } = await import("pg");
  const pool = new Pool({ connectionString: url });
  const saver = new PostgresSaver(pool);
  await saver.setup();
  const query: Query = async (sql, ...values) => {
    let count = 0;
    return (
      await pool.query(
        sql.replaceAll("?", () => `$${++count}`),
        values,
      )
    ).rows;
  };
  const raw = rawAccess(query, "ctid", [
    ["checkpoint_blobs", "blob"],
    ["checkpoint_writes", "blob"],
  ]);
  return { saver, ...raw, close: () => pool.end() };
}

export async function openStorage({ folder, url }: Setup["store"], world: World): Promise<Storage> {
  const storage = await (url ? openPostgres(url) : openSqlite(folder));
  const { saver } = storage;
  const [put, putWrites] = [saver.put.bind(saver), saver.putWrites.bind(saver)];
  saver.put = (...args) => world.write(() => put(...args));
  saver.putWrites = (...args) => world.write(() => putWrites(...args));
  return storage;
}
