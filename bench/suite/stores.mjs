// Empty stores, and what can be seen of them from outside any contender.
import { existsSync, readFileSync, statSync } from "node:fs";
import { endianness } from "node:os";
import Sqlite from "better-sqlite3";
import pg from "pg";

export function sqliteStore(location, slowSync) {
  return {
    location,
    env: slowSync ? { LD_PRELOAD: slowSync } : {},
    /** Without the write-ahead log, which is reused and does not grow with the data. */
    bytes() {
      if (!existsSync(location)) return 0;
      const db = new Sqlite(location);
      db.pragma("wal_checkpoint(TRUNCATE)");
      db.close();
      return statSync(location).size;
    },
    /** The header of SQLite's WAL index counts transactions, in its third word. */
    commits: () => readFileSync(`${location}-shm`)[`readUInt32${endianness()}`](8),
  };
}

export async function postgresStore(cluster, name, slow) {
  await cluster.sql(`CREATE DATABASE ${name}`);
  if (slow) await cluster.sql(`ALTER DATABASE ${name} SET commit_delay = 2000`);
  const location = cluster.url.replace(/postgres$/, name);
  async function number(text) {
    const client = new pg.Client(location);
    await client.connect();
    return client
      .query({ text, rowMode: "array" })
      .then(({ rows }) => Number(rows[0][0]))
      .finally(() => client.end());
  }
  return {
    location,
    env: {},
    bytes: () =>
      number(`SELECT coalesce(sum(pg_total_relation_size(oid)), 0) FROM pg_class WHERE relkind = 'r'
        AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`),
    /** Only a transaction that writes takes an id. */
    commits: () => number("SELECT pg_snapshot_xmax(pg_current_snapshot())"),
  };
}
