// A throwaway PostgreSQL cluster, with its default durability. It needs no test runner, so benchmarks use it too.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { account, type Daemon, daemonFolder, freePort, startDaemon } from "./daemon.js";

const debian = "/usr/lib/postgresql";
const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];

/** The folder with PostgreSQL's server programs. */
export const postgresBin = [
  ...(process.env.POSTGRES_BIN ? [process.env.POSTGRES_BIN] : []),
  ...versions.map((version) => join(debian, version, "bin")),
  ...(process.env.PATH ?? "").split(delimiter),
].find((folder) => existsSync(join(folder, "initdb")) && existsSync(join(folder, "postgres")));

type Settings = Record<string, string | number>;

export class Cluster {
  port = 0;
  private daemon?: Daemon;
  private stores = 0;

  private constructor(
    private readonly settings: Settings,
    private readonly bin: string,
    private readonly folder = daemonFolder(),
  ) {}

  /** Its data goes under `parent`, or else the system's folder for temporary files. */
  static create(settings: Settings = {}, parent?: string, bin = postgresBin as string): Promise<Cluster> {
    const cluster = new Cluster(settings, bin, daemonFolder(parent));
    return cluster.fill("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N");
  }

  /** A standby that streams from this cluster, under the name `standby`. */
  standby(): Promise<Cluster> {
    const source = `${this.url}?application_name=standby`;
    return new Cluster(this.settings, this.bin).fill("pg_basebackup", "-d", source, "-R", "-c", "fast", "-N");
  }

  get url(): string {
    return `postgres://postgres@127.0.0.1:${this.port}/postgres`;
  }

  /** The URL of a store that no one has used: a new schema. */
  freshUrl(): string {
    return `${this.url}?schema=store_${++this.stores}`;
  }

  /** One statement, on a connection of its own. */
  async sql(text: string, values?: unknown[]) {
    const client = new pg.Client(this.url).on("error", () => {});
    await client.connect();
    try {
      return (await client.query(text, values)).rows;
    } finally {
      await client.end();
    }
  }

  async start(): Promise<void> {
    const settings = {
      port: this.port,
      listen_addresses: "127.0.0.1",
      unix_socket_directories: "",
      max_connections: 300,
      ...this.settings,
    };
    const options = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    const command = [join(this.bin, "postgres"), "-D", "data", ...options];
    this.daemon = await startDaemon(command, this.folder, /ready to accept (read.only )?connections/, "QUIT");
  }

  /** Ends every server process at once, with no checkpoint. The next start recovers from the write-ahead log. */
  async crash(): Promise<void> {
    await this.daemon?.stop("QUIT");
  }

  async stop(): Promise<void> {
    await this.daemon?.stop("INT");
  }

  async destroy(): Promise<void> {
    await this.crash();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  private async fill(program: string, ...args: string[]): Promise<Cluster> {
    const options = { cwd: this.folder, env: { PATH: process.env.PATH }, ...account };
    await promisify(execFile)(join(this.bin, program), ["-D", "data", ...args], options);
    this.port = await freePort();
    await this.start();
    return this;
  }
}
