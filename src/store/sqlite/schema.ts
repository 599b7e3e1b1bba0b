import type { Database } from "better-sqlite3";
import { OncewardError, quote } from "../../core/errors.js";

/** "Once" in ASCII, in the file's header. */
const applicationId = 0x4f6e6365;

/** Entry N takes a file from format N to N + 1. A released entry never changes. */
const migrations = [
  `CREATE TABLE onceward_runs (
     serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
     workflow TEXT NOT NULL, parent TEXT, base TEXT, base_length INTEGER,
     length INTEGER NOT NULL, sum TEXT NOT NULL,
     status TEXT NOT NULL, owner TEXT, epoch INTEGER NOT NULL, due INTEGER, recoveries INTEGER NOT NULL, blocked TEXT,
     created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL
   );
   CREATE INDEX onceward_runs_status ON onceward_runs (status);
   CREATE INDEX onceward_runs_workflow ON onceward_runs (workflow);
   CREATE INDEX onceward_runs_workflow_status ON onceward_runs (workflow, status);
   CREATE INDEX onceward_runs_due ON onceward_runs (workflow, due) WHERE due IS NOT NULL;
   CREATE INDEX onceward_runs_owner ON onceward_runs (owner) WHERE owner IS NOT NULL;
   CREATE INDEX onceward_runs_parent ON onceward_runs (parent) WHERE parent IS NOT NULL;
   CREATE INDEX onceward_runs_base ON onceward_runs (base) WHERE base IS NOT NULL;
   -- The key is the run's serial * 2^24 + the record's position, so a log is one range of the table.
   CREATE TABLE onceward_records (key INTEGER PRIMARY KEY, body TEXT NOT NULL, sum TEXT NOT NULL);
   CREATE TABLE onceward_tags (tag TEXT NOT NULL, run INTEGER NOT NULL, PRIMARY KEY (tag, run)) WITHOUT ROWID;
   CREATE INDEX onceward_tags_run ON onceward_tags (run);
   CREATE TABLE onceward_workers (id TEXT PRIMARY KEY, until INTEGER NOT NULL, file TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE onceward_cells (key TEXT PRIMARY KEY, value TEXT NOT NULL, version INTEGER NOT NULL);`,
];

export const positionsPerRun = 2 ** 24;

export function notAStore(path: string, why: string): OncewardError {
  const message = `${quote(path)} is not an Onceward store: ${why}. It was left as it is. Choose another path.`;
  return new OncewardError("not-a-store", message, { path });
}

/** Makes an empty file a store, or brings an older one up to date. It writes nothing to any other file. */
export function prepare(db: Database, path: string): void {
  const format = db.transaction(() => formatOf(db, path))();
  db.pragma("journal_mode = WAL");
  db.pragma("synchronous = FULL");
  // On macOS a plain fsync leaves the data in the drive's cache.
  db.pragma("fullfsync = ON");
  if (format === migrations.length) return;
  db.transaction(() => {
    for (const migration of migrations.slice(formatOf(db, path))) db.exec(migration);
    db.pragma(`application_id = ${applicationId}`);
    db.pragma(`user_version = ${migrations.length}`);
  }).immediate();
}

function formatOf(db: Database, path: string): number {
  const owner = db.pragma("application_id", { simple: true });
  const format = db.pragma("user_version", { simple: true }) as number;
  if (owner !== applicationId) {
    if (owner === 0 && db.prepare("SELECT 1 FROM sqlite_schema").get() === undefined) return 0;
    throw notAStore(path, "it is another application's SQLite database");
  }
  if (format > migrations.length) {
    throw new OncewardError(
      "store-too-new",
      `${quote(path)} has format ${format}, and this Onceward reads up to ${migrations.length}. Upgrade Onceward.`,
      { path, format, supported: migrations.length },
    );
  }
  return format;
}
