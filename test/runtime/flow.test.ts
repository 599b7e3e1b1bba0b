import { expect, test } from "vitest";
import { workflow } from "../../src/index.js";
import { answered, engineOn, gate, onEveryStore, runOn } from "../support/stores.js";

async function collect(chunks, stopAfter = Infinity) {
  const all = [];
  for await (const chunk of chunks) if (all.push(chunk) >= stopAfter) break;
  return all;
}

onEveryStore((fresh) => {
  test("11: two readers follow one run across an ask, one reconnects, and a failed attempt's chunks are marked", async () => {
    const talker = workflow("talker", {}, async (ctx) => {
      void ctx.emit("hello");
      await ctx.ask("go on");
      const speak = ({ attempt }) => {
        for (const token of ["a", "b"]) void ctx.emit(`${token}${attempt}`);
        if (attempt === 1) throw new Error("cut off");
      };
      await ctx.step("speak", speak, { retry: { attempts: 2, delay: 1 } });
      void ctx.emit("bye");
    });
    const store = await fresh();
    const { engine } = await runOn(store, talker);
    const client = await engineOn(store);
    const steady = collect(client.stream("run"));
    const [first] = await collect(engine.stream("run"), 1);
    await answered(engine, "run", true);
    const rest = await collect(engine.stream("run", { after: first.cursor }));
    for (const chunks of [await steady, [first, ...rest]]) {
      expect(chunks.map(({ value }) => value)).toEqual(["hello", "a1", "b1", "a2", "b2", "bye"]);
      expect(chunks[3].retracts).toEqual([chunks[1].cursor, chunks[2].cursor]);
    }
    expect(rest.filter(({ failed }) => failed).map(({ value }) => value)).toEqual(["a1", "b1"]);
  });

  test("a stream stops when its reader aborts", async () => {
    const { engine } = await runOn(
      await fresh(),
      workflow("w", {}, (ctx) => ctx.ask("a")),
    );
    const controller = new AbortController();
    const reading = collect(engine.stream("run", { signal: controller.signal }));
    controller.abort();
    await expect(reading).rejects.toMatchObject({ name: "AbortError" });
  });

  test("a queue's concurrency holds for each key, across workers", async () => {
    const atWork = { a: 0, b: 0 };
    const most = { a: 0, b: 0 };
    const full = gate();
    const queue = { concurrency: 2, key: (tenant: string) => tenant };
    const job = workflow("job", { queue }, async (ctx, tenant: string) => {
      await ctx.step("begin", () => {
        most[tenant] = Math.max(most[tenant], ++atWork[tenant]);
        if (atWork.a === 2 && atWork.b === 2) full.open();
        return full.opened;
      });
      await ctx.step("end", () => atWork[tenant]--);
    });
    const store = await fresh();
    const engines = [await engineOn(store, [job]), await engineOn(store, [job])];
    const runs = await Promise.all(Array.from({ length: 24 }, (_, n) => engines[n % 2].start(job, n % 3 ? "a" : "b")));
    const views = await Promise.all(runs.map((run) => engines[0].settled(run)));
    expect([new Set(views.map(({ status }) => status)), most]).toEqual([new Set(["done"]), { a: 2, b: 2 }]);
  });

  test("runs leave a queue in the order in which they were started, and a parked run holds no place", async () => {
    const order = [];
    const job = workflow("job", { queue: { concurrency: 1 } }, async (ctx, n) => {
      await ctx.step("note", () => order.push(n));
      return ctx.ask("park");
    });
    const store = await fresh();
    const client = await engineOn(store);
    for (let n = 0; n < 8; n++) await client.start("job", n, { id: `run-${n}` });
    await engineOn(store, [job]);
    for (let n = 0; n < 8; n++) await client.settled(`run-${n}`);
    expect(order).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  });

  test("a queue's rate holds across workers", async () => {
    const job = workflow("job", { queue: { rate: { limit: 2, per: 300 } } }, (ctx) => ctx.now());
    const store = await fresh();
    const engines = [await engineOn(store, [job]), await engineOn(store, [job])];
    const before = engines[0].store.now();
    const views = await Promise.all(
      Array.from({ length: 7 }, (_, n) => engines[n % 2].start(job).then(engines[0].settled)),
    );
    const times = views.map(({ result }) => result - before).sort((a, b) => a - b);
    for (const [n, time] of times.entries()) expect(time).toBeGreaterThanOrEqual(Math.floor(n / 2) * 300 - 5);
  });
});
