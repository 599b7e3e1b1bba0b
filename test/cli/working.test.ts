import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bin, cli } from "../support/cli.js";
import { scratch } from "../support/scratch.js";

const flows = `
import { workflow } from "onceward";
export const stray = workflow("stray", {}, async (ctx, text) => {
  const early = (async () => ctx.step("early", () => Promise.reject(new Error("boom"))))();
  await ctx.sleep("meanwhile", 300);
  console.log("logged");
  return early.catch(() => text.length);
});
export const slow = workflow("slow", {}, async (ctx) => {
  await ctx.ask("go");
  await ctx.effect("pay", () => new Promise((paid) => process.once("SIGINT", paid) && console.error("paying")));
  await ctx.sleep("rest", "3d");
});
`;

function project() {
  const cwd = scratch();
  writeFileSync(join(cwd, "flows.mjs"), flows);
  return { cwd, run: (...args: string[]) => cli(args, { cwd }) };
}

test("a stray rejection, a log line and a long input leave the process alive and its JSON whole", async () => {
  const { cwd, run } = project();
  writeFileSync(join(cwd, "long.json"), JSON.stringify("a\n".repeat(6_000_000)));
  const { stdout, stderr } = await run("run", "flows.mjs", "--workflow", "stray", "--input", "@long.json", "--json");
  expect(JSON.parse(stdout)).toMatchObject({ status: "done", result: 12_000_000 });
  expect(stderr).toContain("logged");
});

test("with --file, Ctrl-C lets an effect finish, and a module without the workflow is not waited on", async () => {
  const { cwd, run } = project();
  await run("run", "flows.mjs", "--workflow", "slow", "--id", "s");
  writeFileSync(join(cwd, "other.mjs"), 'export { stray } from "./flows.mjs";');
  expect(await run("answer", "s", "go", "1", "--file", "other.mjs")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('no workflow "slow"'),
  });

  const child = spawn(process.execPath, [bin, "answer", "s", "go", "1", "--file", "flows.mjs"], { cwd });
  onTestFinished(() => void child.kill("SIGKILL"));
  await Promise.all([once(child.stderr, "data"), once(child.stdout, "data")]);
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
  const { history } = JSON.parse((await run("show", "s", "--json")).stdout);
  expect(history).toContainEqual(expect.objectContaining({ type: "result", op: "pay" }));
});
