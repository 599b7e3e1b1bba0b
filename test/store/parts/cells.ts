import { expect, test } from "vitest";
import type { Subject } from "../fixtures.js";

export function cellTests({ fresh }: Subject): void {
  test("a swap needs the current version, and raises it", async () => {
    const store = await fresh();
    expect(await store.swap("key", 1, "early")).toBe(false);
    expect(await store.swap("key", 0, "first")).toBe(true);
    expect(await store.swap("key", 0, "again")).toBe(false);
    const [missing, first] = await store.cells(["missing", "key"]);
    expect([missing, first?.value]).toEqual([undefined, "first"]);
    const version = Number(first?.version);
    expect(version).toBeGreaterThanOrEqual(1);
    expect(await store.swap("key", version, "")).toBe(true);
    expect(await store.swap("key", version, "stale")).toBe(false);
    const [second] = await store.cells(["key"]);
    expect(second?.value).toBe("");
    expect(second?.version).toBeGreaterThan(version);
    expect(await store.cells([])).toEqual([]);
  });

  test("keys come in pages", async () => {
    const store = await fresh();
    for (const key of ["b", "", "a", "B"]) await store.swap(key, 0, "value");
    expect(await store.cellKeys(undefined, 1)).toEqual([""]);
    expect(await store.cellKeys("", 2)).toEqual(["B", "a"]);
    expect(await store.cellKeys("a", 2)).toEqual(["b"]);
    expect(await store.cellKeys("b", 2)).toEqual([]);
  });
}
