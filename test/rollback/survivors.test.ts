// A process that outlives a rollback still holds what it read before.
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { OncewardError, workflow } from "../../src/index.js";
import { openForTest } from "../store/suite.js";
import { copyDatabase } from "../support/backups.js";
import { engineOn, gate, sqliteFile, until, wrapped } from "../support/stores.js";

const quiet = { onError() {} };

function change(file: string, statements: string) {
  const db = new Sqlite(file);
  db.exec(statements);
  db.close();
}

test("a worker lets go of a run that another has been given at the same epoch", async () => {
  const file = await sqliteFile();
  const [begun, aborted] = [gate(), gate()];
  const work = ({ signal }) => {
    signal.addEventListener("abort", aborted.open);
    begun.open();
    return new Promise(() => {});
  };
  const flow = workflow("w", {}, (ctx) => ctx.step("slow", work));
  const engine = await engineOn(file, [flow], quiet);
  await engine.start(flow, undefined, { id: "run" });
  await begun.opened;
  const store = await openForTest(file);
  await store.renew("other", 60_000);
  change(file, "UPDATE onceward_runs SET owner = 'other', revision = revision + 1");
  await aborted.opened;
  expect((await store.read("run", 0)).head).toMatchObject({ owner: "other", epoch: 0 });
});

test("a parent whose code is still in memory starts its lost child again", async () => {
  const file = await sqliteFile();
  const child = workflow("child", {}, (ctx) => ctx.ask("approve"));
  const parent = workflow("parent", {}, async (ctx) => {
    for (let input = 0; input < 40; input++) await ctx.step("lengthen", () => {}, { input });
    return ctx.child("child", child);
  });
  const engine = await engineOn(file, [parent, child], quiet);
  await engine.settled(await engine.start(parent, undefined, { id: "run" }));
  change(file, "DELETE FROM onceward_runs WHERE parent = 'run'");
  await engine.afterRollback();
  const { asks } = await until(engine, "run", ({ asks }) => asks.length > 0);
  expect(asks).toMatchObject([{ run: "run/child" }]);
});

test("a paused client does not write into a log that has regained its length", async () => {
  const file = await sqliteFile();
  const store = await openForTest(file);
  const other = await engineOn(file, [], quiet);
  await other.start("w", undefined, { id: "run" });
  await copyDatabase(file, `${file}.backup`);
  await other.signal("run", "lost");
  await other.close();

  const [hasRead, thaw] = [gate(), gate()];
  let [paused, pausedMs] = [false, 0];
  async function read(...given) {
    const reply = await store.read(...given);
    if (paused) return reply;
    paused = true;
    hasRead.open();
    return thaw.opened.then(() => reply);
  }
  const client = await engineOn({ ...wrapped(store), read, now: () => store.now() + pausedMs }, [], quiet);
  const sending = client.signal("run", "late").catch((error) => error);
  await hasRead.opened;
  await copyDatabase(`${file}.backup`, file);
  const next = await engineOn(file, [], quiet);
  await next.signal("run", "new");
  pausedMs = 5000;
  thaw.open();
  expect(await sending).toMatchObject({ code: "rolled-back" });
  expect((await next.verify()).problems).toEqual([]);
});

/** Its first write that `picks` chooses waits for `thaw`, and then fails as in a failover. */
function withFailover(store, picks) {
  const [isWriting, thaw] = [gate(), gate()];
  let hasFailed = false;
  async function append(write) {
    if (hasFailed || !picks(write)) return store.append(write);
    hasFailed = true;
    isWriting.open();
    await thaw.opened;
    throw new OncewardError("store-unavailable", "Another server has taken over.");
  }
  return { store: { ...wrapped(store), append }, isWriting: isWriting.opened, thaw: thaw.open };
}

test("an owner does not park a run over an answer that took the place of a lost record", async () => {
  const file = await sqliteFile();
  const client = await engineOn(file, [], quiet);
  const failover = withFailover(await openForTest(file), ({ id, entries }) => id === "run" && entries.length === 0);
  const [isHeld, release] = [gate(), gate()];
  const hold = () => isHeld.open() ?? release.opened;
  const flow = workflow("w", {}, async (ctx) => {
    const answer = ctx.ask("approve");
    await Promise.race([ctx.step("hold", hold), answer]);
    return answer;
  });
  const worker = await engineOn(failover.store, [flow], { ...quiet, lease: "1h" });
  await worker.start(flow, undefined, { id: "run" });
  await isHeld.opened;
  await until(client, "run", ({ asks }) => asks.length > 0);
  await copyDatabase(file, `${file}.backup`);
  release.open();
  await failover.isWriting;
  await copyDatabase(`${file}.backup`, file);
  await (await engineOn(file, [], quiet)).answer("run", "approve", true);
  // So that the worker's latest write is to a run that has lost nothing.
  await worker.start("other", undefined, { elsewhere: true });
  failover.thaw();
  const fresh = await engineOn(file, [], quiet);
  expect((await until(fresh, "run", ({ status }) => status !== "running")).reason?.code).toBe("rolled-back");
});

test("the owner of a run that vanished does not write into the run that is started again", async () => {
  const file = await sqliteFile();
  const failover = withFailover(await openForTest(file), ({ entries }) => entries[0]?.body.includes('"result"'));
  const flow = workflow("w", {}, (ctx) => ctx.effect("pay", () => "paid"));
  const vanished = gate();
  const onError = ({ message }) => message.includes("has vanished") && vanished.open();
  const worker = await engineOn(failover.store, [flow], { onError });
  await copyDatabase(file, `${file}.backup`);
  await worker.start(flow, undefined, { id: "run" });
  await failover.isWriting;
  await copyDatabase(`${file}.backup`, file);
  await vanished.opened;
  await worker.start(flow, undefined, { id: "run" });
  failover.thaw();
  await worker.close();
  const fresh = await engineOn(file, [], quiet);
  expect([(await fresh.get("run")).reason?.code, (await fresh.verify()).problems]).toEqual(["rolled-back", []]);
});

test.each(["first", "last"])("no fork is made on records that were lost after its %s read of them", async (which) => {
  const file = await sqliteFile();
  const store = await openForTest(file);
  const flow = workflow("w", {}, (ctx) => ctx.ask("approve"));
  const worker = await engineOn(file, [flow], quiet);
  await copyDatabase(file, `${file}.backup`);
  await worker.settled(await worker.start(flow, undefined, { id: "run" }));
  await worker.close();

  let restored = false;
  async function read(id, from, to) {
    const reply = await store.read(id, from, to);
    if (to !== undefined && (from === 0) === (which === "first") && !restored) {
      restored = true;
      await copyDatabase(`${file}.backup`, file);
      await (await engineOn(file, [], quiet)).start("w", "another input", { id: "run" });
    }
    return reply;
  }
  const client = await engineOn({ ...wrapped(store), read }, [], quiet);
  const forking = client.fork("run", { id: "fork", at: "approve", answer: true });
  await expect(forking).rejects.toMatchObject({ code: "rolled-back" });
  expect(await store.read("fork", 0)).toBeUndefined();
});
