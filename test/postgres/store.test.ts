// What the PostgreSQL store promises beyond the suite that all stores share.
import { randomBytes } from "node:crypto";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parseAddress } from "../../src/store/postgres/address.js";
import { Database } from "../../src/store/postgres/database.js";
import type { Store } from "../../src/store/store.js";
import { bodiesOf, creation, gate, headOf, ids, move, range, withRetry } from "../store/fixtures.js";
import { openForTest } from "../store/suite.js";
import { hasPgBouncer, startPgBouncer } from "../support/pgbouncer.js";
import { hasPostgres, usePostgres } from "../support/postgres.js";
import { atPort, startProxy } from "./proxy.js";

const postgres = usePostgres();
const schemaOf = (url: string) => new URL(url).searchParams.get("schema");
const withSetting = (url: string, setting: string) => `${url}&options=${encodeURIComponent(`-c ${setting}`)}`;

/** Locks a run until `release`. */
async function lock(store: Store, id: string) {
  const [locked, released] = [gate(), gate()];
  const done = store.transaction(async (tx) => {
    await tx.read(id, 0);
    locked.open();
    await released.opened;
  });
  await locked.opened;
  return () => {
    released.open();
    return done;
  };
}

/** Resolves once the store listens, which it tells its watchers. */
async function watch(store: Store) {
  const heard: (string | undefined)[] = [];
  store.watch((id) => heard.push(id));
  await expect.poll(() => heard, withRetry).toEqual([undefined]);
  return heard;
}

