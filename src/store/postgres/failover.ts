// Tells a failover or a restart that lost nothing from one that lost commits which this process saw acknowledged.
//
// A write reads the position of the write-ahead log before its own commit record. Once it is acknowledged, every
// server that has that commit has replayed past that position. So a server whose recovery ended at or before it has
// lost the commit, and a synchronous standby never has.
import { OncewardError } from "../../core/errors.js";
import { type LostWrites, lostWritesCell } from "../lost-writes.js";
import type { Database } from "./database.js";
import { isOutage } from "./errors.js";
import { PromotionGrace } from "./promotion-grace.js";

/** Differs between any two servers, and after a restart. It costs nothing to ask, also through a pooler. */
export const serverToken = "date_part('epoch', pg_postmaster_start_time())::text";
export const walPosition = "pg_current_wal_insert_lsn() - '0/0'";

interface Acknowledged {
  readonly position: bigint;
  readonly at: number;
}

export class Failover {
  /** The server that writes are sent to. On any other they do nothing. Undefined if it cannot tell its history. */
  server: string | undefined = "";
  /** Undefined if the server was never promoted, or is known to have lost commits. */
  grace?: PromotionGrace;
  private cluster?: string;
  private acknowledged?: Acknowledged;
  private judging?: Promise<void>;

  constructor(private readonly db: Database) {}

  /** Services that only speak PostgreSQL's protocol may lack these functions, and a standby refuses them. */
  async begin(): Promise<void> {
    try {
      await this.judge();
    } catch (error) {
      if (isOutage((error as Error).cause)) throw error;
      if ((await this.db.value("pg_is_in_recovery()")) === "f") this.server = undefined;
    }
  }

  /** For a write that changed something, on the server that it was meant for. */
  acknowledge(server: string, position: string): void {
    const reached = BigInt(position);
    if (server !== this.server || reached <= (this.acknowledged?.position ?? 0n)) return;
    this.acknowledged = { position: reached, at: this.db.clock.now() };
  }

  /** For a write that was meant for `server` and came to another. Resolves if it can be sent again. */
  moved(server: string): Promise<void> {
    if (server !== this.server) return Promise.resolve();
    this.judging ??= this.judge().finally(() => {
      this.judging = undefined;
    });
    return this.judging;
  }

  /** An append is conditional on a length and an epoch, which another server may have for other records. */
  changed(): OncewardError {
    const message = `PostgreSQL at ${this.db.address.label} has restarted, or another server has taken over. Try again.`;
    return new OncewardError("store-unavailable", message);
  }

  private async judge(): Promise<void> {
    const { db } = this;
    const columns = `${serverToken}, (SELECT system_identifier FROM pg_control_system()),
      least(pg_last_wal_replay_lsn(), pg_current_wal_insert_lsn()) - '0/0',
      left(pg_walfile_name(pg_current_wal_insert_lsn()), 8),
      floor(date_part('epoch', pg_last_xact_replay_timestamp()) * 1000)`;
    const [row] = await db.select(columns, "", []);
    const [server, cluster, switchPoint, timeline, lastReplayedAt] = row as [string, string, string, string, string?];
    // Positions mean nothing in another cluster, such as one that a dump was loaded into.
    const seen = cluster === this.cluster ? this.acknowledged : undefined;
    const timelineNumber = Number.parseInt(timeline, 16);
    const lost = seen && BigInt(switchPoint) <= seen.position;
    const detail =
      lost &&
      `PostgreSQL went on from ${lsn(BigInt(switchPoint))} on timeline ${timelineNumber}, ` +
        `though it had acknowledged commits past ${lsn(seen.position)}`;
    if (detail) {
      const since = lastReplayedAt ? Number(lastReplayedAt) : undefined;
      await this.record({ noticedAt: db.clock.now(), lostAt: seen.at, since, detail });
    }
    this.server = server;
    this.cluster = cluster;
    this.grace = timelineNumber > 1 && !lost ? new PromotionGrace(db, `${cluster}:${timelineNumber}`) : undefined;
    if (lost || !seen) this.acknowledged = undefined;
    // The engine reads the cell after any failure, and before it writes again.
    if (detail) throw new OncewardError("store-unavailable", `The store at ${db.address.label} went back: ${detail}.`);
  }

  private async record(loss: LostWrites): Promise<void> {
    const { schema } = this.db;
    // Other processes notice the same loss, some of them much later.
    await this.db.rows(
      `INSERT INTO ${schema}.cells AS c SELECT $1, $2, 1 WHERE ${schema}.durable()
       ON CONFLICT (key) DO UPDATE SET value = excluded.value, version = c.version + 1
       WHERE (c.value::json ->> 'noticedAt')::bigint < $3`,
      [lostWritesCell, JSON.stringify(loss), loss.lostAt],
    );
  }
}

function lsn(position: bigint): string {
  return `${(position >> 32n).toString(16)}/${(position & 0xffff_ffffn).toString(16)}`.toUpperCase();
}
