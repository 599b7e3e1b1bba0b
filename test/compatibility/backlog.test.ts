// The note of a backlog is all that format 3 adds. The fixture is an export of `reader` at its second ask: it was sent
// the numbers 0 to 99 at its first, and has read two. Like every released fixture, it is never written again.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { importRuns } from "../../src/extensions/transfer/index.js";
import { workflow } from "../../src/index.js";
import { engineOn, onEveryStore } from "../support/stores.js";

const reader = workflow("reader", {}, async (ctx, taken: number[]) => {
  if (taken.length === 0 || taken.length === 2) await ctx.ask("go on");
  const all = [...taken, await ctx.signal("item")];
  return all.length < 100 ? ctx.continueAsNew(all) : all;
});

onEveryStore((fresh) => {
  test("a stored backlog of signals is read to its end", async () => {
    const store = await fresh();
    await importRuns(store, [gunzipSync(readFileSync(new URL("backlog.export.gz", import.meta.url)))]);
    const engine = await engineOn(store, [reader]);
    await engine.answer("run~3", "go on", true);
    expect((await engine.settled("run")).result).toEqual([...Array(100).keys()]);
  });
});
