// Prepared statements, which spare the server a parse and a plan each time. They stay in the session, so only a
// connection that goes straight to PostgreSQL gets them.
import { createHash } from "node:crypto";
import type { Client, PoolClient } from "pg";
import { sqlState } from "./errors.js";

/** A connection that is used less than this is not worth the question. */
const askAtUse = 8;

/** A pooler makes up the process id that it greets with. `pg` has that id, and its types leave it out. */
export async function isDirect(client: Client | PoolClient): Promise<boolean> {
  const { rows } = await client.query({ text: "SELECT pg_backend_pid()::text", rowMode: "array" });
  return Number(rows[0]?.[0]) === (client as { processID?: number }).processID;
}

export class PreparedStatements {
  private readonly sessions = new WeakMap<PoolClient, { uses: number; isDirect: boolean }>();
  private readonly names = new Map<string, string>();
  private ruledOut = false;

  /** The name under which this connection may keep the statement. `text` must be one of a fixed few. */
  nameFor(client: PoolClient, text: string): string | undefined | Promise<undefined> {
    const session = this.sessions.get(client) ?? { uses: 0, isDirect: false };
    if (session.isDirect && !this.ruledOut) return this.names.get(text) ?? this.newName(text);
    this.sessions.set(client, session);
    if (++session.uses !== askAtUse) return undefined;
    return isDirect(client).then((direct) => void Object.assign(session, { isDirect: direct }));
  }

  /** True if a statement failed, before it ran, because a proxy that passes for PostgreSQL changed its session. */
  ruleOutAfter(error: unknown): boolean {
    const lostSession = sqlState(error) === "26000" || sqlState(error) === "42P05";
    this.ruledOut ||= lostSession;
    return lostSession;
  }

  private newName(text: string): string {
    const name = `onceward_${createHash("sha256").update(text).digest("hex").slice(0, 16)}`;
    this.names.set(text, name);
    return name;
  }
}
