import type { PoolClient } from "pg";
import { OncewardError, quote } from "../../core/errors.js";
import type { Database } from "./database.js";
import { functions } from "./functions.js";

/** Entry N takes a schema from format N to N + 1. A released entry never changes. */
const migrations = [
  (s: string) => `
    CREATE TABLE ${s}.onceward_format (format integer NOT NULL);
    INSERT INTO ${s}.onceward_format VALUES (0);
    -- A step changes no indexed column, so with room on the page it rewrites no index.
    CREATE TABLE ${s}.runs (
      serial bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      epoch bigint NOT NULL, due bigint, created_at bigint NOT NULL, updated_at bigint NOT NULL,
      length integer NOT NULL, base_length integer, recoveries integer NOT NULL,
      id text COLLATE "C" NOT NULL UNIQUE, workflow text COLLATE "C" NOT NULL,
      parent text COLLATE "C", base text COLLATE "C", status text COLLATE "C" NOT NULL, owner text COLLATE "C",
      sum text NOT NULL, blocked text
    ) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000);
    CREATE INDEX runs_status ON ${s}.runs (status, serial);
    CREATE INDEX runs_workflow ON ${s}.runs (workflow, serial);
    CREATE INDEX runs_workflow_status ON ${s}.runs (workflow, status, serial);
    CREATE INDEX runs_due ON ${s}.runs (workflow, due) WHERE due IS NOT NULL;
    CREATE INDEX runs_owner ON ${s}.runs (owner) WHERE owner IS NOT NULL;
    CREATE INDEX runs_parent ON ${s}.runs (parent, serial) WHERE parent IS NOT NULL;
    CREATE INDEX runs_base ON ${s}.runs (base, serial) WHERE base IS NOT NULL;
    CREATE TABLE ${s}.records (
      run bigint, position integer, sum text NOT NULL, body text NOT NULL, PRIMARY KEY (run, position));
    CREATE TABLE ${s}.tags (run bigint, tag text COLLATE "C", PRIMARY KEY (run, tag))
      WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000);
    CREATE INDEX tags_tag ON ${s}.tags (tag, run);
    CREATE TABLE ${s}.workers (id text COLLATE "C" PRIMARY KEY, until bigint NOT NULL);
    CREATE TABLE ${s}.cells (key text COLLATE "C" PRIMARY KEY, value text NOT NULL, version bigint NOT NULL);
    ${functions(s)}`,
];

/** Makes a missing or empty schema a store, or brings an older one up to date. It writes to no other schema. */
export async function prepare(db: Database, create: boolean): Promise<void> {
  await checkServer(db);
  const { format } = await inspect(db);
  if (format === migrations.length) return;
  if (format === 0 && !create) {
    const { schema, label } = db.address;
    const message = `There is no store in schema ${quote(schema)} at ${label}. Check the URL.`;
    throw new OncewardError("not-a-store", message, { schema });
  }
  const client = await db.borrow();
  try {
    await migrate(db, client);
  } finally {
    // Closing the connection also rolls back a migration that failed.
    db.giveBack(client, false);
  }
}

async function migrate(db: Database, client: PoolClient): Promise<void> {
  const run = (text: string, values?: unknown[]) => db.rows(text, values, client);
  await run("BEGIN ISOLATION LEVEL READ COMMITTED");
  // A process that freezes here must not keep all others from starting.
  await run("SET LOCAL idle_in_transaction_session_timeout = '30s'");
  await run("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [`onceward schema ${db.address.schema}`]);
  const { format, exists } = await inspect(db, client);
  if (!exists) {
    await refuseToHideTables(db, client);
    await run(`CREATE SCHEMA ${db.schema}`);
  }
  for (const migration of migrations.slice(format)) await run(migration(db.schema));
  await run(`UPDATE ${db.schema}.onceward_format SET format = $1 WHERE ${db.schema}.durable()`, [migrations.length]);
  await run("COMMIT");
}

/** By default, the schema with a role's name comes first on its search path as soon as it exists. */
async function refuseToHideTables(db: Database, client: PoolClient): Promise<void> {
  const { schema, label } = db.address;
  const hides = `current_user = $1 AND current_setting('search_path') LIKE '"$user"%'
    AND EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema())`;
  if ((await db.value(hides, [schema], client)) !== "t") return;
  throw new OncewardError(
    "not-a-store",
    `Schema ${quote(schema)} was not made at ${label}: it has the role's name, so the role's next ` +
      "CREATE TABLE IF NOT EXISTS would go there and hide the table in use. Name another with ?schema= in the URL.",
    { schema },
  );
}

async function inspect(db: Database, client?: PoolClient): Promise<{ format: number; exists: boolean }> {
  const { schema, label } = db.address;
  const [found] = await db.rows(
    `SELECT count(c.oid), bool_or(c.relname = 'onceward_format')
     FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = $1 GROUP BY n.oid`,
    [schema],
    client,
  );
  if (!found || found[0] === "0") return { format: 0, exists: found !== undefined };
  if (found[1] !== "t") {
    throw new OncewardError(
      "not-a-store",
      `Schema ${quote(schema)} at ${label} is not an Onceward store: it holds another application's tables. ` +
        "It was left as it is. Name another with ?schema= in the URL.",
      { schema },
    );
  }
  const format = Number(await db.value(`(SELECT format FROM ${db.schema}.onceward_format)`, [], client));
  if (format > migrations.length) {
    throw new OncewardError(
      "store-too-new",
      `Schema ${quote(schema)} has format ${format}, and this Onceward reads up to ${migrations.length}. ` +
        "Upgrade Onceward.",
      { schema, format, supported: migrations.length },
    );
  }
  return { format, exists: true };
}

async function checkServer(db: Database): Promise<void> {
  const settings = ["server_version_num", "server_encoding", "fsync"].map((name) => `current_setting('${name}')`);
  const [version, encoding, fsync] = (await db.select(settings.join(), "", []))[0] as string[];
  const { label } = db.address;
  if (Number(version) < 120_000) {
    throw new OncewardError("not-a-store", `The server at ${label} is older than PostgreSQL 12. Upgrade it.`);
  }
  if (encoding !== "UTF8" && encoding !== "SQL_ASCII") {
    const message = `The database at ${label} has the encoding ${encoding}. Use one made with ENCODING 'UTF8'.`;
    throw new OncewardError("not-a-store", message, { encoding });
  }
  // Unlike synchronous_commit, no session can correct this.
  if (fsync === "off") {
    const message = `PostgreSQL at ${label} runs with fsync=off: after a power cut, effects can repeat. Turn it on.`;
    process.emitWarning(message, { code: "ONCEWARD_FSYNC_OFF" });
  }
}
