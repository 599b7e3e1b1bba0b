import type { PoolClient, QueryConfig } from "pg";
import { OncewardError } from "../../core/errors.js";
import type { Sql } from "../store.js";
import { refuseTransactionControl, transactionOver } from "../user-sql.js";
import type { Database } from "./database.js";
import { isOutage, sqlState } from "./errors.js";

/** One open transaction, on a connection of its own. Its statements go one at a time, in the order of the calls. */
export class OpenTransaction implements Sql {
  private open = true;
  private last: Promise<unknown> = Promise.resolve();
  private pending = 0;
  /** PostgreSQL refuses all that follows a failed statement. This is the failure to report. */
  private abortedBy: unknown;
  private lost: unknown;

  private constructor(
    private readonly db: Database,
    private readonly client: PoolClient,
  ) {}

  /**
   * A frozen process would hold its locks for ever, so the server ends a transaction that is silent for `patienceMs`.
   * A live one keeps talking, however long `work` takes.
   */
  static async run<Result>(
    db: Database,
    patienceMs: number,
    work: (transaction: OpenTransaction) => Promise<Result>,
  ): Promise<Result> {
    const client = await db.borrow();
    const transaction = new OpenTransaction(db, client);
    const heartbeat = setInterval(() => transaction.beat(), patienceMs / 4).unref();
    let reusable = true;
    try {
      const limits = ["idle_in_transaction_session_timeout", "tcp_user_timeout"];
      const begin = `BEGIN; ${limits.map((name) => `SET LOCAL ${name} = ${patienceMs}`).join("; ")}`;
      await transaction.ours(() => db.rows(begin, [], client));
      const result = await work(transaction);
      await transaction.end(`SELECT ${db.schema}.durable(); COMMIT`);
      return result;
    } catch (error) {
      await transaction.end("ROLLBACK").catch(() => {
        reusable = false;
      });
      throw error;
    } finally {
      clearInterval(heartbeat);
      db.giveBack(client, reusable && transaction.lost === undefined);
    }
  }

  /** The user's SQL fails as itself, unless it is the store that failed. */
  async query<Row>(text: string, parameters: readonly unknown[] = []): Promise<Row[]> {
    refuseTransactionControl(text);
    // The extended protocol takes one statement, so none can hide behind another.
    const config = { text, values: [...parameters], queryMode: "extended" } as QueryConfig;
    return this.ours(async () => (await this.client.query(config)).rows);
  }

  ours<Result>(statement: (client: PoolClient) => Promise<Result>): Promise<Result> {
    return this.open ? this.inTurn(statement) : Promise.reject(transactionOver());
  }

  /** At a commit, a deferred constraint fails as the user's SQL does. */
  private end(text: string): Promise<unknown> {
    this.open = false;
    return this.inTurn((client) => client.query(text));
  }

  private beat(): void {
    if (this.open && this.pending === 0) this.inTurn((client) => client.query(";")).catch(() => {});
  }

  private inTurn<Result>(statement: (client: PoolClient) => Promise<Result>): Promise<Result> {
    this.pending++;
    const result = this.last.then(() => statement(this.client)).catch((error) => this.explain(error));
    this.last = result.catch(() => {}).then(() => this.pending--);
    return result;
  }

  private async explain(error: unknown): Promise<never> {
    const cause = error instanceof OncewardError ? error.cause : error;
    if (sqlState(cause) === "25P02") throw this.abortedBy;
    // With no SQLSTATE it is either the connection, or a parameter that `pg` could not encode.
    const outage = sqlState(cause) === undefined ? !(await this.answers()) : isOutage(cause);
    if (outage) this.lost ??= this.db.failure(error);
    this.abortedBy = outage ? this.lost : error;
    throw this.abortedBy;
  }

  private answers(): Promise<boolean> {
    return this.client.query(";").then(
      () => true,
      () => false,
    );
  }
}