describe.runIf(hasPostgres())("the PostgreSQL store", () => {
  test("a write takes one round trip, and 64 that are ready together take two between them", async () => {
    const proxy = await startProxy((await postgres.cluster()).port);
    const store = await openForTest(atPort(await postgres.url(), proxy.port));
    await Promise.all(range(64).map((n) => store.append(creation(`r${n}`))));
    proxy.requests = 0;
    await Promise.all(range(64).map((n) => store.append(move(`r${n}`, 1, 0, { tags: ["ask"], notify: true }))));
    expect(proxy.requests).toBe(2);
    for (const n of range(10)) await store.append(move("r0", 2 + n, 0));
    expect(proxy.requests).toBe(12);
  });

  async function databaseAt(url: string) {
    const db = new Database(pg, parseAddress(url));
    onTestFinished(() => db.close());
    const frequent = () => db.value("$1::text", ["sent"], { isFrequent: true });
    for (const _ of range(3)) await frequent();
    return { db, frequent, prepared: () => db.value("(SELECT count(*) FROM pg_prepared_statements)") };
  }

  test("a direct connection prepares a frequent statement, and goes on if its session loses it", async () => {
    const { db, frequent, prepared } = await databaseAt(await postgres.url());
    expect(await prepared()).toBe("1");
    await db.rows("DEALLOCATE ALL");
    expect([await frequent(), await frequent(), await prepared()]).toEqual(["sent", "sent", "0"]);
  });

  test.runIf(hasPgBouncer())("nothing is prepared behind PgBouncer", async () => {
    const bouncer = await startPgBouncer(await postgres.cluster());
    const { prepared } = await databaseAt(atPort(await postgres.url(), bouncer.port));
    expect(await prepared()).toBe("0");
  });

  test("a locked run holds up no other run, claim or lease", async () => {
    const store = await openForTest(`${await postgres.url()}&transactions=1`);
    for (const id of ["locked", "free"]) await store.append(creation(id, { due: 1 }));
    const release = await lock(store, "locked");
    const waiting = [
      store.append(move("locked", 1, 0)),
      store.append(creation("fork", { base: { id: "locked", length: 1 } })),
    ];
    expect(await store.append(move("free", 1, 0, { due: 2 }))).toBe(true);
    await store.renew("w", 60_000);
    const before = store.now();
    const claim = await store.claim("w", ["flow"], 9);
    expect(ids(claim.heads)).toEqual(["free"]);
    expect(claim.nextDue).toBeGreaterThan(before);
    await release();
    expect(await Promise.all(waiting)).toEqual([true, true]);
  });

  test("a write that the server refuses fails alone", async () => {
    const store = await openForTest(await postgres.url());
    const outcomes = await Promise.allSettled(
      ["a", randomBytes(3000).toString("hex"), "b"].map((id) => store.append(creation(id))),
    );
    expect(outcomes).toMatchObject([{ value: true }, { reason: { code: "limit-exceeded" } }, { value: true }]);
  });

  test("the server's error for a full disk is `store-full`", async () => {
    const url = await postgres.url();
    const [store, s] = [await openForTest(url), schemaOf(url)];
    await (await postgres.cluster()).sql(`
      CREATE FUNCTION ${s}.full() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
      CREATE TRIGGER no_room BEFORE INSERT ON ${s}.records EXECUTE FUNCTION ${s}.full()`);
    await expect(store.append(creation("a"))).rejects.toMatchObject({ code: "store-full" });
    await expect(store.transaction((tx) => tx.append(creation("a")))).rejects.toMatchObject({ code: "store-full" });
    expect(await headOf(store, "a")).toBeUndefined();
  });

  test("every commit waits for the disk, though the session has synchronous_commit off", async () => {
    const url = withSetting(await postgres.url(), "synchronous_commit=off");
    const [store, s] = [await openForTest(url), schemaOf(url)];
    // A deferred trigger sees the setting as it is at the commit.
    await (await postgres.cluster()).sql(`CREATE TABLE ${s}.seen (setting text); CREATE TABLE ${s}.own (n int);
      CREATE FUNCTION ${s}.note() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO ${s}.seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
      ${["runs", "cells", "workers", "own"]
        .map(
          (table) => `CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE
        ON ${s}.${table} INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION ${s}.note();`,
        )
        .join("")}`);
    await store.append(creation("a", { due: 1 }));
    await store.renew("w", 60_000);
    await store.claim("w", ["flow"], 1);
    await store.swap("key", 0, "value");
    await store.prune("a", { length: 1, epoch: 1 });
    await store.transaction(async (tx) => {
      expect(await tx.query("SHOW synchronous_commit")).toEqual([{ synchronous_commit: "off" }]);
      await tx.query(`INSERT INTO ${s}.own VALUES (1)`);
    });
    expect(await (await postgres.cluster()).sql(`SELECT * FROM ${s}.seen`)).toEqual(
      range(6).map(() => ({ setting: "on" })),
    );
  });

  test("a database that defaults to serializable changes no outcome", async () => {
    const url = withSetting(await postgres.url(), "default_transaction_isolation=serializable");
    const stores = await Promise.all(range(4).map(() => openForTest(url)));
    for (const write of [creation, (id: string) => move(id, 1, 0)]) {
      const landed = await Promise.all(stores.flatMap((store) => range(50).map((n) => store.append(write(`r${n}`)))));
      expect(landed.filter(Boolean)).toHaveLength(50);
    }
  });

  test("neither this machine's wall clock nor the application's type parsers matter", async () => {
    const url = await postgres.url();
    const { JSON: json, BOOL: bool } = pg.types.builtins;
    for (const type of [json, bool]) {
      const parser = pg.types.getTypeParser(type);
      pg.types.setTypeParser(type, () => "mangled");
      onTestFinished(() => pg.types.setTypeParser(type, parser));
    }
    const before = Date.now();
    const clock = vi.spyOn(Date, "now").mockReturnValue(0);
    onTestFinished(() => clock.mockRestore());
    const store = await openForTest(url);
    await store.append(creation("a"));
    expect(store.now()).toBeGreaterThanOrEqual(before);
    expect((await store.list({ limit: 1 }))[0]?.createdAt).toBeGreaterThanOrEqual(before);
    expect(await store.swap("key", 0, "value")).toBe(true);
  });

  test("a lost reply is a failure of the store, and the write may have landed", async () => {
    const proxy = await startProxy((await postgres.cluster()).port);
    const store = await openForTest(atPort(await postgres.url(), proxy.port));
    proxy.losesReply = (request) => /\.append\(.*alone|COMMIT/s.test(request);
    await expect(store.append(creation("alone"))).rejects.toMatchObject({ code: "store-unavailable" });
    await expect(store.transaction((tx) => tx.append(creation("within")))).rejects.toMatchObject({
      code: "store-unavailable",
    });
    expect(ids(await store.list({ limit: 9 }))).toEqual(["within", "alone"]);
  });

  test("a transaction whose connection is lost fails as the store, not as the user's SQL", async () => {
    const store = await openForTest(await postgres.url());
    const outcome = store.transaction(async (tx) => {
      await tx.append(creation("a"));
      await tx.query("SELECT pg_terminate_backend(pg_backend_pid())");
    });
    await expect(outcome).rejects.toMatchObject({ code: "store-unavailable" });
    expect(await store.transaction((tx) => tx.append(creation("a")))).toBe(true);
  });

  test("a failed query that the user swallows still fails the transaction, as itself", async () => {
    const store = await openForTest(await postgres.url());
    for (const then of [() => {}, (tx) => tx.append(creation("b"))]) {
      const outcome = store.transaction(async (tx) => {
        await tx.append(creation("a"));
        await tx.query("SELECT 1 / 0").catch(() => {});
        await then(tx);
      });
      await expect(outcome).rejects.toMatchObject({ code: "22012" });
    }
    expect(await headOf(store, "a")).toBeUndefined();
  });

  test("a live process keeps its transaction for longer than its lease", async () => {
    const store = await openForTest(await postgres.url());
    await store.renew("w", 3000);
    await store.transaction(async (tx) => {
      const [{ limit }] = await tx.query("SELECT current_setting('idle_in_transaction_session_timeout') AS limit");
      expect(limit).toBe("3s");
      const until = store.now() + 3500;
      await expect.poll(() => store.now(), withRetry).toBeGreaterThan(until);
      await tx.append(creation("a"));
    });
    expect(await bodiesOf(store, "a")).toEqual(["start"]);
  });

  test("only writes with `notify` notify, in their own store, and a listener that is cut off comes back", async () => {
    const url = await postgres.url();
    const [writer, watcher, stranger] = [
      await openForTest(url),
      await openForTest(url),
      await openForTest(await postgres.url()),
    ];
    const heard = await watch(watcher);
    await stranger.append(creation("elsewhere", { notify: true }));
    await writer.append(creation("quiet"));
    await writer.append(creation("loud", { notify: true }));
    await expect.poll(() => heard, withRetry).toEqual([undefined, "loud"]);
    await (await postgres.cluster()).sql(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'",
    );
    await expect.poll(() => heard, withRetry).toEqual([undefined, "loud", undefined]);
    await writer.append(creation("again", { notify: true }));
    await expect.poll(() => heard.at(-1), withRetry).toBe("again");
  });

  test.runIf(hasPgBouncer())(
    "behind PgBouncer it leaves nothing in a session, and listens only where told",
    async () => {
      const cluster = await postgres.cluster();
      const url = atPort(cluster.freshUrl(), (await startPgBouncer(cluster)).port);
      const [writer, watcher] = [await openForTest(url), await openForTest(`${url}&listen=127.0.0.1:${cluster.port}`)];
      writer.watch(() => {});
      const heard = await watch(watcher);
      await Promise.all(range(20).map((n) => writer.transaction((tx) => tx.append(creation(`r${n}`)))));
      await writer.append(move("r0", 1, 0, { notify: true }));
      await expect.poll(() => heard.at(-1), withRetry).toBe("r0");
      const outsider = new pg.Client(url);
      await outsider.connect();
      for (const _ of range(8)) {
        const { rows } =
          await outsider.query(`SELECT pg_listening_channels() UNION ALL SELECT name FROM pg_prepared_statements
        UNION ALL SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'`);
        expect(rows).toEqual([]);
      }
      await outsider.end();
    },
  );
});
