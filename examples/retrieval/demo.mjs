// Plays the story through the CLI, one process for each command, in a temporary folder.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const bin = fileURLToPath(new URL("../../dist/cli/bin.js", import.meta.url));
const module = fileURLToPath(new URL("support.ts", import.meta.url));
const cwd = mkdtempSync(join(tmpdir(), "onceward-retrieval-"));
process.on("exit", () => rmSync(cwd, { recursive: true, force: true }));

function onceward(...args) {
  const env = { ...process.env, ONCEWARD_STORE: "onceward.db" };
  const { stdout, stderr } = spawnSync(process.execPath, [bin, ...args, "--json"], { cwd, env, encoding: "utf8" });
  const printed = stdout ? JSON.parse(stdout) : undefined;
  if (printed && !printed.error && !printed.reason) return printed;
  console.error(`onceward ${args[0]} failed. Is Onceward built, and this folder installed?\n${stdout}${stderr}`);
  process.exit(1);
}

const run = (workflow, id, input) =>
  onceward("run", module, "--workflow", workflow, "--id", id, "--input", JSON.stringify(input));
const levels = ["read-committed", "snapshot"];
const question = "I tried the headphones and dislike them. Can I get my money back?";

console.log(`A customer asks: ${question}\n`);
run("rebuild", "spring", { edition: "spring" });
for (const level of levels) {
  const { asks } = run(level, level, { question });
  console.log(`${level} waits for approval of: ${asks[0].question.evidence}`);
}

console.log("\nMeanwhile the index is rebuilt from the summer handbook.");
run("rebuild", "summer", { edition: "summer" });
for (const drift of onceward("drift", module)) {
  console.log(`drift: ${drift.run} has ${drift.resource}@${drift.pinned}, which now means ${drift.current}`);
}

console.log("\nBoth are approved.");
for (const level of levels) {
  const { result, pins } = onceward("answer", level, "approve", "true", "--file", module).run;
  console.log(`${level} replies from index@${pins.index}: ${result.replied}`);
}
