// Prepared statements, which spare the server a parse and a plan each time. They stay in the session, so only a
// connection that goes straight to PostgreSQL gets them.
import { createHash } from "node:crypto";
import type { Client, PoolClient } from "pg";
import { sqlState } from "./errors.js";

export const backendId = "pg_backend_pid()";

/** A pooler makes up the process id that it greets with. `pg` has that id, and its types leave it out. */
export function isDirect(client: Client | PoolClient, backend: string | null | undefined): boolean {
  return Number(backend) === (client as { processID?: number }).processID;
}

export class PreparedStatements {
  private readonly direct = new WeakSet<PoolClient>();
  private readonly names = new Map<string, string>();
  private ruledOut = false;

  /** The name under which this connection may keep the statement. `text` must be one of a fixed few. */
  nameFor(client: PoolClient, text: string): string | undefined {
    if (this.ruledOut || !this.direct.has(client)) return undefined;
    const name = this.names.get(text) ?? `onceward_${createHash("sha256").update(text).digest("hex").slice(0, 16)}`;
    this.names.set(text, name);
    return name;
  }

  /** `backend` is what a reply on this connection gave for `backendId`. */
  observe(client: PoolClient, backend: string | null | undefined): void {
    if (isDirect(client, backend)) this.direct.add(client);
  }

  /** True if a statement failed, before it ran, because a proxy that passes for PostgreSQL changed its session. */
  ruleOutAfter(error: unknown): boolean {
    const lostSession = sqlState(error) === "26000" || sqlState(error) === "42P05";
    this.ruledOut ||= lostSession;
    return lostSession;
  }
}
