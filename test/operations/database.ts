// The store as someone sees it who has the database and nothing else.
import { existsSync, readFileSync } from "node:fs";
import Sqlite from "better-sqlite3";
import pg from "pg";

const isPostgres = (location: string) => location.startsWith("postgres");

/** In the text, RUNS, RECORDS, TAGS and CELLS stand for the tables. */
export async function sql(location: string, text: string): Promise<Record<string, string>[]> {
  const prefix = isPostgres(location) ? `${new URL(location).searchParams.get("schema") ?? "onceward"}.` : "onceward_";
  const statement = text.replace(/\b(RUNS|RECORDS|TAGS|CELLS)\b/g, (table) => prefix + table.toLowerCase());
  if (isPostgres(location)) {
    const client = new pg.Client(location);
    await client.connect();
    return (await client.query(statement).finally(() => client.end())).rows;
  }
  const db = new Sqlite(location);
  try {
    const prepared = db.prepare<[], Record<string, string>>(statement);
    if (prepared.reader) return prepared.all();
    prepared.run();
    return [];
  } finally {
    db.close();
  }
}

/** Every row of PostgreSQL's tables, or every byte of SQLite's files. Call it with no store open in this process. */
export async function dump(location: string): Promise<string> {
  if (!isPostgres(location)) {
    return [location, `${location}-wal`].map((file) => (existsSync(file) ? readFileSync(file, "latin1") : "")).join("");
  }
  const tables = ["RUNS", "RECORDS", "TAGS", "CELLS"].map((table) => sql(location, `SELECT * FROM ${table}`));
  return JSON.stringify(await Promise.all(tables));
}
