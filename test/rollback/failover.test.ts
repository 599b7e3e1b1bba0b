// A real standby is promoted under engines that stay up. test/postgres/outages.test.ts has the synchronous case under load.
import { describe, expect, onTestFinished, test } from "vitest";
import { workflow } from "../../src/index.js";
import { atPort, startProxy } from "../postgres/proxy.js";
import { insist } from "../postgres/shop.js";
import { creation, withRetry } from "../store/fixtures.js";
import { openForTest } from "../store/suite.js";
import { Cluster } from "../support/cluster.js";
import { hasPostgres } from "../support/postgres.js";
import { engineOn, gate, until, wrapped } from "../support/stores.js";
import { done, inDoubt, payouts, rolledBack } from "./payouts.js";

/** The store is used by a role with no special rights, through one address that follows the primary. */
async function replicated() {
  const primary = await Cluster.create();
  onTestFinished(() => primary.destroy());
  await primary.sql("CREATE ROLE app LOGIN; CREATE SCHEMA onceward AUTHORIZATION app");
  const standby = await primary.standby();
  onTestFinished(() => standby.destroy());
  const proxy = await startProxy(primary.port);
  const url = atPort(primary.url, proxy.port).replace("postgres@", "app@");
  return {
    url,
    primary,
    standby,
    async caughtUp() {
      const [{ end }] = await primary.sql("SELECT pg_current_wal_flush_lsn() AS end");
      const replayed = () => standby.sql("SELECT pg_last_wal_replay_lsn() >= $1 AS all", [end]);
      await expect.poll(replayed, withRetry).toEqual([{ all: true }]);
    },
    /** `first` is given the new primary's own address, before the proxy leads there. */
    async promote({ restarted = false, first = async (_url: string) => {} } = {}) {
      await primary.crash();
      await standby.start();
      await standby.sql("SELECT pg_promote()");
      if (restarted) await standby.stop().then(() => standby.start());
      await first(atPort(url, standby.port));
      proxy.target = standby.port;
    },
  };
}

/** For a worker whose own writes must all reach the standby, or its store could tell that some were lost. */
function withoutRoster(store) {
  const swap = (key, ...rest) => (key.startsWith("store:worker") ? Promise.resolve(true) : store.swap(key, ...rest));
  return { ...wrapped(store), swap };
}

