// Real processes, ended by SIGKILL. The numbered tests are situations that users of other frameworks reported.
import { expect, test } from "vitest";
import { limits } from "../../src/index.js";
import { startProcess, World } from "../support/processes.js";
import { engineOn, onEveryStore, until } from "../support/stores.js";

const fixture = new URL("workflows.mjs", import.meta.url);

onEveryStore((fresh, kind) => {
  /** On SQLite the lease is an hour, so these tests also show that a dead owner is found out without waiting for it. */
  async function scene(lease = kind === "sqlite" ? "1h" : "1500ms") {
    const store = await fresh();
    const world = new World();
    const client = await engineOn(store);
    const worker = (variant?: string) => startProcess(fixture, world, { store, lease, variant });
    return { store, world, client, worker };
  }

  async function killedInsidePay(recovery?: string) {
    const stage = await scene();
    const { world, client, worker } = stage;
    const first = worker();
    await client.start("refund", recovery, { id: "run" });
    await client.settled("run");
    const pay = world.hold("pay");
    await client.answer("run", "approve", true);
    await pay.reached;
    await first.kill();
    return stage;
  }

  test("1: branches keep their asks when their delays swap across a restart", async () => {
    const { client, worker } = await scene();
    const first = worker();
    await client.start("branches", null, { id: "run" });
    const { asks } = await until(client, "run", (view) => view.asks.length === 2 && view.status === "waiting");
    const idOf = (question) => asks.find((ask) => ask.question === question).id;
    await first.kill();
    worker("swapped");
    await client.answer("run", idOf("B?"), false);
    expect((await client.settled("run")).asks.map(({ id }) => id)).toEqual([idOf("A?")]);
    await client.answer("run", idOf("A?"), "a");
    expect((await client.settled("run")).result).toEqual({ A: "a", B: false });
  });

  test("4: of two processes that answer at once one is accepted, and payments match it", async () => {
    const { world, client, worker } = await scene("1h");
    const racers = [worker(), worker()];
    for (let round = 0; round < 5; round++) {
      const id = `run-${round}`;
      await client.settled(await client.start("refund", "hold", { id }));
      const paidBefore = world.of("pay").length;
      const [yes, no] = await Promise.all(racers.map((racer, at) => racer.call("answer", id, "approve", at === 0)));
      expect([yes.outcome, no.outcome].sort()).toEqual(["accepted", "conflict"]);
      expect((await client.settled(id)).result).toBe(yes.outcome === "accepted" ? "paid" : "declined");
      expect(world.of("pay").length - paidBefore).toBe(yes.outcome === "accepted" ? 1 : 0);
    }
  });

  test("6: a child three levels down keeps its reservation and its one ask", async () => {
    const { world, client, worker } = await scene();
    world.replies.reserve = () => `token-${world.of("reserve").length}`;
    const first = worker();
    await client.settled(await client.start("nested", 3, { id: "run" }));
    await first.kill();
    worker();
    const { asks } = await client.settled("run");
    expect(asks).toMatchObject([{ name: "confirm", run: "run/below/below/below" }]);
    expect(await client.answer("run", asks[0].id, true)).toEqual({ outcome: "accepted" });
    expect((await client.settled("run")).result).toBe("token-1");
    expect(world.of("reserve")).toHaveLength(1);
  });

  test('7: after a kill, "retry" calls again with the same key', async () => {
    const { world, client, worker } = await killedInsidePay("retry");
    worker();
    expect((await until(client, "run", ({ status }) => status === "done")).result).toBe("paid");
    const [first, ...others] = world.of("pay");
    expect(others).toEqual([first]);
  });

  test("7: an owner that froze past its lease cannot go on, and its late result settles the doubt", async () => {
    const { world, client, worker } = await scene("1s");
    const stale = worker();
    await client.settled(await client.start("refund", "hold", { id: "run" }));
    const pay = world.hold("pay");
    await client.answer("run", "approve", true);
    await pay.reached;
    // A process that freezes inside a SQLite commit stalls every writer, so the lock is ours while it stops.
    await client.store.transaction(async () => {
      stale.freeze();
      await stale.stopped();
    });
    const heir = worker();
    await until(client, "run", ({ status }) => status === "in-doubt");
    await heir.kill();
    pay.release("late receipt");
    stale.thaw();
    expect((await until(client, "run", ({ status }) => status === "done")).result).toBe("late receipt");
    expect(world.of("pay")).toHaveLength(1);
    const history = await client.history("run");
    expect(history.filter(({ op }) => op === "pay").map(({ type }) => type)).toEqual(["intent", "doubt", "resolution"]);
  });

  test('"hold" declares the doubt, and a resent "it did not happen" cannot clear a second one', async () => {
    const { world, client, worker } = await killedInsidePay();
    const second = worker();
    const [doubt] = (await until(client, "run", ({ status }) => status === "in-doubt")).doubts;
    expect(doubt).toMatchObject({ name: "pay", key: world.of("pay")[0], cause: "crash" });

    const again = world.hold("pay");
    expect(await client.resolve("run", doubt.id, { happened: false })).toEqual({ outcome: "accepted" });
    await again.reached;
    await second.kill();
    worker();
    const [next] = (await until(client, "run", ({ status }) => status === "in-doubt")).doubts;
    expect(await client.resolve("run", doubt.id, { happened: false })).toEqual({ outcome: "duplicate" });
    expect(await client.resolve("run", next.id, { happened: true, result: "found" })).toEqual({ outcome: "accepted" });
    expect((await client.settled("run")).result).toBe("found");
    expect(world.of("pay")).toEqual([doubt.key, doubt.key]);
  });

  test.for([true, false])("a lookup that says happened: %s decides whether the effect runs", async (happened) => {
    const { world, client, worker } = await killedInsidePay("lookup");
    world.replies.lookup = () => ({ happened, result: "found" });
    worker();
    expect((await until(client, "run", ({ status }) => status === "done")).result).toBe(happened ? "found" : "paid");
    expect(world.of("lookup")).toEqual([world.of("pay")[0]]);
    expect(world.of("pay")).toHaveLength(happened ? 1 : 2);
  });

  test("8: a sleep that fell due with no worker goes on unasked", async () => {
    const { world, client, worker } = await scene();
    const first = worker();
    await client.start("sleeper", 1500, { id: "run" });
    await until(client, "run", ({ status }) => status !== "running");
    await first.kill();
    const { deadline } = (await client.history("run")).find(({ type }) => type === "sleep");
    await until(client, "run", () => client.store.now() > deadline);
    worker();
    await world.seen("wake");
    expect((await client.settled("run")).status).toBe("done");
  });

  test("10: a cancel after a restart reaches every descendant, and their asks close", async () => {
    const { world, client, worker } = await scene();
    const first = worker();
    const { asks } = await client.settled(await client.start("nested", 2, { id: "run" }));
    await first.kill();
    worker();
    await client.cancel("run");
    expect(await client.answer(asks[0].run, asks[0].id, true)).toEqual({ outcome: "conflict" });
    expect(await client.answer("run", asks[0].id, true)).toEqual({ outcome: "conflict" });
    expect((await client.list()).map(({ status }) => status)).toEqual(["cancelled", "cancelled", "cancelled"]);
    expect(world.of("pay")).toEqual([]);
  });

  test("12: a renamed step blocks the run, which finishes with the old code back", async () => {
    const { world, client, worker } = await scene();
    const first = worker();
    await client.settled(await client.start("refund", "hold", { id: "run" }));
    await first.kill();
    const renamed = worker("renamed");
    await client.answer("run", "approve", true);
    const { reason } = await client.settled("run");
    expect(reason.code).toBe("code-changed");
    expect(reason.message).toMatch(/"assess".*"estimate"/);
    expect(world.calls.map(({ name }) => name)).toEqual(["assess"]);
    await renamed.kill();
    worker();
    expect((await until(client, "run", ({ status }) => status === "done")).result).toBe("paid");
  });

  test("16: values are equal before and after a restart", async () => {
    const { world, client, worker } = await scene();
    const value = {
      date: new Date(5),
      big: 2n ** 70n,
      map: new Map([[1, new Set(["a"])]]),
      bytes: new Uint8Array([0, 255]),
      none: undefined,
    };
    world.replies.make = () => value;
    const first = worker();
    await client.settled(await client.start("values", null, { id: "run" }));
    await first.kill();
    worker();
    await client.answer("run", "pause", true);
    expect((await client.settled("run")).result).toStrictEqual(value);
    expect(world.of("saw")).toStrictEqual([value, value]);
    expect(world.of("make")).toHaveLength(1);
  });

  test("an accepted answer outlives the process that gave it", async () => {
    const { store, world, client, worker } = await scene();
    const first = worker();
    await client.settled(await client.start("refund", "hold", { id: "run" }));
    await first.kill();
    const answerer = startProcess(fixture, world, { store, workflows: [] });
    expect(await answerer.call("answer", "run", "approve", true)).toEqual({ outcome: "accepted" });
    await answerer.kill();
    worker();
    expect((await client.settled("run")).result).toBe("paid");
  });

  test("a transaction that was killed before its commit leaves nothing, and then commits once", async () => {
    const { world, client, worker } = await scene();
    const sql = (text: string) => client.store.transaction((transaction) => transaction.query(text));
    await sql("DROP TABLE IF EXISTS postings");
    await sql("CREATE TABLE postings (amount integer)");
    const posted = world.hold("posted");
    const first = worker();
    await client.start("ledger", null, { id: "run" });
    await posted.reached;
    await first.kill();
    worker();
    await until(client, "run", ({ status }) => status === "done");
    expect(await sql("SELECT amount FROM postings")).toEqual([{ amount: 100 }]);
  });

  test("compensation goes on after a kill, newest first and under the same key", async () => {
    const { world, client, worker } = await scene();
    const undo = world.hold("undo");
    const first = worker();
    await client.start("booking", null, { id: "run" });
    await undo.reached;
    await first.kill();
    worker();
    await until(client, "run", ({ status }) => status === "failed");
    const [hotel, hotelAgain, flight, ...more] = world.of("undo");
    expect([hotel[0], hotelAgain, flight[0], more]).toEqual(["hotel", hotel, "flight", []]);
  });

  test("a killed worker's place in a queue is free again", async () => {
    const { world, client, worker } = await scene();
    const work = world.hold("work");
    const first = worker();
    for (const n of [1, 2, 3]) await client.start("queued", n, { id: `run-${n}` });
    await work.reached;
    await first.kill();
    worker();
    for (const n of [1, 2, 3]) await until(client, `run-${n}`, ({ status }) => status === "done");
    expect(new Set(world.of("work"))).toEqual(new Set([1, 2, 3]));
  });

  test("what a killed attempt emitted is taken back", async () => {
    const { world, client, worker } = await scene();
    world.replies.word = () => `word ${world.of("word").length}`;
    const said = world.hold("said");
    const first = worker();
    await client.start("talker", null, { id: "run" });
    await said.reached;
    await first.kill();
    worker();
    const chunks = [];
    for await (const chunk of client.stream("run")) chunks.push(chunk);
    expect(chunks).toMatchObject([{ value: "word 1" }, { value: "word 2", retracts: [chunks[0].cursor] }]);
  });

  // On PostgreSQL each of these deaths would take a lease to notice.
  if (kind !== "sqlite") return;
  test("a run that keeps killing its worker is blocked, until the code changes", async () => {
    const { world, client, worker } = await scene();
    await client.start("fatal", null, { id: "run" });
    for (let crashes = 0; crashes < limits.recoveries; crashes++) {
      const boom = world.hold("boom");
      const doomed = worker();
      await boom.reached;
      await doomed.kill();
    }
    const survivor = worker();
    expect((await until(client, "run", ({ status }) => status === "blocked")).reason.code).toBe("crash-loop");
    await survivor.kill();
    expect(world.of("boom")).toHaveLength(limits.recoveries);
    worker("mended");
    expect((await until(client, "run", ({ status }) => status === "done")).result).toBe("mended");
  });
});
