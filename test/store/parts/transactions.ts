import { expect, test } from "vitest";
import type { Transaction } from "../../../src/store/store.js";
import { bodiesOf, creation, gate, move, range, type Subject } from "../fixtures.js";

export function transactionTests({ open, location, placeholder }: Subject): void {
  let tables = 0;

  async function setUp(columns = "n integer PRIMARY KEY") {
    const place = await location();
    const store = await open(place);
    const table = `ledger_${process.pid}_${++tables}`;
    await store.append(creation("a"));
    await store.transaction((tx) => tx.query(`CREATE TABLE ${table} (${columns.replace("SELF", table)})`));
    const insert = (tx: Transaction, n: number) => tx.query(`INSERT INTO ${table} VALUES (${placeholder})`, [n]);
    const rows = () => store.transaction((tx) => tx.query(`SELECT n FROM ${table} ORDER BY n`));
    return { place, store, table, insert, rows };
  }

  test("the user's SQL, the entries and the cells commit together", async () => {
    const { store, insert, rows } = await setUp();
    const result = await store.transaction(async (tx) => {
      expect(await insert(tx, 7)).toEqual([]);
      expect(await tx.append(move("a", 1, 0))).toBe(true);
      expect(await tx.append(move("a", 1, 0))).toBe(false);
      expect([await tx.swap("key", 0, "value"), await tx.swap("key", 0, "other")]).toEqual([true, false]);
      expect((await tx.read("a", 1))?.entries).toMatchObject([{ position: 1, body: "next" }]);
      expect(await tx.read("missing", 0)).toBeUndefined();
      expect(await bodiesOf(store, "a")).toEqual(["start"]);
      return "result";
    });
    expect(result).toBe("result");
    expect(await rows()).toEqual([{ n: 7 }]);
    expect(await bodiesOf(store, "a")).toEqual(["start", "next"]);
    expect(await store.cells(["key"])).toMatchObject([{ value: "value" }]);
  });

  test("a rejection undoes everything, and comes back as it is", async () => {
    const { store, insert, rows } = await setUp();
    const error = new RangeError("no");
    const outcome = store.transaction(async (tx) => {
      await Promise.all([insert(tx, 7), tx.append(move("a", 1, 0)), tx.append(creation("b")), tx.swap("key", 0, "v")]);
      throw error;
    });
    await expect(outcome).rejects.toBe(error);
    expect(await rows()).toEqual([]);
    expect(await store.list({ limit: 9 })).toMatchObject([{ id: "a", length: 1 }]);
    expect(await store.cells(["key"])).toEqual([undefined]);
  });

  test("the user's SQL fails as itself, not as the store", async () => {
    const { store, insert } = await setUp();
    const twice = store.transaction(async (tx) => [await insert(tx, 1), await insert(tx, 1)]);
    await expect(twice).rejects.toMatchObject({ code: expect.stringMatching(/^(SQLITE_CONSTRAINT|23505)/) });
  });

  test("so does a constraint that is checked at the commit", async () => {
    const { store, table, rows } = await setUp(
      "n integer PRIMARY KEY, m integer REFERENCES SELF DEFERRABLE INITIALLY DEFERRED",
    );
    const outcome = store.transaction(async (tx) => {
      await tx.query(`INSERT INTO ${table} VALUES (1, 2)`);
      await tx.append(move("a", 1, 0));
    });
    await expect(outcome).rejects.toMatchObject({ code: expect.stringMatching(/^(SQLITE_CONSTRAINT|23503)/) });
    expect([await rows(), await bodiesOf(store, "a")]).toEqual([[], ["start"]]);
  });

  test.each([
    "COMMIT",
    " end;",
    "rollback",
    "/* now */ COMMIT",
    "-- now\nROLLBACK -- all",
    ";commit",
    "SELECT 1; COMMIT",
  ])("the user's SQL cannot end the transaction with %j", async (text) => {
    const { store, insert, rows } = await setUp();
    const outcome = store.transaction(async (tx) => [await insert(tx, 1), await tx.query(text)]);
    await expect(outcome).rejects.toThrow(/Onceward ends this transaction|more than one statement|multiple commands/);
    expect(await rows()).toEqual([]);
  });

  test("savepoints work", async () => {
    const { store, insert, rows } = await setUp();
    await store.transaction(async (tx) => {
      await insert(tx, 1);
      await tx.query("SAVEPOINT mine");
      await insert(tx, 1).catch(() => tx.query("ROLLBACK TO SAVEPOINT mine"));
      await insert(tx, 2);
    });
    expect(await rows()).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test("a transaction that is over refuses every call", async () => {
    const { store, insert } = await setUp();
    const tx = await store.transaction(async (tx) => tx);
    for (const call of [() => insert(tx, 1), () => tx.read("a", 0), () => tx.append(move("a", 1, 0))]) {
      await expect(call()).rejects.toMatchObject({ code: "invalid-argument" });
    }
  });

  test("after a read, another writer waits for the transaction and then loses", async () => {
    const { place, store } = await setUp();
    const other = await open(place);
    const [locked, tried] = [gate(), gate()];
    const holder = store.transaction(async (tx) => {
      await tx.read("a", 0);
      locked.open();
      await tried.opened;
      return tx.append(move("a", 1, 0, { bodies: ["holder"] }));
    });
    await locked.opened;
    const rival = other.append(move("a", 1, 0, { bodies: ["rival"] }));
    for (const _ of range(20)) await new Promise(setImmediate).then(() => other.read("a", 0));
    tried.open();
    expect(await Promise.all([holder, rival])).toEqual([true, false]);
    expect(await bodiesOf(store, "a")).toEqual(["start", "holder"]);
  });

  test("closing rolls back open transactions, and does not wait for their work", async () => {
    const { place, store } = await setUp();
    const [locked, closed] = [gate(), gate()];
    const stuck = range(12).map(() =>
      store.transaction(async (tx) => {
        await tx.append(move("a", 1, 0, { bodies: ["stuck"] }));
        locked.open();
        await closed.opened;
      }),
    );
    const outcomes = Promise.allSettled(stuck);
    await locked.opened;
    const behind = store.append(creation("b", { base: { id: "a", length: 1 } }));
    await store.close();
    closed.open();
    expect(await behind).toBe(true);
    expect(await outcomes).toMatchObject(stuck.map(() => ({ reason: { code: "store-unavailable" } })));
    expect(await bodiesOf(await open(place), "a")).toEqual(["start"]);
  });

  test("of many transactions that read and then append, none loses", async () => {
    const { place, store } = await setUp();
    const stores = [store, await open(place)];
    const landed = range(40).map((n) =>
      stores[n % 2].transaction(async (tx) => tx.append(move("a", Number((await tx.read("a", 0))?.head.length), 0))),
    );
    expect(await Promise.all(landed)).not.toContain(false);
    expect(await bodiesOf(store, "a")).toHaveLength(41);
  });
}
