import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, root } from "../support/cli.js";
import { scratch } from "../support/scratch.js";

test("the example does what its README says", { timeout: 300_000 }, async () => {
  const cwd = scratch();
  const app = (args: string[], env = {}) =>
    new Promise<string>((resolve) => {
      const command = [join(root, "examples/guarded-langgraph/app.mjs"), ...args];
      execFile(process.execPath, command, { cwd, env: { ...process.env, ...env } }, (error, stdout, stderr) =>
        resolve(error?.signal ?? (stdout + stderr).trim()),
      );
    });
  const start = async (order: string) => (await app(["start", order])).replace("Refund 100? Interrupt ", "");

  const first = ["answer", "order-1", await start("order-1"), "yes"];
  expect(await app(first, { POLICY: "strict" })).toBe("paid 100");
  expect(await app(first)).toMatch(/^duplicate-answer/);

  expect(await app(["answer", "order-2", await start("order-2"), "yes"], { CRASH: "1" })).toBe("SIGKILL");
  expect(await app(["continue", "order-2"])).toMatch(/^in-doubt/);
  const { doubts, pins } = JSON.parse((await cli(["show", "order-2", "--json"], { cwd })).stdout);
  expect(pins).toEqual({ policy: "generous" });
  await cli(["resolve", "order-2", doubts[0].id, "--happened", "--result", '"paid 100"'], { cwd });
  expect(await app(["continue", "order-2"])).toBe("paid 100");
  expect(readFileSync(join(cwd, "bank.log"), "utf8")).toMatch(new RegExp(`^\\S+ 100\n${doubts[0].key} 100\n$`));
});
