// Kills at points that the check's scenarios do not reach.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { askOf, setting } from "./setting.js";

const program = fileURLToPath(new URL("programs/app.mjs", import.meta.url));

function app(kind: string) {
  const { folder, saver } = setting();
  const spawn = (input: unknown, ...dieAt: string[]) =>
    new Promise<{ signal: unknown; stdout: string; stderr: string }>((resolve) => {
      const args = [program, folder, kind, JSON.stringify(input), ...dieAt];
      execFile(process.execPath, args, (error, stdout, stderr) => resolve({ signal: error?.signal, stdout, stderr }));
    });
  return {
    saver,
    fired: () => readFileSync(join(folder, "fired"), "utf8").trim().split("\n"),
    die: async (input: unknown, at: string) => expect((await spawn(input, at)).signal).toBe("SIGKILL"),
    async run(input: unknown) {
      const { stdout, stderr } = await spawn(input);
      expect(stderr).toBe("");
      return JSON.parse(stdout);
    },
  };
}

test("the wrap alone goes on from a resent input, and keeps an answer with its update", async () => {
  const { die, run, fired } = app("plain");
  await die({ log: ["order"] }, "between");
  const ask = askOf(await run({ log: ["order"] }));
  await die({ resume: { [ask]: "yes" }, update: { log: ["edited"] } }, "before the update");
  expect((await run(null)).log).toEqual(["order", "reserved", "edited", "yes"]);
  expect(fired()).toEqual(["reserve"]);
});

test("an interrupt that the saver has and the log lacks can be answered", async () => {
  const { die, run, saver } = app("plain");
  await die({}, "after storing ok?");
  const [[, , [{ id }]]] = (await saver.getTuple({ configurable: { thread_id: "t" } })).pendingWrites;
  expect((await run({ resume: { [id]: "yes" } })).log).toEqual(["reserved", "yes"]);
});

test("a subgraph that has consumed an answer does not get it again, though its parent never heard", async () => {
  const { die, run } = app("nested");
  await die({ resume: { [askOf(await run({}))]: "a" } }, "after storing second");
  expect((await run(null)).__interrupt__).toMatchObject([{ value: "second" }]);
});

test("an entrypoint's first effect is known after a crash", async () => {
  const { die, run, fired } = app("functional");
  await die({}, "after paying");
  expect((await run({})).log).toEqual(["paid"]);
  expect(fired()).toEqual(["pay"]);
});
