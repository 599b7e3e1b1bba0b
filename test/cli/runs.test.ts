import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { bin, cli } from "../support/cli.js";
import { scratch } from "../support/scratch.js";

const module = `
import { readFileSync } from "node:fs";
import { resource, workflow } from "onceward";
export const prompt = resource("prompt", { resolve: () => ({ version: readFileSync("version", "utf8") }), load: (version: string) => version });
export const echo = workflow("echo", {}, async (ctx, input: unknown) => [input, await ctx.ask("go", { question: input })]);
export const pay = workflow("pay", {}, (ctx) => ctx.effect("pay", () => Promise.reject(new Error("reset"))));
export const mail = workflow("mail", {}, async (ctx) => { await ctx.emit("hi"); return ctx.signal("note"); });
export const agent = workflow("agent", { resources: [prompt] }, async (ctx) => { await ctx.ask("go"); return ctx.step("think", () => ctx.use(prompt)); });
export const flaky = workflow("flaky", {}, (ctx) => ctx.step("read", () => readFileSync("mended", "utf8")));
setInterval(() => {}, 1000);
`;

/** A folder with no node_modules, and a module that leaves a timer running. */
function project() {
  const cwd = scratch();
  const write = (name: string, content: string | Buffer) => writeFileSync(join(cwd, name), content);
  write("flows.ts", module);
  write("version", "v1");
  const run = (...args: string[]) => cli(args, { cwd });
  const json = async (...args: string[]) => {
    const { code, stdout, stderr } = await run(...args, "--json");
    expect(stderr).toBe("");
    return { code, out: JSON.parse(stdout) };
  };
  const start = (name: string, ...args: string[]) => json("run", "flows.ts", "--workflow", name, "--id", name, ...args);
  return { cwd, write, run, json, start };
}

test("run, answer, fork, runs, show and verify", async () => {
  const { cwd, run, json, start } = project();
  const big = { $type: "BigInt", value: "9007199254740993" };
  expect(await start("echo", "--input", JSON.stringify(big))).toMatchObject({
    code: 0,
    out: { status: "waiting", asks: [{ question: big }] },
  });
  expect(await json("answer", "echo", "go", "false")).toEqual({ code: 0, out: { outcome: "accepted" } });
  expect(await json("answer", "echo", "go", "true")).toEqual({ code: 1, out: { outcome: "conflict" } });
  expect((await json("run", "flows.ts", "--id", "echo")).out.result).toEqual([big, false]);
  expect(
    (await json("fork", "echo", "--id", "b", "--at", "go", "--answer", "-1", "--file", "flows.ts")).out.result,
  ).toEqual([big, -1]);
  expect((await json("runs", "--status", "done")).out.map(({ id }) => id)).toEqual(["b", "echo"]);
  expect((await run("show", "b")).stdout).toMatch(
    /start +echo[\s\S]*ask +go[\s\S]*fork +b +from echo[\s\S]*answer +go +-1[\s\S]*done/,
  );
  expect(await json("verify")).toEqual({ code: 0, out: { runs: 2, records: 7, problems: [] } });

  new Sqlite(join(cwd, "onceward.db"))
    .exec("UPDATE onceward_records SET body = replace(body, '-1', '-2') WHERE body LIKE '%\"answer\"%'")
    .close();
  expect(await json("verify")).toMatchObject({ code: 1, out: { problems: [{ run: "b", position: 3 }] } });
  expect((await run("show", "b")).stdout).toMatch(/blocked[\s\S]*Record 3/);
});

test("resolve, retry and cancel", async () => {
  const { write, run, json, start } = project();
  const { code, out } = await start("pay");
  expect([code, out.status]).toEqual([1, "in-doubt"]);
  expect((await run("resolve", "pay", out.doubts[0].id)).code).toBe(2);
  expect(
    (await json("resolve", "pay", out.doubts[0].id, "--happened", "--result", "7", "--file", "flows.ts")).out.run
      .result,
  ).toBe(7);
  expect((await json("cancel", "pay")).code).toBe(1);
  expect(await start("flaky")).toMatchObject({ code: 1, out: { error: { code: "ENOENT" } } });
  write("mended", "yes");
  expect((await json("retry", "flaky", "--file", "flows.ts")).out.result).toBe("yes");
  await start("echo");
  expect(await json("cancel", "echo")).toMatchObject({ code: 0, out: { status: "cancelled" } });
});

