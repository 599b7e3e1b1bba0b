import { setTimeout as pause } from "node:timers/promises";
import type { PoolClient } from "pg";
import { identityOf } from "../identity.js";
import {
  type Cell,
  type Claim,
  type Filter,
  type Head,
  type JoinedTransaction,
  pastAnyRecord,
  type RunStatement,
  type Snapshot,
  type Store,
  type Transaction,
  type Write,
} from "../store.js";
import { parseAddress } from "./address.js";
import { Batches, retryDelay, runLocked } from "./batches.js";
import { Database, loadDriver } from "./database.js";
import { Heads } from "./heads.js";
import { joinTransaction } from "./joining.js";
import { listRuns } from "./listing.js";
import { Notifications } from "./notifications.js";
import { prepare } from "./schema.js";
import { OpenTransaction } from "./transactions.js";
import {
  appendArguments,
  appendOneArguments,
  fromJson,
  fromText,
  type RunRow,
  textArray,
  toHead,
  toText,
} from "./wire.js";

/** How long a frozen process may hold a lock: its lease within these bounds, or the upper one if it has none. */
const patience = { leastMs: 1000, mostMs: 10_000 };
/** The format that a write stamps on its run. */
const format = 2;
const noEnd = 2 ** 31;
/** A renewal that hangs must leave time for another before the lease ends. */
const renewalMs = 5000;

const anyLanded = (outcomes: string) => outcomes.includes("y");

export async function openPostgres(location: string, options: { readonly create?: boolean } = {}): Promise<Store> {
  const address = parseAddress(location);
  const db = new Database(await loadDriver(), address);
  try {
    await prepare(db, options.create !== false);
    await db.failover.begin();
  } catch (error) {
    await db.close();
    throw error;
  }
  return new PostgresStore(db);
}

class PostgresStore implements Store {
  private readonly batches: Batches;
  private readonly heads = new Heads((ids) => this.readHeads(ids));
  private readonly notifications: Notifications;
  private patienceMs = patience.mostMs;
  private identity?: string;
  private closed?: Promise<void>;

  constructor(private readonly db: Database) {
    this.batches = new Batches((writes) => this.send(writes), db.failover, db.address.timeoutMs);
    this.notifications = new Notifications(db);
  }

  now(): number {
    return this.db.clock.now();
  }

  async append(write: Write): Promise<boolean> {
    const landed = await this.batches.add(write);
    if (landed && write.notify) this.notifications.announce(write.id);
    return landed;
  }

  read(id: string, from: number, to = noEnd): Promise<Snapshot | undefined> {
    if (from < pastAnyRecord) return this.snapshot(id, from, to);
    return this.heads.read(id).then((head) => head && { head, entries: [] });
  }

  list(filter: Filter): ReturnType<Store["list"]> {
    return listRuns(this.db, filter);
  }

  count(): ReturnType<Store["count"]> {
    return this.objects(`SELECT workflow, status, count(*) AS runs FROM ${this.db.schema}.runs GROUP BY 1, 2`);
  }

  async tags(ids: readonly string[]): Promise<string[][]> {
    const { schema } = this.db;
    const found = await this.objects<{ tags: string[] }>(
      `SELECT ARRAY(SELECT tag FROM ${schema}.tags WHERE run = (SELECT serial FROM ${schema}.runs WHERE id = wanted)
         ORDER BY tag) AS tags
       FROM unnest($1::text[]) WITH ORDINALITY AS ids (wanted, place) ORDER BY place`,
      textArray(ids),
    );
    return found.map(({ tags }) => tags);
  }

