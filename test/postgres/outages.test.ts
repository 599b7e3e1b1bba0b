// The database, or the way to it, fails under real workers. Nothing acknowledged is lost, and no effect doubles.
import { describe, expect, onTestFinished, test } from "vitest";
import { range, withRetry } from "../store/fixtures.js";
import { Cluster } from "../support/cluster.js";
import { hasPgBouncer, startPgBouncer } from "../support/pgbouncer.js";
import { hasPostgres, usePostgres } from "../support/postgres.js";
import { atPort, startProxy } from "./proxy.js";
import { Shop } from "./shop.js";

const postgres = usePostgres();

/** Two workers take 24 orders. Each fault strikes at the firing with its number, while other runs are writing. */
async function ordersThrough(shop: Shop, faults: Record<number, () => Promise<unknown>>) {
  await Promise.all([shop.hire(), shop.hire()]);
  const struck: Promise<unknown>[] = [];
  shop.onFiring = () => {
    const fault = faults[shop.fired.length];
    if (fault) struck.push(Promise.all(struck).then(fault));
    return fault && struck.at(-1);
  };
  await Promise.all(range(24).map((n) => shop.order(`run ${n}`)));
  expect(await Promise.all(struck)).toHaveLength(Object.keys(faults).length);
}

/** A primary and its standby, behind one address that follows the primary. */
async function replicated() {
  const primary = await Cluster.create();
  onTestFinished(() => primary.destroy());
  const proxy = await startProxy(primary.port);
  const shop = await Shop.open(primary, atPort(primary.freshUrl(), proxy.port));
  const standby = await primary.standby();
  onTestFinished(() => standby.destroy());
  async function promote() {
    // Clients come to the standby while it is still read-only.
    proxy.target = standby.port;
    await standby.sql("SELECT pg_promote()");
  }
  return { primary, standby, shop, promote };
}

describe.runIf(hasPostgres())("on PostgreSQL", () => {
  test("runs go on through a crash and a restart of the database", async () => {
    const cluster = await postgres.cluster();
    const shop = await Shop.open(cluster, cluster.freshUrl());
    await ordersThrough(shop, {
      12: () => cluster.crash().then(() => cluster.start()),
      40: () => cluster.stop().then(() => cluster.start()),
    });
    expect(shop.reported).toContain("store-unavailable");
    await shop.audit(cluster);
  });

  test("a run goes on though the reply to each of its commits is lost", async () => {
    const cluster = await postgres.cluster();
    const proxy = await startProxy(cluster.port);
    const shop = await Shop.open(cluster, atPort(cluster.freshUrl(), proxy.port));
    await shop.hire({ lease: 30_000 });
    const lost = { append: 0, COMMIT: 0, claim: 0 };
    const seen = new Set<string>();
    proxy.losesReply = (request, reply) => {
      // A write is let through when it is sent again. Commits and claims all look alike, so every other one is.
      if (request.includes(".append")) return !seen.has(request) && seen.add(request) && ++lost.append > 0;
      if (request.includes("COMMIT")) return ++lost.COMMIT % 2 === 1;
      return request.includes(".claim(") && reply.includes('"serial"') && ++lost.claim % 2 === 1;
    };
    for (const run of ["first", "second"]) expect(await shop.order(run)).toBe("accepted");
    expect(lost.append).toBeGreaterThanOrEqual(20);
    for (const type of ["intent", "result"])
      expect([...seen].filter((write) => write.includes(`"type":"${type}"`)).length, type).toBeGreaterThanOrEqual(6);
    expect(Math.min(lost.COMMIT, lost.claim)).toBeGreaterThanOrEqual(2);
    await shop.audit(cluster);
  });

  test.runIf(hasPgBouncer())("runs finish and wake behind PgBouncer, whose connections drop once", async () => {
    const cluster = await postgres.cluster();
    const bouncer = await startPgBouncer(cluster);
    const shop = await Shop.open(cluster, atPort(cluster.freshUrl(), bouncer.port));
    await ordersThrough(shop, { 30: bouncer.restart });
    await shop.audit(cluster);
  });

  test("runs go on through a failover to a synchronous standby", async () => {
    const { primary, standby, shop, promote } = await replicated();
    await primary.sql("ALTER SYSTEM SET synchronous_standby_names = standby");
    await primary.sql("SELECT pg_reload_conf()");
    const states = () => primary.sql("SELECT sync_state FROM pg_stat_replication WHERE application_name = 'standby'");
    await expect.poll(states, withRetry).toEqual([{ sync_state: "sync" }]);
    await ordersThrough(shop, {
      // The standby falls behind first, and the primary dies with commits that only it has.
      async 30() {
        await standby.stop();
        const waiting = () => primary.sql("SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep' LIMIT 1");
        await expect.poll(waiting, withRetry).toHaveLength(1);
        await primary.crash();
        await standby.start();
        await promote();
      },
    });
    await shop.audit(standby);
  });
});
