// The SQL of the SQLite store. Everything here is synchronous, and runs inside the caller's transaction.

import { type Dialect, pageOfRuns } from "../listing.js";
import type { Cell, Filter, Head, ListedHead, Row, Snapshot, Write } from "../store.js";
import type { Database, Statement } from "./database.js";
import { positionsPerRun } from "./schema.js";

/** A run's row as an array, which the drivers make in a third of an object's time. */
type RunRow = readonly unknown[];

const headColumns = `serial, id, workflow, parent, base, base_length, length, sum, status, owner, epoch,
  due, recoveries, blocked, created_at, updated_at`;

const dialect: Dialect = {
  runs: "onceward_runs",
  tags: "onceward_tags",
  columns: headColumns,
  rested: { column: "r.updated_at", condition: "r.owner IS NULL" },
  withRun: (source, serial) => `${source} CROSS JOIN onceward_runs r ON r.serial = ${serial}`,
  walk: (column, value) => ({ condition: `${column} = ${value}` }),
  placeholder: () => "?",
};

const mostSerials = 4096;

function toHead(row: RunRow): Head {
  // biome-ignore format: these are the columns, in their order
  const [serial, id, workflow, parent, from, shared, length, sum, status, owner, epoch, due, recoveries, blocked, createdAt, updatedAt] = row;
  const base = from === null ? null : { id: from, length: shared };
  // biome-ignore format: one line reads better than fifteen
  return { id, serial, workflow, parent, base, status, owner, epoch, due, recoveries, blocked, length, sum, createdAt, updatedAt } as Head;
}

export class Tables {
  private readonly statements = new Map<string, Statement>();
  /** Of the runs at work here. Only hints: a write that was rolled back may have left a wrong one. */
  private readonly serials = new Map<string, number>();

  constructor(readonly db: Database) {}

  sql(text: string): Statement {
    let statement = this.statements.get(text);
    if (!statement) {
      statement = this.db.prepare(text);
      this.statements.set(text, statement);
    }
    return statement;
  }

  append(write: Write, now: number): boolean {
    const { expect, entries, tags, restored } = write;
    const first = "epoch" in expect ? expect.length : (expect.base?.length ?? 0);
    const serial = "epoch" in expect ? this.move(write, expect, now) : this.create(write, first, now);
    if (serial === undefined) return false;
    this.remember(write, serial);
    // Reading reports a stray row past the head. Here it must not fail the other runs that share this commit.
    const insert = this.sql("INSERT OR REPLACE INTO onceward_records (key, body, sum) VALUES (?, ?, ?)");
    let key = serial * positionsPerRun + first;
    for (const { body, sum } of entries) insert.run(key++, body, sum);
    if (restored) {
      const update = this.sql(
        "UPDATE onceward_runs SET length = ?, sum = ?, created_at = ?, updated_at = ? WHERE serial = ?",
      );
      update.run(restored.length, restored.sum, restored.createdAt, restored.updatedAt, serial);
    }
    const changedAt = restored?.updatedAt ?? now;
    if (tags) {
      if ("epoch" in expect) this.sql("DELETE FROM onceward_tags WHERE run = ?").run(serial);
      for (const tag of tags)
        this.sql("INSERT OR IGNORE INTO onceward_tags VALUES (?, ?, ?)").run(tag, serial, changedAt);
    } else if (write.row.owner === null && "epoch" in expect) {
      this.sql("UPDATE onceward_tags SET changed_at = ? WHERE run = ?").run(changedAt, serial);
    }
    return true;
  }

  private create({ id, expect, entries, row, restored }: Write, first: number, now: number): number | undefined {
    if ("epoch" in expect) return undefined;
    const { workflow, parent, base } = expect;
    const needsBase = base && row.status !== "pruned";
    if (needsBase && !this.sql("SELECT 1 FROM onceward_runs WHERE id = ? AND status <> 'pruned'").get(base.id)) return;
    const sum = entries.at(-1)?.sum ?? restored?.sum;
    const { changes, lastInsertRowid } = this.sql(
      `INSERT INTO onceward_runs (id, workflow, parent, base, base_length, length, sum, status, owner, epoch, due,
         recoveries, blocked, created_at, updated_at, revision)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1) ON CONFLICT (id) DO NOTHING`,
    ).run(
      [id, workflow, parent, base?.id ?? null, base?.length ?? null, first + entries.length, sum],
      [row.status, row.owner, row.epoch, row.due, row.recoveries, row.blocked, now, now],
    );
    return changes === 1 ? Number(lastInsertRowid) : undefined;
  }

