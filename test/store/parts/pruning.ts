import { expect, test } from "vitest";
import { bodiesOf, creation, move, range, type Subject } from "../fixtures.js";

const seen = { length: 1, epoch: 0 };

export function pruneTests({ fresh, open, location }: Subject): void {
  test("a pruned run keeps only its head, and its id stays taken", async () => {
    const store = await fresh();
    await store.append(creation("a", { tags: ["x"], due: 1, blocked: "why" }));
    await store.append(creation("b", { tags: ["x"] }));
    expect(await store.prune("a", seen)).toBe(true);
    expect(await store.read("a", 0)).toMatchObject({
      head: { status: "pruned", epoch: 1, length: 1, sum: "sum of start", due: null, owner: null, blocked: null },
      entries: [],
    });
    expect([await store.tags(["a", "b"]), await bodiesOf(store, "b")]).toEqual([[[], ["x"]], ["start"]]);
    expect(await store.append(creation("a"))).toBe(false);
    expect(await store.append(move("a", 1, 0))).toBe(false);
    expect(await store.append(creation("fork", { base: { id: "a", length: 1 } }))).toBe(false);
  });

  test("it is refused if the head moved, or a fork still needs the run", async () => {
    const store = await fresh();
    await store.append(creation("a"));
    expect(await store.prune("a", { length: 2, epoch: 0 })).toBe(false);
    expect(await store.prune("a", { length: 1, epoch: 1 })).toBe(false);
    expect(await store.prune("missing", seen)).toBe(false);
    await store.append(creation("fork", { base: { id: "a", length: 1 } }));
    expect(await store.prune("a", seen)).toBe(false);
    expect(await bodiesOf(store, "a")).toEqual(["start"]);
    expect(await store.prune("fork", { length: 2, epoch: 0 })).toBe(true);
    expect(await store.prune("a", seen)).toBe(true);
  });

  test("of a fork and a prune that race, exactly one wins", async () => {
    const place = await location();
    const [one, other] = [await open(place), await open(place)];
    for (const n of range(40)) {
      await one.append(creation(`r${n}`));
      const forked = one.append(creation(`f${n}`, { base: { id: `r${n}`, length: 1 } }));
      if (n % 2) await new Promise(setImmediate);
      expect(await other.prune(`r${n}`, seen)).toBe(!(await forked));
    }
  });
}