describe.runIf(hasPostgres())("a standby that is promoted", () => {
  test("while behind stops every older run, also one that only a dead process knew", async () => {
    const { url, standby, caughtUp, promote } = await replicated();
    const { openOn, calls, slow } = payouts();
    const dead = await openOn(url);
    for (const id of ["hold unknown", "hold slow", "lookup", "lookup unpaid"]) await dead.park(id);
    await caughtUp();
    await standby.stop();
    await dead.approve("hold unknown");
    await dead.engine.close();

    const { engine, park, approve, reported, heard } = await openOn(url);
    await approve("lookup");
    await park("hold new").then(() => approve("hold new"));
    await engine.answer("hold slow", "approve", true);
    await expect.poll(() => calls, withRetry).toHaveLength(4);
    await promote();
    slow.open();

    await expect.poll(reported, withRetry).toEqual(["hold new", "hold slow", "lookup"]);
    expect(heard.map(({ message }) => message).join()).toMatch(/on timeline 2, though it had acknowledged commits/);
    // A process that starts now has seen nothing, and is held back by what the other has written down.
    await engine.close();
    const fresh = await openOn(url);
    expect(await fresh.park("hold new")).toMatchObject(rolledBack);
    for (const id of ["hold unknown", "hold slow", "lookup", "lookup unpaid"])
      expect(await fresh.approve(id), id).toMatchObject(rolledBack);
    expect(calls).toHaveLength(4);
    await fresh.park("hold later");
    expect(await fresh.approve("hold later")).toMatchObject(done);

    await fresh.engine.afterRollback();
    for (const id of ["hold unknown", "hold slow"]) expect(await fresh.engine.settled(id)).toMatchObject(inDoubt);
    for (const id of ["lookup", "lookup unpaid"]) expect(await fresh.engine.settled(id)).toMatchObject(done);
    expect(calls.slice(4).map(({ run }) => run)).toEqual(["hold later", "lookup unpaid"]);
    expect((await fresh.engine.verify()).problems).toEqual([]);
  });

  test("while behind, and restarted before anyone comes, still stops the runs that were seen", async () => {
    const { url, standby, caughtUp, promote } = await replicated();
    const { openOn, calls } = payouts();
    const { park, approve, reported } = await openOn(url);
    await park("hold");
    await caughtUp();
    await standby.stop();
    await approve("hold");
    await promote({ restarted: true });
    expect(await insist(() => approve("hold"))).toMatchObject(rolledBack);
    expect([reported(), calls.length]).toEqual([["hold"], 1]);
  });

  test("while behind lets no owner write after a record that another has replaced", async () => {
    const { url, standby, caughtUp, promote } = await replicated();
    const [hasRead, reply, fired] = [gate(), gate(), []];
    const flow = workflow("w", {}, async (ctx) => {
      await ctx.effect("reserve", () => reply.opened);
      await ctx.effect("pay", () => fired.push("pay"));
    });
    const store = await openForTest(url);
    async function read(...given) {
      const snapshot = await store.read(...given);
      if (snapshot?.entries.some(({ body }) => body.includes('"lost"'))) hasRead.open();
      return snapshot;
    }
    const worker = await engineOn({ ...withoutRoster(store), read }, [flow], { lease: "1h", onError() {} });
    await worker.start(flow, undefined, { id: "run" });
    await expect.poll(() => worker.history("run"), withRetry).toHaveLength(2);
    await worker.start("other", undefined, { elsewhere: true });
    await caughtUp();
    await standby.stop();
    const signal = async (name: string, at = url) => {
      const client = await engineOn(at, [], { onError() {} });
      await client.signal("run", name).then(() => client.close());
    };
    await signal("lost");
    await hasRead.opened;
    await promote({ first: (direct) => signal("new", direct) });
    reply.open();
    const { reason } = await until(await engineOn(url), "run", ({ status }) => status !== "running");
    expect([reason?.code, fired]).toEqual(["rolled-back", []]);
    expect((await insist(() => worker.verify())).problems).toEqual([]);
  });

  test.each([
    ["was up before", "by the server's history"],
    ["starts afterwards", "by the server's history"],
    ["was up before", "by its memory alone"],
  ])("while behind lets no worker that %s get ahead of one that knows of the loss %s", async (kind, knows) => {
    const { url, primary, standby, caughtUp, promote } = await replicated();
    const { openOn, calls } = payouts();
    const late = await startProxy(primary.port);
    const witness = await openOn(atPort(url, late.port));
    await witness.park("hold");
    const openOther = async () => {
      const store = withoutRoster(await openForTest(url));
      // It must have no part in what is lost.
      const claim = (worker, workflows, limit) => store.claim(worker, workflows, calls.length > 0 ? limit : 0);
      return openOn({ ...store, claim }, { lease: "1h" });
    };
    const before = kind === "was up before" ? await openOther() : undefined;
    await caughtUp();
    await standby.stop();
    await witness.approve("hold");
    // After a restart, a server no longer tells where its history parted from the old one.
    const first = () => standby.sql("CREATE TABLE filler AS SELECT generate_series(1, 50000)");
    await promote(knows === "by its memory alone" ? { restarted: true, first } : {});
    const other = before ?? (await openOther());

    // The approval is sent again, and is on its way to the new server before the witness finds that.
    const approving = insist(() => other.approve("hold"));
    const hasCome = `SELECT FROM onceward.cells WHERE key LIKE 'store:promoted:%'
        UNION SELECT FROM onceward.runs WHERE status = 'done'`;
    await expect.poll(() => standby.sql(hasCome), withRetry).toHaveLength(1);
    late.target = standby.port;
    expect(await approving).toMatchObject(rolledBack);
    expect(calls).toHaveLength(1);
  });

  test("fails the first append after it, whichever call came there first", async () => {
    const { url, standby, caughtUp, promote } = await replicated();
    const [direct, renewing] = [await openForTest(url), await openForTest(url)];
    await caughtUp();
    await standby.stop();
    await promote();
    await insist(() => direct.read("a", 0));
    await insist(() => renewing.renew("worker", 1000));
    for (const [id, store] of Object.entries({ direct, renewing })) {
      await expect(store.append(creation(id))).rejects.toThrow("has restarted, or another server has taken over");
      expect(await store.append(creation(id))).toBe(true);
    }
  });

  test("refuses a write that waits after it when the store closes, and holds none back in an empty store", async () => {
    const { url, standby, caughtUp, promote } = await replicated();
    await (await openForTest(url)).append(creation("old"));
    await caughtUp();
    await standby.stop();
    await promote();
    expect(await (await openForTest(`${standby.url}?schema=empty`)).append(creation("new"))).toBe(true);

    const store = await openForTest(url);
    const refused = expect(store.append(creation("new"))).rejects.toThrow("another server has taken over");
    await store.close();
    await refused;
    expect(await standby.sql("SELECT id FROM onceward.runs")).toEqual([{ id: "old" }]);
  });

  test("with all of the store's commits stops nothing, whatever else it lacks", async () => {
    const { url, primary, standby, caughtUp, promote } = await replicated();
    const { openOn } = payouts();
    // Its lease is long, so that it has nothing to write while the standby is away.
    const { engine, park, approve, heard } = await openOn(url, { lease: "1h" });
    await park("hold");
    await caughtUp();
    await standby.stop();
    await primary.sql("CREATE TABLE lost AS SELECT generate_series(1, 100000)");
    await engine.get("hold");
    await engine.store.claim("idle", ["payout"], 0);
    await promote();
    expect(await insist(() => approve("hold"))).toMatchObject(done);
    expect(heard.filter(({ code }) => code !== "store-unavailable")).toEqual([]);
  });
});
