import { existsSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import type { Cluster } from "./cluster.js";
import { daemonFolder, freePort, startDaemon } from "./daemon.js";
import { needs } from "./needs.js";

const program = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"]
  .map((folder) => join(folder, "pgbouncer"))
  .find((path) => existsSync(path));

export const hasPgBouncer = () => needs("PgBouncer", program !== undefined, "Install it (apt-get install pgbouncer).");

/** PgBouncer in transaction mode, until the test ends. It hands out its few server connections in turn. */
export async function startPgBouncer(cluster: Cluster) {
  const folder = daemonFolder();
  const port = await freePort();
  const settings = [
    "[databases]",
    `postgres = host=127.0.0.1 port=${cluster.port} user=postgres`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = any",
    "pool_mode = transaction",
    "default_pool_size = 4",
    "server_round_robin = 1",
  ];
  writeFileSync(join(folder, "pgbouncer.ini"), `${settings.join("\n")}\n`);
  const start = () => startDaemon([program as string, "pgbouncer.ini"], folder, /process up/, "KILL");
  let daemon = await start();
  onTestFinished(async () => {
    await daemon.stop("KILL");
    rmSync(folder, { recursive: true, force: true });
  });
  return {
    port,
    /** Drops every connection, on both sides. */
    async restart() {
      await daemon.stop("KILL");
      daemon = await start();
    },
  };
}
