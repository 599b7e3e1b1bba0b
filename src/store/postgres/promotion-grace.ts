// Only a process whose own commits are gone can tell that a promoted server lost any, and another may get there first.
// So appends wait for a while after a promotion, which gives that process the time to say so. It does that in a cell or
// in a transaction, where no effect starts.
import { setTimeout } from "node:timers/promises";
import type { Database } from "./database.js";

const graceMs = 5000;

/** The grace of one timeline. It starts with the first append that any process brings there. */
export class PromotionGrace {
  private readonly cameAt = performance.now();
  private readonly closing = new AbortController();
  private ending?: Promise<number>;

  constructor(
    private readonly db: Database,
    private readonly timeline: string,
  ) {}

  /** Resolves once it is over: to that time by `performance.now()`, or to -Infinity if this process came later. */
  end(): Promise<number> {
    this.ending ??= this.waitOut().catch((error) => {
      this.ending = undefined;
      throw error;
    });
    return this.ending;
  }

  /** It then never ends, and so nothing waits for it. */
  abandon(): void {
    this.closing.abort();
  }

  private async waitOut(): Promise<number> {
    const { schema } = this.db;
    const now = "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint";
    // A store with no runs is new, on a server that was promoted at some time.
    const [row] = await this.db.rows(
      `INSERT INTO ${schema}.cells AS c
       SELECT $1, (CASE WHEN EXISTS (SELECT FROM ${schema}.runs) THEN ${now} + $2 ELSE 0 END)::text, 1
       ON CONFLICT (key) DO UPDATE SET version = c.version RETURNING value::bigint - ${now}`,
      [`store:promoted:${this.timeline}`, graceMs],
    );
    const leftMs = Math.min(Number(row?.[0]), graceMs);
    if (performance.now() + leftMs < this.cameAt) return -Infinity;
    return setTimeout(Math.max(leftMs, 0), undefined, { signal: this.closing.signal }).then(
      () => performance.now(),
      () => Infinity,
    );
  }
}
