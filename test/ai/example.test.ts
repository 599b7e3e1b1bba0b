import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const folder = "examples/refund-agent";
const run = async (file: string) =>
  (await promisify(execFile)(process.execPath, ["node_modules/.bin/jiti", `${folder}/${file}`])).stdout;

test("the refund agent's demo prints what its README shows", async () => {
  const printed = await run("demo.ts");
  expect(printed).toContain("Requests to pay: 2. Refunds paid: 1.");
  expect(readFileSync(`${folder}/README.md`, "utf8")).toContain(printed);
});

test("the refund agent passes its crash test", async () => {
  expect(await run("crash-test.ts")).toMatch(/\(done without a fault\), faults injected: \d\d, findings: 0\n$/);
});
