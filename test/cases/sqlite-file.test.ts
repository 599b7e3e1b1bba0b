import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { open, workflow } from "../../src/index.js";
import { needs } from "../support/needs.js";
import { startProcess, World } from "../support/processes.js";
import { engineOn, runOn, sqliteFile, until } from "../support/stores.js";

const fixture = new URL("workflows.mjs", import.meta.url);

test("17: storage grows in a line, and a large result works", async () => {
  const grow = workflow("grow", {}, async (ctx, steps: number) => {
    const transcript = [];
    for (let step = 0; step < steps; step++) transcript.push(await ctx.step("turn", () => "t".repeat(10_000)));
    return (await ctx.step("large", () => "L".repeat(5_000_000))).length + transcript.length;
  });
  for (const steps of [50, 200]) {
    const store = await sqliteFile();
    const { engine, view } = await runOn(store, grow, steps);
    await engine.close();
    expect(view.result).toBe(5_000_000 + steps);
    expect((statSync(store).size - 5_100_000) / (steps * 10_000)).toBeLessThan(1.3);
  }
});

test("18: four processes create one file while a fifth holds its lock", async () => {
  const store = await sqliteFile();
  const holder = new Sqlite(store);
  holder.exec("BEGIN EXCLUSIVE");
  const workers = [0, 1, 2, 3].map(() => startProcess(fixture, new World(), { store }));
  const runs = workers.map(async (worker, n) =>
    worker.call("settled", await worker.call("start", "chain", { steps: 20 }, { id: `run-${n}` })),
  );
  await Promise.all(workers.map(({ listening }) => listening));
  // The case is a lock that is held for a second.
  setTimeout(() => holder.close(), 1000);
  expect((await Promise.all(runs)).map(({ result }) => result)).toEqual([20, 20, 20, 20]);
  expect(workers.flatMap(({ reported }) => reported)).toEqual([]);
});

const hasPrlimit = () => needs("prlimit", process.platform === "linux", "Run them on Linux.");

test.runIf(hasPrlimit())(
  "a disk with no room loses nothing that was acknowledged, and work goes on with room",
  async () => {
    const store = await sqliteFile();
    const worker = startProcess(fixture, new World(), { store }, "trap '' XFSZ; ulimit -S -f 1500");
    await worker.call("start", "chain", { steps: 40, bytes: 100_000 }, { id: "big" });
    await worker.troubled;
    const acknowledged = [];
    const refusal = await (async () => {
      for (let n = 0; ; n++) {
        await worker.call("start", "chain", { steps: 1, padding: "p".repeat(50_000) }, { id: `run-${n}` });
        acknowledged.push(`run-${n}`);
      }
    })().catch((error) => error);
    expect(refusal.code).toMatch(/^store-(full|unavailable)$/);
    expect(refusal.message).toMatch(/space/);

    execFileSync("prlimit", [`--pid=${worker.pid}`, "--fsize=unlimited"]);
    const client = await engineOn(store);
    for (const id of ["big", ...acknowledged]) await until(client, id, ({ status }) => status === "done");
    expect((await client.history("big")).filter(({ type }) => type === "result")).toHaveLength(40);
    expect((await client.verify()).problems).toEqual([]);
  },
);

test("a file that is not ours is refused and left as it is", async () => {
  const text = await sqliteFile();
  writeFileSync(text, "These are my notes, and no database.\n".repeat(10));
  const other = await sqliteFile();
  new Sqlite(other).exec("CREATE TABLE users (name)").close();
  for (const store of [text, other]) {
    const before = readFileSync(store);
    await expect(open({ store })).rejects.toMatchObject({ code: "not-a-store" });
    expect(readFileSync(store).equals(before)).toBe(true);
  }
});

test("a store of a newer format is refused", async () => {
  const store = await sqliteFile();
  await (await open({ store })).close();
  new Sqlite(store).exec("PRAGMA user_version = 99").close();
  await expect(open({ store })).rejects.toMatchObject({
    code: "store-too-new",
    message: expect.stringMatching(/Upgrade/),
  });
});

test("a copy of a crashed store is recovered at once, with the same key", async () => {
  const [store, copy] = [await sqliteFile(), await sqliteFile()];
  const world = new World();
  const pay = world.hold("pay");
  const first = startProcess(fixture, world, { store, lease: "1h" });
  await first.call("settled", await first.call("start", "refund", "retry", { id: "run" }));
  await first.call("answer", "run", "approve", true);
  await pay.reached;
  await first.kill();
  for (const suffix of ["", "-wal"]) copyFileSync(store + suffix, copy + suffix);
  for (const location of [store, copy]) {
    expect((await startProcess(fixture, world, { store: location }).call("settled", "run")).result).toBe("paid");
  }
  expect(new Set(world.of("pay")).size).toBe(1);
});

const damages = {
  "a changed amount": ["UPDATE onceward_records SET body = replace(body, char(10) || '100', char(10) || '9999')", 1],
  "a record cut short": ["UPDATE onceward_records SET body = substr(body, 1, 20) WHERE key % 16777216 = 1", 1],
  "a record of another type": ["UPDATE onceward_records SET body = x'00ff' WHERE key % 16777216 = 1", 1],
  "a missing record": ["DELETE FROM onceward_records WHERE key % 16777216 = 1", 1],
  "a lost tail": ["DELETE FROM onceward_records WHERE key % 16777216 = 2", 2],
  "records out of order": [
    "UPDATE onceward_records SET key = -key; UPDATE onceward_records SET key = 16777216 + 2 - (-key % 16777216)",
    0,
  ],
  "a head that was rolled back": ["UPDATE onceward_runs SET length = 2", 2],
};

test.for(Object.entries(damages))("%s blocks that run alone, until it is restored", async ([, [sql, position]]) => {
  const store = await sqliteFile();
  const paid = [];
  const refund = workflow("refund", {}, async (ctx) => {
    const amount = await ctx.step("assess", () => 100);
    await ctx.ask("approve");
    await ctx.effect("pay", () => paid.push(amount));
  });
  await (await runOn(store, refund)).engine.close();
  const db = new Sqlite(store);
  db.exec(`CREATE TABLE backup AS SELECT * FROM onceward_records; ${sql}`);

  const engine = await engineOn(store, [refund]);
  await expect(engine.answer("run", "approve", true)).rejects.toMatchObject({ code: "invalid-state" });
  expect(await engine.settled("run")).toMatchObject({
    status: "blocked",
    reason: { code: "invalid-state", facts: { position } },
  });
  expect(await engine.list({ status: "blocked" })).toMatchObject([{ id: "run" }]);
  expect((await engine.settled(await engine.start(refund, null, { id: "other" }))).status).toBe("waiting");
  expect((await engine.verify()).problems).toMatchObject([{ run: "run", position }]);

  db.exec("INSERT OR REPLACE INTO onceward_records SELECT * FROM backup; UPDATE onceward_runs SET length = 3").close();
  await engine.answer("run", "approve", true);
  expect((await engine.settled("run")).status).toBe("done");
  expect(paid).toEqual([100]);
});
