import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { quiet, stoppedInCommit } from "../../dist/tools/check/process/activity.js";
import { root } from "../support/cli.js";
import { scratch } from "../support/scratch.js";

/** Runs a script up to its first output, and leaves it waiting. */
async function started(script: string) {
  const child = spawn(process.execPath, ["-e", `${script}; process.stdin.resume()`], { cwd: root });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  await once(child.stdout, "data");
  return { child, pid: child.pid as number, output: () => output };
}

describe.runIf(process.platform === "linux")("asking the kernel", () => {
  test("a process is not quiet while it computes", async () => {
    const { pid, output } = await started(`
      console.log("begun");
      const cpuTime = ({ user, system } = process.cpuUsage()) => user + system;
      for (const until = cpuTime() + 200_000; cpuTime() < until; );
      console.log("ended")`);
    await quiet(() => [pid]);
    expect(output()).toContain("ended");
  });

  test.for([
    ["BEGIN IMMEDIATE", true],
    ["BEGIN IMMEDIATE; COMMIT", false],
  ] as const)("a process frozen after %s is in a commit: %s", async ([sql, inCommit]) => {
    const { child, pid } = await started(`
      globalThis.db = require("better-sqlite3")(${JSON.stringify(join(scratch(), "a.db"))});
      db.exec("PRAGMA journal_mode = WAL; CREATE TABLE t (a); ${sql}");
      console.log("ready")`);
    child.kill("SIGSTOP");
    expect(await stoppedInCommit(pid)).toBe(inCommit);
  });
});