test("a worker takes a signal, a stream follows it, and SIGTERM ends it cleanly", async ({ onTestFinished }) => {
  const { cwd, run, json, start } = project();
  await start("mail");
  const worker = spawn(process.execPath, [bin, "worker", "flows.ts"], { cwd });
  onTestFinished(() => void worker.kill("SIGKILL"));
  await once(worker.stdout, "data");
  await json("signal", "mail", "note", '"hello"');
  expect((await run("stream", "mail")).stdout).toBe("1  'hi'\n");
  worker.kill("SIGTERM");
  expect(await once(worker, "exit")).toEqual([0, null]);
});

test("drift, revoke, rebind and lineage", async () => {
  const { write, run, json, start } = project();
  await start("agent");
  write("version", "v2");
  expect(await json("drift", "flows.ts")).toMatchObject({
    code: 1,
    out: [{ run: "agent", pinned: "v1", current: "v2" }],
  });
  expect((await json("revoke", "prompt@v1", "--reason", "rude")).out).toEqual({ runs: ["agent"] });
  expect((await json("runs", "--pin", "prompt@v1", "--unfinished")).out).toMatchObject([
    { reason: { code: "resource-revoked" } },
  ]);
  expect((await json("rebind", "agent", "--file", "flows.ts", "--reason", "polite")).out.pins).toEqual({
    prompt: "v2",
  });
  const { asks } = (await json("run", "flows.ts", "--id", "agent")).out;
  await json("answer", "agent", asks[0].id, "true", "--file", "flows.ts");
  expect((await run("show", "agent")).stdout).toMatch(/rebind +prompt@v2: polite[\s\S]*think +'v2' +used prompt@v2/);
});

test("users' text cannot drive the terminal, or the shell that a printed command is pasted into", async () => {
  const { run } = project();
  const id = "a\u001b[2J'; touch pwned; '\u202e";
  await run("run", "flows.ts", "--workflow", "echo", "--id", id, "--input", JSON.stringify("\u009b31m"));
  const outputs = await Promise.all([run("show", id), run("runs"), run("show", id, "--json")]);
  for (const { stdout } of outputs) expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(outputs[0].stdout).toContain(String.raw`onceward answer $'a\u001b[2J\'; touch pwned; \'\u202e' go VALUE`);
  expect(JSON.parse(outputs[2].stdout).id).toBe(id);
});

test("a value reads the same from files as Windows saves them", async () => {
  const { write, json } = project();
  write("bom.json", '\ufeff{\r\n"a": "é"}\r\n');
  write("utf16.json", Buffer.from('\ufeff{"a": "é"}', "utf16le"));
  for (const file of ["@bom.json", "@utf16.json"]) {
    expect((await json("run", "flows.ts", "--workflow", "echo", "--input", file)).out.asks[0].question).toEqual({
      a: "é",
    });
  }
});

test.for([
  [["runs"], /no store at "onceward.db"/],
  [["run", "missing.ts"], /no file "missing.ts"/],
  [["run", "flows.ts"], /several workflows.*"echo"/],
  [["run", "flows.ts", "--id", "a", "--workflow", "eccho"], /no workflow "eccho"/],
  [["worker", "flows.ts", "--store", "flows.ts"], /not-a-store/],
  [["serve", "flows.ts", "--tokens", "missing.json"], /cannot be used/],
  [["answer", "a", "b", "yes"], /not JSON.*'"yes"'/],
  [["answer", "a", "b", "12345678901234567890"], /would be rounded/],
  [["answer", "a", "b", '{"amount":1e999}'], /1e999, which would be rounded/],
  [["answer", "a", "b", "-"], /from standard input, is empty/],
  [["answer", "a", "b", "@flows.ts"], /from "flows.ts", is not JSON/],
  [["answer", "a", "b", '{"$type":"Date","value":"2026-02-30"}'], /no such date/],
  [["answer", "a", "b", '{"$type":"Date","value":"2026-03-01T09:00"}'], /with a zone/],
  [["runs", "--status", "parked"], /choices/],
])("%j is a wrong call, and makes no store", async ([args, message]) => {
  const { cwd, run } = project();
  expect(await run(...args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
  expect(existsSync(join(cwd, "onceward.db"))).toBe(false);
});
