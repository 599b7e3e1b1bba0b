import { randomBytes } from "node:crypto";
import type { Client } from "pg";
import type { Database } from "./database.js";
import { backendId, isDirect } from "./prepared.js";
import { fromText } from "./wire.js";

/** What `pg` has and its types leave out. */
type Listener = Client & { unref(): void };

const reconnectMs = 500;

/** Tells watchers of writes: this store's own at once, and other processes' through LISTEN. */
export class Notifications {
  /** Starts each payload, so that a store can skip the echo of its own writes. */
  readonly sender = randomBytes(8).toString("hex");
  readonly channel: string;
  private readonly listeners = new Set<(id?: string) => void>();
  private client?: Listener;
  private retry?: NodeJS.Timeout;
  private closed = false;

  constructor(private readonly db: Database) {
    this.channel = `onceward.${db.address.schema}`.slice(0, 63);
  }

  watch(listener: (id?: string) => void): () => void {
    this.listeners.add(listener);
    if (!this.client && !this.closed) void this.listen();
    return () => this.listeners.delete(listener);
  }

  announce(id?: string): void {
    for (const listener of this.listeners) listener(id);
  }

  close(): void {
    this.closed = true;
    this.listeners.clear();
    clearTimeout(this.retry);
    void this.client?.end();
  }

  private async listen(): Promise<void> {
    const { listenUrl } = this.db.address;
    const client = this.db.client(listenUrl) as Listener;
    this.client = client;
    let pooled = false;
    client.on("notification", ({ payload = "" }) => {
      if (!payload.startsWith(this.sender)) this.announce(fromText(payload.slice(this.sender.length)) || undefined);
    });
    client.once("end", () => {
      if (!this.closed && !pooled) this.retry = setTimeout(() => void this.listen(), reconnectMs).unref();
    });
    try {
      await client.connect();
      client.unref();
      // LISTEN would stay behind on a connection that a pooler shares.
      const [row] = await this.db.rows(`SELECT ${backendId}`, [], { client });
      pooled = listenUrl === undefined && !isDirect(client, row?.[0]);
      if (pooled) return void client.end();
      await client.query(`LISTEN "${this.channel}"`);
    } catch {
      // Polling covers for notifications until the next try.
      return void client.end();
    }
    // Whatever was written while no one listened.
    this.announce();
  }
}
