// Servers that tests and benchmarks start for themselves, on loopback.
import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { chownSync, mkdtempSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

const idOfNobody = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));

/** PostgreSQL and PgBouncer refuse to run as root. */
export const account = process.getuid?.() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : undefined;

export function daemonFolder(parent = tmpdir()): string {
  const folder = mkdtempSync(join(parent, "onceward-pg-"));
  if (account) chownSync(folder, account.uid, account.gid);
  return folder;
}

/** Below the ports that outgoing connections get, so that a server finds its port free again after a restart. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(12_000, 32_000);
    const free = await new Promise((resolve) => {
      const server = createServer().once("error", () => resolve(false));
      server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
    });
    if (free) return port;
  }
}

export interface Daemon {
  /** Sends the signal, and waits for the end. */
  stop(signal: "INT" | "QUIT" | "KILL"): Promise<void>;
}

// The shell passes on the signal that it reads. If this process dies, it reads nothing, and ends the server too.
const keeper = `exec 3<&0; "$@" & server=$!
(read -r signal <&3; kill -s "\${signal:-$0}" $server) >/dev/null 2>&1 & reader=$!
wait $server; kill $reader 2>/dev/null`;

/** Resolves once the server has logged `ready`. `lastSignal` ends it if this process dies first. */
export function startDaemon(command: string[], cwd: string, ready: RegExp, lastSignal: string): Promise<Daemon> {
  const env = { PATH: process.env.PATH, LC_ALL: "C" };
  const child = spawn("sh", ["-c", keeper, lastSignal, ...command], { cwd, env, ...account, stdio: "pipe" });
  const ended = new Promise<void>((resolve) => child.once("exit", () => resolve()));
  child.stdin.on("error", () => {});
  const stop = (signal: string) => {
    child.stdin.end(`${signal}\n`);
    return ended;
  };
  return new Promise((resolve, reject) => {
    let log = "";
    child.stdout.resume();
    child.stderr.on("data", (chunk) => {
      log = log.slice(-4000) + chunk;
      if (ready.test(log)) resolve({ stop });
    });
    child.once("error", reject).once("close", () => reject(new Error(`${command[0]} did not start:\n${log}`)));
  });
}
