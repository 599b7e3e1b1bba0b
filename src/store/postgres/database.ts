// Connections, and the one way that the store's own statements are sent. Behind a pooler, none leaves state in its session.
import type { Client, PoolClient, QueryArrayConfig } from "pg";
import { OncewardError } from "../../core/errors.js";
import { installedPackage } from "../installed-package.js";
import type { Address } from "./address.js";
import { Clock } from "./clock.js";
import { Connections, connectionClass, type Driver } from "./connections.js";
import { lostRace, storeError } from "./errors.js";
import { Failover, serverToken, walPosition } from "./failover.js";
import { backendId, PreparedStatements } from "./prepared.js";

export type Rows = (string | null)[][];

const connections = 4;

/** The application may have changed how `pg` parses types, for the whole process. */
const asText = { getTypeParser: () => (text: string) => text } as QueryArrayConfig["types"];

export async function loadDriver(): Promise<Driver> {
  try {
    return (await import("pg")).default;
  } catch (error) {
    const installed = installedPackage<Driver>("pg");
    if (installed) return installed;
    const message = 'A postgres:// store needs the package "pg", which could not be loaded. Run: npm install pg';
    throw new OncewardError("missing-dependency", message, { package: "pg" }, { cause: error });
  }
}

/** Where a statement goes: into the transaction that is open on `client`, or else into one of its own. */
export interface Route {
  readonly client?: Client | PoolClient;
  /** A shorter wait for the reply than the store's timeout. */
  readonly replyMs?: number;
  /** For `select`: its text never changes, and it is sent often. */
  readonly isFrequent?: boolean;
  /** For `call`: it rests on an earlier read, so it fails on another server. */
  readonly isForThisServer?: boolean;
}

export class Database {
  readonly clock = new Clock();
  readonly failover = new Failover(this);
  /** The schema's name, quoted for SQL. */
  readonly schema: string;
  private readonly statements: Connections;
  /** Apart from the others, so that users' transactions can never keep a lease from being renewed. */
  private readonly transactions: Connections;
  private readonly borrowed = new Set<PoolClient>();
  /** What has asked a pool for a connection. `pg` would leave it waiting for ever on a pool that has ended. */
  private readonly underWay = new Set<Promise<unknown>>();
  private readonly prepared = new PreparedStatements();
  private closing = false;

  constructor(
    private readonly driver: Driver,
    readonly address: Address,
  ) {
    const { url, timeoutMs } = address;
    this.schema = `"${address.schema}"`;
    // These statements wait for no row lock, so a long silence means that the connection is gone.
    const bounded = connectionClass(driver, url, timeoutMs);
    this.statements = new Connections(driver, bounded, { min: 1, max: connections, timeoutMs });
    this.transactions = new Connections(driver, connectionClass(driver, url), { max: address.transactions, timeoutMs });
  }

  async rows(text: string, values: unknown[] = [], { client, replyMs, isFrequent }: Route = {}): Promise<Rows> {
    const query_timeout = replyMs && Math.min(replyMs, this.address.timeoutMs);
    const config = { text, values, rowMode: "array", types: asText, query_timeout, name: undefined } as const;
    for (const giveUpAt = performance.now() + this.address.timeoutMs; ; ) {
      try {
        return (await (client ? client.query(config) : this.track(this.alone(config, isFrequent)))).rows;
      } catch (error) {
        const mayRepeat = !client && (lostRace(error) || this.prepared.ruleOutAfter(error));
        if (!mayRepeat || performance.now() > giveUpAt) throw this.failure(error);
      }
    }
  }

  /** Selects from the store's schema, and sets the clock by the same reply. */
  async select(columns: string, from: string, values: unknown[], route?: Route): Promise<Rows> {
    const sentAt = performance.now();
    const wanted = route?.isFrequent ? `${columns}, ${backendId}` : columns;
    const rows = await this.rows(`SELECT ${wanted}, date_part('epoch', statement_timestamp()) ${from}`, values, route);
    if (rows[0]) this.clock.observe(Number(rows[0].at(-1)) * 1000, sentAt);
    return rows;
  }

  async value(expression: string, values: unknown[] = [], route?: Route): Promise<string> {
    return (await this.select(expression, "", values, route))[0]?.[0] as string;
  }

  /**
   * Calls one of the schema's functions, which all write. After a failover it first learns whether anything was lost.
   * `wrote` says of the function's answer whether it changed anything.
   */
  async call(name: string, values: unknown[], wrote: (answer: string) => boolean, route?: Route): Promise<string> {
    const call = `${this.schema}.${name}(${values.map((_, index) => `$${index + 1}`)})`;
    for (let { server } = this.failover; server !== undefined; { server } = this.failover) {
      const onServer = `WHERE ${serverToken} = $${values.length + 1}`;
      const [row] = await this.select(`${call}, ${walPosition}`, onServer, [...values, server], {
        isFrequent: true,
        ...route,
      });
      if (!row) {
        await this.failover.moved(server);
        if (route?.isForThisServer) throw this.failover.changed();
        continue;
      }
      const [answer, position] = row as [string, string];
      if (!route?.client && wrote(answer)) this.failover.acknowledge(server, position);
      return answer;
    }
    return this.value(call, values, route);
  }

  /** A connection for one transaction. It waits until one is free. */
  async borrow(): Promise<PoolClient> {
    const client = await this.track(this.transactions.take()).catch((error) => {
      throw this.failure(error);
    });
    this.borrowed.add(client);
    if (!this.closing) return client;
    this.giveBack(client, false);
    throw this.failure(new Error("the store is closed"));
  }

  giveBack(client: PoolClient, reusable: boolean): void {
    if (this.borrowed.delete(client)) this.transactions.giveBack(client, reusable);
  }

  /** A connection outside the pools, not yet opened. */
  client(url = this.address.url): Client {
    return new (connectionClass(this.driver, url, this.address.timeoutMs))();
  }

  failure(error: unknown): OncewardError {
    return storeError(error, this.address.label);
  }

  /** Rolls back open transactions, whose work may never end, and waits for `writes` and all other statements. */
  async close(writes?: Promise<void>): Promise<void> {
    this.closing = true;
    for (const client of this.borrowed) this.giveBack(client, false);
    await writes;
    while (this.underWay.size > 0) await Promise.allSettled(this.underWay);
    await Promise.all([this.statements.close(), this.transactions.close()]);
  }

  private async alone(config: QueryArrayConfig<unknown[]>, isFrequent = false) {
    const client = await this.statements.take();
    let answered = false;
    try {
      config.name = isFrequent ? this.prepared.nameFor(client, config.text) : undefined;
      const result = await client.query(config);
      if (isFrequent && !config.name) this.prepared.observe(client, result.rows[0]?.at(-2));
      answered = true;
      return result;
    } finally {
      this.statements.giveBack(client, answered);
    }
  }

  private track<Result>(work: Promise<Result>): Promise<Result> {
    this.underWay.add(work);
    return work.finally(() => this.underWay.delete(work));
  }
}