  private move(write: Write, expect: { length: number; epoch: number }, now: number): number | undefined {
    const { id, entries, row } = write;
    const known = this.serials.get(id);
    if (known !== undefined && row.owner !== null && this.moveInPlace(known, write, expect, now)) return known;
    const found = this.sql(
      "SELECT serial, status, owner, due FROM onceward_runs WHERE id = ? AND length = ? AND epoch = ?",
    )
      .raw()
      .get(id, expect.length, expect.epoch) as [number, Row["status"], string | null, number | null] | undefined;
    if (!found) return undefined;
    const [serial, status, owner, due] = found;
    this.sql(
      `UPDATE onceward_runs SET length = ?, sum = coalesce(?, sum), epoch = ?, recoveries = ?, blocked = ?,
         updated_at = ?, revision = revision + 1 WHERE serial = ?`,
    ).run(expect.length + entries.length, entries.at(-1)?.sum, row.epoch, row.recoveries, row.blocked, now, serial);
    // SQLite rewrites the index of every column that an update names, and most writes change none of these.
    if (status !== row.status || owner !== row.owner || due !== row.due) {
      const update = this.sql("UPDATE onceward_runs SET status = ?, owner = ?, due = ? WHERE serial = ?");
      update.run(row.status, row.owner, row.due, serial);
    }
    return serial;
  }

  /** One statement, for a run at work whose indexed columns stay as they are. False if anything is otherwise. */
  private moveInPlace(serial: number, write: Write, expect: { length: number; epoch: number }, now: number): boolean {
    const { id, entries, row } = write;
    const update = this.sql(
      `UPDATE onceward_runs SET length = length + ?, sum = coalesce(?, sum), recoveries = ?, updated_at = ?,
         revision = revision + 1
       WHERE serial = ? AND +id = ? AND length = ? AND epoch = ? AND +owner = ? AND +status = 'running'
         AND +due IS NULL AND blocked IS NULL`,
    );
    if (row.status !== "running" || row.due !== null || row.blocked !== null || row.epoch !== expect.epoch)
      return false;
    const sum = entries.at(-1)?.sum;
    return (
      update.run(entries.length, sum, row.recoveries, now, serial, id, expect.length, row.epoch, row.owner).changes > 0
    );
  }

  private remember({ id, row }: Write, serial: number): void {
    if (row.owner === null) this.serials.delete(id);
    else if (this.serials.set(id, serial).size > mostSerials) this.serials.clear();
  }

  read(id: string, from: number, to = positionsPerRun): Snapshot | undefined {
    const row = this.sql(`SELECT ${headColumns} FROM onceward_runs WHERE id = ?`).raw().get(id) as RunRow | undefined;
    if (!row) return undefined;
    const head = toHead(row);
    if (from >= positionsPerRun) return { head, entries: [] };
    const zero = head.serial * positionsPerRun;
    const rows = this.sql("SELECT key, body, sum FROM onceward_records WHERE key >= ? AND key < ? ORDER BY key")
      .raw()
      .all(zero + from, zero + Math.min(to, positionsPerRun)) as [number, string, string][];
    return { head, entries: rows.map(([key, body, sum]) => ({ position: key - zero, body, sum })) };
  }

  list(filter: Filter): ListedHead[] {
    const plan = pageOfRuns<Record<string, unknown>>(dialect, filter);
    let step = plan.next();
    while (!step.done)
      step = plan.next(this.sql(step.value.text).all(...step.value.values) as Record<string, unknown>[]);
    return step.value.map((row) => {
      const head = toHead(Object.values(row));
      return filter.order ? { ...head, sortKey: row.sortKey as ListedHead["sortKey"] } : head;
    });
  }

