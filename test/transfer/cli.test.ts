import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { open, workflow } from "../../src/index.js";
import { cli } from "../support/cli.js";
import { hasPostgres, usePostgres } from "../support/postgres.js";
import { scratch } from "../support/scratch.js";

const postgres = usePostgres();

function refunds() {
  const fired: string[] = [];
  const review = workflow("review", {}, async (ctx) => {
    await ctx.effect("notify", () => void fired.push("notify"));
    return ctx.ask("review");
  });
  const refund = workflow("refund", {}, async (ctx) => {
    await ctx.effect("reserve", () => void fired.push("reserve"));
    if (!(await ctx.ask("approve"))) return ctx.ask("reason");
    const verdict = await ctx.child("review", review, undefined);
    await ctx.effect("pay", () => void fired.push("pay"));
    return verdict;
  });
  return { fired, workflows: [refund, review] };
}

describe.runIf(hasPostgres())("onceward export and import", () => {
  test("a parked run, its child and its fork move from SQLite to PostgreSQL, and end there", async () => {
    const [cwd, url] = [scratch(), await postgres.url()];
    const { fired, workflows } = refunds();
    const before = await open({ store: join(cwd, "onceward.db"), workflows });
    await before.start("refund", undefined, { id: "order" });
    const approve = (await before.settled("order")).asks[0].id;
    await before.answer("order", approve, true);
    await before.fork("order", { id: "what-if", at: approve, answer: false });
    const parked = [await before.settled("order"), await before.settled("what-if")];
    await before.close();

    const exported = await cli(["export", "--out", "runs.jsonl"], { cwd });
    expect(exported).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Exported 3 runs, \d+ records/) });
    expect(statSync(join(cwd, "runs.jsonl")).mode & 0o777).toBe(0o600);
    const imported = await cli(["import", "runs.jsonl", "--json"], { cwd, env: { ONCEWARD_STORE: url } });
    expect(JSON.parse(imported.stdout)).toMatchObject({ runs: 3, present: 0 });

    const piped = await cli(["export", "--store", url]);
    expect(piped.stdout).toBe(readFileSync(join(cwd, "runs.jsonl"), "utf8"));
    expect((await cli(["import", "--store", url], { input: piped.stdout })).stdout).toContain("already had 3 runs");

    const after = await open({ store: url, workflows });
    onTestFinished(() => after.close());
    expect([await after.get("order"), await after.get("what-if")]).toEqual(parked);
    expect(await after.answer("order", approve, false)).toMatchObject({ outcome: "conflict" });
    for (const { id, asks } of parked) {
      await after.answer(id, asks[0].id, `end of ${id}`);
      expect(await after.settled(id)).toMatchObject({ status: "done", result: `end of ${id}` });
    }
    expect(fired).toEqual(["reserve", "notify", "pay"]);
    expect(await after.verify()).toMatchObject({ runs: 3, problems: [] });
  });
});

test.each([
  [["export", "--out", "runs.jsonl"], /no store at/],
  [["export", "--out", "notes.txt"], /exists, and was left as it is/],
  [["import", "missing.jsonl"], /Cannot read/],
  [["import", "."], /Cannot read/],
  [["import", "notes.txt"], /not an Onceward export/],
  [["import"], /empty/],
])("onceward %j is a wrong call, and leaves no file behind", async (args, message) => {
  const cwd = scratch();
  writeFileSync(join(cwd, "notes.txt"), "mine");
  expect(await cli(args, { cwd })).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
  expect([readdirSync(cwd), readFileSync(join(cwd, "notes.txt"), "utf8")]).toEqual([["notes.txt"], "mine"]);
});

test("an export that PowerShell saved, as UTF-16 with CRLF, is imported", async () => {
  const cwd = scratch();
  const engine = await open({ store: join(cwd, "onceward.db") });
  await engine.start("refund", "Zoë", { id: "order" });
  await engine.close();
  const { stdout: exported } = await cli(["export"], { cwd });
  writeFileSync(join(cwd, "runs.jsonl"), `\ufeff${exported.replaceAll("\n", "\r\n")}`, "utf16le");
  expect((await cli(["import", "runs.jsonl", "--store", "new.db"], { cwd })).code).toBe(0);
  expect((await cli(["export", "--store", "new.db"], { cwd })).stdout).toBe(exported);
});