  async transaction<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    const written: string[] = [];
    const result = await OpenTransaction.run(this.db, this.patienceMs, (open) =>
      work({
        query: (text, parameters) => open.query(text, parameters),
        read: (id, from) =>
          open.ours(async (client) => {
            await this.lock(client, id);
            return this.snapshot(id, from, noEnd, client);
          }),
        append: (write) =>
          open.ours(async (client) => {
            const landed = await this.appendWithin(client, write);
            if (landed && write.notify) written.push(write.id);
            return landed;
          }),
        swap: (key, version, value) => open.ours((client) => this.swapCell(key, version, value, client)),
      }),
    );
    for (const id of written) this.notifications.announce(id);
    return result;
  }

  async join(run: RunStatement): Promise<JoinedTransaction> {
    this.identity ??= await identityOf(this);
    const { db, identity, notifications } = this;
    return joinTransaction(run, { address: db.address, identity, channel: notifications.channel, format });
  }

  async renew(worker: string, leaseMs: number): Promise<void> {
    const wholeMs = Math.ceil(leaseMs);
    this.patienceMs = Math.min(Math.max(wholeMs, patience.leastMs), patience.mostMs);
    await this.db.call("renew_lease", [toText(worker), wholeMs], () => true, { replyMs: renewalMs });
  }

  async claim(worker: string, workflows: readonly string[], limit: number): Promise<Claim> {
    const values = [toText(worker), textArray(workflows), Math.min(limit, noEnd - 1), this.notifications.channel];
    const reply = await this.db.call("claim", [...values, format], (answer) => answer.includes('"serial"'));
    const { heads, nextDue } = fromJson<{ heads: RunRow[]; nextDue: number | null }>(reply);
    return { heads: heads.map(toHead), nextDue };
  }

  owned(worker: string): ReturnType<Store["owned"]> {
    return this.objects(`SELECT id, epoch, length FROM ${this.db.schema}.runs WHERE owner = $1`, toText(worker));
  }

  async retire(worker: string): Promise<void> {
    const { schema } = this.db;
    await this.db.rows(`DELETE FROM ${schema}.workers WHERE id = $1`, [toText(worker)]);
  }

  async cells(keys: readonly string[]): Promise<(Cell | undefined)[]> {
    const text = `SELECT key, value, version FROM ${this.db.schema}.cells WHERE key = ANY ($1::text[])`;
    const found = await this.objects<Cell & { key: string }>(text, textArray(keys));
    const byKey = new Map(found.map(({ key, ...cell }) => [key, cell]));
    return keys.map((key) => byKey.get(key));
  }

  async cellKeys(after: string | undefined, limit: number): Promise<string[]> {
    const text = `SELECT key FROM ${this.db.schema}.cells
      WHERE ($1::text IS NULL OR key > $1) AND key NOT LIKE 'store:%' ORDER BY key LIMIT $2`;
    const found = await this.objects<{ key: string }>(text, after === undefined ? null : toText(after), limit);
    return found.map(({ key }) => key);
  }

  swap(key: string, version: number, value: string): Promise<boolean> {
    return this.swapCell(key, version, value);
  }

  prune(id: string, expect: { length: number; epoch: number }): Promise<boolean> {
    return this.whenUnlocked(id, () => this.db.call("prune_run", [toText(id), expect.length, expect.epoch], anyLanded));
  }

  watch(listener: (id?: string) => void): () => void {
    return this.notifications.watch(listener);
  }

  close(): Promise<void> {
    this.db.failover.grace?.abandon();
    this.closed ??= this.db.close(this.batches.drained()).finally(() => this.notifications.close());
    return this.closed;
  }

  private send(writes: readonly Write[], client?: PoolClient): Promise<string> {
    const one = appendOneArguments(writes);
    const route = { client, isForThisServer: !client };
    if (one) return this.db.call("append_one", [...one, format], anyLanded, route);
    const { channel, sender } = this.notifications;
    return this.db.call("append", [...appendArguments(writes), channel, sender, format], anyLanded, route);
  }

  private appendWithin(client: PoolClient, write: Write): Promise<boolean> {
    const locked = "epoch" in write.expect ? write.id : (write.expect.base?.id ?? write.id);
    return this.whenUnlocked(locked, async () => {
      const outcome = await this.send([write], client);
      // This transaction may hold locks of its own, so it waits where the server can see a deadlock.
      if (outcome === "b") await this.lock(client, locked);
      return outcome;
    });
  }

  private async lock(client: PoolClient, id: string): Promise<void> {
    await this.db.rows(`SELECT FROM ${this.db.schema}.runs WHERE id = $1 FOR NO KEY UPDATE`, [toText(id)], { client });
  }

  private async snapshot(id: string, from: number, to: number, client?: PoolClient): Promise<Snapshot | undefined> {
    const source = `FROM ${this.db.schema}.read($1, $2, $3)`;
    const rows = await this.db.select("*", source, [toText(id), from, Math.min(to, noEnd)], {
      client,
      isFrequent: true,
    });
    const head = rows.shift()?.[1];
    if (!head) return undefined;
    const entries = (rows as [string, string, string][]).map(([position, body, sum]) => ({
      position: Number(position),
      body: fromText(body),
      sum: fromText(sum),
    }));
    return { head: toHead(fromJson(head)), entries };
  }

  private async readHeads(ids: readonly string[]): Promise<(Head | undefined)[]> {
    const source = `FROM unnest($1::text[]) WITH ORDINALITY AS ids (id, turn),
      ${this.db.schema}.read(id, 0, 0) ORDER BY turn`;
    const rows = await this.db.select("content", source, [textArray(ids)], { isFrequent: true });
    return rows.map(([head]) => (head ? toHead(fromJson(head)) : undefined));
  }

  private async swapCell(key: string, version: number, value: string, client?: PoolClient): Promise<boolean> {
    const swapped = (answer: string) => answer === "t";
    return swapped(await this.db.call("swap", [toText(key), version, toText(value)], swapped, { client }));
  }

  private async objects<Row>(query: string, ...values: unknown[]): Promise<Row[]> {
    return fromJson(await this.db.value(`(SELECT coalesce(json_agg(r), '[]') FROM (${query}) r)`, values));
  }

  private async whenUnlocked(id: string, attempt: () => Promise<string>): Promise<boolean> {
    const { timeoutMs } = this.db.address;
    for (let tries = 0, giveUpAt = performance.now() + timeoutMs; performance.now() < giveUpAt; tries++) {
      const outcome = await attempt();
      if (outcome !== "b") return outcome === "y";
      await pause(retryDelay(tries));
    }
    throw runLocked(id, timeoutMs);
  }
}