  tags(id: string): string[] {
    const text =
      "SELECT tag FROM onceward_tags WHERE run = (SELECT serial FROM onceward_runs WHERE id = ?) ORDER BY tag";
    return this.sql(text).pluck().all(id) as string[];
  }

  /** The other workers that own a run, with their leases. */
  owners(except: string): { id: string; until: number | null; file: string | null }[] {
    return this.sql(
      `SELECT owner AS id, until, file
       FROM (SELECT DISTINCT owner FROM onceward_runs INDEXED BY onceward_runs_owner WHERE owner IS NOT NULL)
       LEFT JOIN onceward_leases ON id = owner WHERE owner <> ?`,
    ).all(except) as { id: string; until: number | null; file: string | null }[];
  }

  free(owner: string, now: number): void {
    this.sql(
      `UPDATE onceward_tags SET changed_at = (SELECT updated_at FROM onceward_runs WHERE serial = run)
       WHERE run IN (SELECT serial FROM onceward_runs WHERE owner = ?)`,
    ).run(owner);
    this.sql(
      `UPDATE onceward_runs SET owner = NULL, epoch = epoch + 1, recoveries = recoveries + 1, due = ?,
         revision = revision + 1 WHERE owner = ?`,
    ).run(now, owner);
  }

  nextDue(workflows: readonly string[]): number | null {
    const earliest = this.sql("SELECT min(due) FROM onceward_runs WHERE workflow = ? AND due IS NOT NULL").pluck();
    const times = workflows.map((workflow) => earliest.get(workflow) as number | null).filter((time) => time !== null);
    return times.length > 0 ? Math.min(...times) : null;
  }

  take(worker: string, workflows: readonly string[], limit: number, now: number): Head[] {
    const due = this.sql("SELECT serial, due FROM onceward_runs WHERE workflow = ? AND due <= ? ORDER BY due LIMIT ?");
    const own = this.sql(
      `UPDATE onceward_runs SET owner = ?, epoch = epoch + 1, due = NULL, revision = revision + 1
       WHERE serial = ? RETURNING ${headColumns}`,
    ).raw();
    return [...new Set(workflows)]
      .flatMap((workflow) => due.all(workflow, now, limit) as { serial: number; due: number }[])
      .sort((a, b) => a.due - b.due)
      .slice(0, limit)
      .map(({ serial }) => toHead(own.get(worker, serial) as RunRow));
  }

  cell(key: string): Cell | undefined {
    return this.sql("SELECT value, version FROM onceward_cells WHERE key = ?").get(key) as Cell | undefined;
  }

  cellKeys(after: string | undefined, limit: number): string[] {
    const text = `SELECT key FROM onceward_cells WHERE key ${after === undefined ? ">=" : ">"} ?
      AND key NOT GLOB 'store:*' ORDER BY key LIMIT ?`;
    return this.sql(text)
      .pluck()
      .all(after ?? "", limit) as string[];
  }

  swap(key: string, version: number, value: string): boolean {
    if ((this.cell(key)?.version ?? 0) !== version) return false;
    this.sql("INSERT OR REPLACE INTO onceward_cells VALUES (?, ?, ?)").run(key, value, version + 1);
    return true;
  }

  prune(id: string, expect: { length: number; epoch: number }, now: number): boolean {
    if (this.sql("SELECT 1 FROM onceward_runs WHERE base = ? AND +status <> 'pruned'").get(id)) return false;
    const serial = this.sql(
      `UPDATE onceward_runs SET status = 'pruned', owner = NULL, epoch = epoch + 1, due = NULL, blocked = NULL,
         updated_at = ?, revision = revision + 1 WHERE id = ? AND length = ? AND epoch = ? RETURNING serial`,
    )
      .pluck()
      .get(now, id, expect.length, expect.epoch) as number | undefined;
    if (serial === undefined) return false;
    const zero = serial * positionsPerRun;
    this.sql("DELETE FROM onceward_records WHERE key >= ? AND key < ?").run(zero, zero + positionsPerRun);
    this.sql("DELETE FROM onceward_tags WHERE run = ?").run(serial);
    return true;
  }
}
