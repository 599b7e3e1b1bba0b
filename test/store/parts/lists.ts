import fc from "fast-check";
import { expect, test } from "vitest";
import { creation, ids, move, range, type Subject } from "../fixtures.js";

const statuses = ["running", "waiting", "done"] as const;

export function listTests({ fresh }: Subject): void {
  test("every mix of filters, order and page gives what a plain filter would", async () => {
    const store = await fresh();
    const runs = range(60).map((n) => ({
      id: `r${n}`,
      workflow: `w${n % 2}`,
      status: statuses[n % 3],
      parent: n % 5 === 1 ? "r0" : null,
      base: n % 7 === 2 ? { id: "r1", length: 1 } : null,
      tags: n % 4 === 0 ? [] : ["ask", `t${n % 4}`],
    }));
    for (const { id, ...rest } of runs) await store.append(creation(id, rest));
    const all = await store.list({ oldestFirst: true, limit: 100 });
    expect(ids(all)).toEqual(ids(runs));
    const serials = all.map(({ serial }) => serial);
    expect(serials).toEqual([...new Set(serials)].sort((a, b) => a - b));

    const rarely = <Value>(value: fc.Arbitrary<Value>) =>
      fc.oneof(fc.constant(undefined), fc.constant(undefined), value);
    const filters = fc.record({
      status: rarely(fc.array(fc.constantFrom(...statuses), { maxLength: 3 })),
      workflow: rarely(fc.constantFrom("w0", "w1", "w")),
      parent: rarely(fc.constant("r0")),
      base: rarely(fc.constant("r1")),
      tag: rarely(fc.constantFrom("ask", "t1", "t")),
      after: rarely(fc.constantFrom(...serials)),
      oldestFirst: fc.boolean(),
      limit: fc.integer({ min: 0, max: 30 }),
    });
    const matches = fc.asyncProperty(filters, async (filter) => {
      const { status, workflow, parent, base, tag, after, oldestFirst, limit } = filter;
      const wanted = runs.filter(
        (run, n) =>
          (!status || status.includes(run.status)) &&
          (!workflow || run.workflow === workflow) &&
          (!parent || run.parent === parent) &&
          (!base || run.base?.id === base) &&
          (!tag || run.tags.includes(tag)) &&
          (!after || (oldestFirst ? serials[n] > after : serials[n] < after)),
      );
      expect(ids(await store.list(filter))).toEqual(ids(oldestFirst ? wanted : wanted.reverse()).slice(0, limit));
    });
    await fc.assert(matches, { seed: 6, numRuns: 300 });
  });

  test("tags are replaced when a write has them, and kept when it has none", async () => {
    const store = await fresh();
    await store.append(creation("a", { tags: ["y", "x", "x"] }));
    await store.append(creation("b", { tags: ["x"] }));
    await store.append(move("a", 1, 0));
    expect(await store.tags(["b", "missing", "a"])).toEqual([["x"], [], ["x", "y"]]);
    await store.append(move("a", 2, 0, { tags: ["y", "z"] }));
    expect(await store.tags(["a"])).toEqual([["y", "z"]]);
    expect(ids(await store.list({ tag: "x", limit: 9 }))).toEqual(["b"]);
    await store.append(move("a", 3, 0, { tags: [] }));
    expect(await store.tags(["a"])).toEqual([[]]);
    expect(await store.tags([])).toEqual([]);
  });

  test("runs are counted by workflow and status", async () => {
    const store = await fresh();
    expect(await store.count()).toEqual([]);
    await Promise.all(range(3).map((n) => store.append(creation(`r${n}`, { status: n ? "done" : "waiting" }))));
    await store.append(creation("other", { workflow: "other", status: "done" }));
    expect(new Set(await store.count())).toEqual(
      new Set([
        { workflow: "flow", status: "done", runs: 2 },
        { workflow: "flow", status: "waiting", runs: 1 },
        { workflow: "other", status: "done", runs: 1 },
      ]),
    );
  });
}
