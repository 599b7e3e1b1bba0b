// No run stalls in silence, and none holds up another.
import { expect, test } from "vitest";
import { z } from "zod";
import { checksum } from "../../src/engine/hash.js";
import { mostSetbacks } from "../../src/engine/ownership/roster.js";
import { Setbacks } from "../../src/engine/worker/setbacks.js";
import { resource, workflow } from "../../src/index.js";
import { answered, engineOn, gate, onEveryStore, runOn, sqliteFile, until, wrapped } from "../support/stores.js";

const standing = (engine, id, code) => until(engine, id, (view) => view.standstill?.code === code);
const done = (engine, id) => until(engine, id, (view) => view.status === "done");

test("a run that keeps failing is tried ever less often, until it has a new record", () => {
  let now = 0;
  const setbacks = new Setbacks({ store: { now: () => now } });
  const failAt = (length) => {
    const before = now;
    now = setbacks.note({ id: "run", length }, new Error("no"));
    return (now - before) / 1000;
  };
  expect([1, 1, 1, 1, 1, 1, 1, 1, 2].map(failAt)).toEqual([1, 1, 2, 4, 8, 16, 30, 30, 1]);
  now += 60_000;
  expect(setbacks.current()).toEqual([]);
});

test("of more failing runs than a worker lists, each says why, and the rest wait longest", async () => {
  const flow = workflow("w", {}, () => "never");
  const plugins = [{ name: "tracer", aroundRun: () => Promise.reject(new Error("the tracer has no endpoint")) }];
  const engine = await engineOn(await sqliteFile(), [flow], { plugins, onError: () => {} });
  for (const { id } of await Promise.all(Array.from({ length: mostSetbacks }, () => engine.start(flow))))
    await standing(engine, id, "worker-error");
  const { id } = await engine.start(flow);
  expect((await standing(engine, id, "worker-error")).standstill.message).toMatch(/many runs.*has no endpoint$/);
  const { head } = await engine.store.read(id, 0);
  expect(head.due - head.createdAt).toBeGreaterThanOrEqual(30_000);
});

onEveryStore((fresh) => {
  test("a run says that no worker has its workflow, and so does the parent that waits for it", async () => {
    const parent = workflow("parent", {}, (ctx) => ctx.child("below", "elsewhere"));
    const engine = await engineOn(await fresh(), [parent]);
    await engine.start(parent, undefined, { id: "run" });
    const { standstill } = await standing(engine, "run", "no-worker");
    expect(standstill.facts).toEqual({ run: "run/below", workflow: "elsewhere" });
  });

  test("another process sees which step is running and since when, and that others wait for room", async () => {
    const store = await fresh();
    const reply = gate();
    const flow = workflow("w", {}, (ctx) => ctx.step("call the model", () => reply.opened));
    await engineOn(store, [flow], { concurrency: 1 });
    const client = await engineOn(store);
    const first = await client.start("w");
    const { standstill } = await standing(client, first.id, "working");
    expect(standstill.message).toMatch(/^The step "call the model" has been running for \d+ s\.$/);
    expect(standstill.since).toBeGreaterThanOrEqual(first.createdAt - 50);
    await standing(client, (await client.start("w")).id, "no-free-worker");
    reply.open();
    expect(await done(client, first.id)).not.toHaveProperty("standstill");
  });

  test("a run that a plugin's error keeps from going on says so, whether it is new or was waiting", async () => {
    const store = await fresh();
    const flow = workflow("w", {}, (ctx) => ctx.ask("approve"));
    await (await runOn(store, flow)).engine.close();
    const client = await engineOn(store);
    const { head } = await client.store.read("run", 0);
    await client.store.append({ id: "run", expect: head, entries: [], row: { ...head, due: 0 }, notify: false });
    await client.start("w", undefined, { id: "new" });
    let mended = false;
    const aroundRun = (_run, next) => (mended ? next() : Promise.reject(new Error("the tracer has no endpoint")));
    await engineOn(store, [flow], { plugins: [{ name: "tracer", aroundRun }], onError: () => {} });
    for (const id of ["run", "new"])
      expect((await standing(client, id, "worker-error")).standstill.message).toMatch(/the tracer has no endpoint$/);
    mended = true;
    for (const id of ["run", "new"]) expect((await answered(client, id, "yes")).result).toBe("yes");
  });

  test.each([
    ["workflow", /^Its code has waited \d+ s for something that is not a call of the context/],
    ["plugin", /^A plugin's aroundRun has not called next\(\) for \d+ s/],
    ["resource", /^A resource has been resolving or loading for \d+ s/],
    ["schema", /^A schema has been checking a value for \d+ s/],
  ])("a run that is held up outside any step, by its %s, says so", async (kind, message) => {
    const [store, reply] = [await fresh(), gate()];
    const waitIf = (cause) => (cause === kind ? reply.opened : Promise.resolve());
    const prompt = resource("prompt", {
      resolve: () => ({ version: "1" }),
      load: () => waitIf("resource").then(() => "text"),
    });
    const input = z.any().refine(() => waitIf("schema").then(() => true));
    const flow = workflow("w", { input, resources: [prompt] }, async (ctx) => {
      await ctx.step("first", () => 1);
      await waitIf("workflow");
    });
    const aroundRun = (_run, next) => waitIf("plugin").then(next);
    await engineOn(store, [flow], { plugins: [{ aroundRun }] });
    const client = await engineOn(store);
    await client.start("w", undefined, { id: "run" });
    const { standstill } = await until(client, "run", (view) => view.standstill?.facts.kind === kind);
    expect(standstill).toMatchObject({ code: "working", message: expect.stringMatching(message) });
    reply.open();
    expect(await done(client, "run")).not.toHaveProperty("standstill");
  });

  test("a run that goes on in memory says that it waits for a resource to load again", async () => {
    const reply = gate();
    let loads = 0;
    const load = () => (loads++ === 0 ? "text" : reply.opened.then(() => "text"));
    const prompt = resource("prompt", { resolve: () => ({ version: "1" }), load });
    const flow = workflow("w", { resources: [prompt] }, async (ctx) => {
      for (let n = 0; n < 40; n++) await ctx.step("count", () => n);
      await ctx.ask("approve");
    });
    const { engine } = await runOn(await fresh(), flow);
    await engine.answer("run", "approve", true);
    expect((await standing(engine, "run", "working")).standstill.facts).toEqual({ kind: "resource" });
    reply.open();
    await done(engine, "run");
  });

  test("a run with a record of a newer format is blocked, and the way out is to upgrade", async () => {
    const engine = await engineOn(await fresh());
    await engine.start("w", undefined, { id: "run" });
    const { head } = await engine.store.read("run", 0);
    const body = JSON.stringify({ v: 99, type: "unheard-of", at: 1 });
    const entries = [{ body, sum: checksum(head.sum + body) }];
    await engine.store.append({ id: "run", expect: head, entries, row: head, notify: false });
    const { reason } = await engine.get("run");
    expect(reason.message).toMatch(
      /format 99, which needs a newer Onceward\..* Upgrade this process, and it goes on\.$/,
    );
  });

  test("runs in a queue know their places, and go by priority and then by age", async () => {
    const [entered, release, order] = [gate(), gate(), []];
    const queue = { name: "mail", concurrency: 1, priority: ({ priority = 0 }) => priority };
    const flow = workflow("w", { queue }, (ctx, { id }) =>
      ctx.step("send", () => {
        order.push(id);
        entered.open();
        return release.opened;
      }),
    );
    const engine = await engineOn(await fresh(), [flow]);
    await engine.start(flow, { id: "first" });
    await entered.opened;
    for (const [id, priority] of Object.entries({ bulk: -5, plain: 0, urgent: 9, later: 0 })) {
      await engine.start(flow, { id, priority }, { id });
      await standing(engine, id, "queued");
    }
    const places = (await engine.list({ limit: 4 })).map(({ id, standstill }) => [id, standstill.facts.place]);
    expect(Object.fromEntries(places)).toEqual({ urgent: 1, plain: 2, later: 3, bulk: 4 });
    expect((await engine.get("plain")).standstill.message).toBe('It is number 2 in the queue "mail".');
    release.open();
    await done(engine, "bulk");
    expect(order).toEqual(["first", "urgent", "plain", "later", "bulk"]);
  });

  test("the next run in a queue is called, though the store failed when a place came free", async () => {
    const [entered, release, heard] = [gate(), gate(), []];
    const flow = workflow("w", { queue: { concurrency: 1 } }, (ctx) =>
      ctx.step("send", () => {
        entered.open();
        return release.opened;
      }),
    );
    const { store } = await engineOn(await fresh());
    let failures = 0;
    const cells = (keys) =>
      keys[0].startsWith("queue:") && failures-- > 0 ? Promise.reject(new Error("no reply")) : store.cells(keys);
    const engine = await engineOn({ ...wrapped(store), cells, close() {} }, [flow], { onError: (e) => heard.push(e) });
    await engine.start(flow);
    await entered.opened;
    const { id } = await engine.start(flow);
    await standing(engine, id, "queued");
    // As after a long wait, it would not look again by itself for long.
    const { head } = await store.read(id, 0);
    const row = { ...head, due: head.due + 3_600_000 };
    expect(await store.append({ id, expect: head, entries: [], row, notify: false })).toBe(true);
    failures = 1;
    release.open();
    await done(await engineOn({ ...wrapped(store), close() {} }), id);
    expect(heard.map(({ message }) => message)).toEqual(["no reply"]);
  });

  test("a backlog in one queue is not read through before another queue gets its turn", async () => {
    const store = await fresh();
    const client = await engineOn(store);
    await Promise.all(Array.from({ length: 600 }, (_, n) => client.start("bulk", n)));
    await client.start("urgent", 0, { id: "urgent" });
    const [arrived, release] = [[], gate()];
    const queued = (name) => {
      const key = () => String(arrived.push(name) && "");
      return workflow(name, { queue: { concurrency: 1, key } }, (ctx) =>
        ctx.step("work", () => name === "bulk" && release.opened),
      );
    };
    await engineOn(store, [queued("bulk"), queued("urgent")]);
    await done(client, "urgent");
    release.open();
    expect(arrived.indexOf("urgent")).toBeLessThanOrEqual(256);
  });

  test.for(["damaged", "without a worker"])(
    "a run at the front of a queue that is %s holds up no others",
    async (trouble) => {
      const store = await fresh();
      const [entered, release] = [gate(), gate()];
      const queue = { name: "shared", concurrency: 1 };
      const a = workflow("a", { queue }, (ctx) => ctx.step("work", () => entered.open() ?? release.opened));
      const b = workflow("b", { queue }, () => 1);
      const old = await engineOn(store, [a, b]);
      await old.start(a);
      await entered.opened;
      for (const [id, flow] of Object.entries({ front: b, behind: a })) {
        await old.start(flow, undefined, { id });
        await standing(old, id, "queued");
      }
      const closing = old.close();
      release.open();
      await closing;

      const client = await engineOn(store);
      if (trouble === "damaged") {
        const { head } = await client.store.read("front", 0);
        await client.store.append({
          id: "front",
          expect: head,
          entries: [{ body: "junk", sum: "x" }],
          row: head,
          notify: false,
        });
      }
      await engineOn(store, trouble === "damaged" ? [a, b] : [a]);
      await done(client, "behind");
      const { reason, standstill } = await client.get("front");
      expect((reason ?? standstill).code).toBe(trouble === "damaged" ? "invalid-state" : "no-worker");
    },
  );

  const accepting = (currencies) =>
    workflow("w", { input: z.enum(currencies) }, (ctx, currency) => ctx.step("convert", () => currency));

  test("an old worker blocks an input that the starter's newer schema took, and a new worker then runs it", async () => {
    const store = await fresh();
    await engineOn(store, [accepting(["usd"])]);
    const client = await engineOn(store);
    const { reason } = await client.settled(await client.start(accepting(["usd", "eur"]), "eur", { id: "run" }));
    expect(reason.code).toBe("code-changed");
    await engineOn(store, [accepting(["usd", "eur"])]);
    expect((await done(client, "run")).result).toBe("eur");
  });

  test("in a rolling deploy, runs that land on old workers are handed on, and never show as blocked", async () => {
    const store = await fresh();
    for (const currencies of [["usd"], ["usd"], ["usd", "eur"]]) await engineOn(store, [accepting(currencies)]);
    const client = await engineOn(store);
    const runs = await Promise.all(Array.from({ length: 5 }, () => client.start(accepting(["usd", "eur"]), "eur")));
    expect(await Promise.all(runs.map(async (run) => (await client.settled(run)).status))).toEqual(
      Array(5).fill("done"),
    );
  });

  test("a worker that hands runs on goes on with those that fit it, and a busy worker takes its share in turn", async () => {
    const store = await fresh();
    const busy = gate();
    const slow = workflow("slow", {}, (ctx) => ctx.step("work", () => busy.opened));
    const newer = await engineOn(store, [accepting(["usd", "eur"]), slow], { concurrency: 1 });
    await newer.start(slow);
    const older = await engineOn(store, [accepting(["usd"])]);
    const handed = await Promise.all(["a", "b"].map((id) => older.start(accepting(["usd", "eur"]), "eur", { id })));
    const client = await engineOn(store);
    await done(client, (await client.start("w", "usd")).id);
    for (const { id } of handed) await standing(client, id, "no-free-worker");
    busy.open();
    for (const { id } of handed) expect((await client.settled(id)).result).toBe("eur");
  });

  test.each([undefined, { concurrency: 1 }])(
    "a run that fits no worker is tried by each, and then blocked: queue %j",
    async (queue) => {
      const store = await fresh();
      const tried = new Set();
      for (const worker of [1, 2, 3]) {
        const input = z.string().refine(() => !tried.add(worker));
        await engineOn(store, [workflow("w", { input, queue }, () => "never")]);
      }
      const client = await engineOn(store);
      const { reason } = await client.settled(await client.start(accepting(["eur"]), "eur"));
      expect([reason.code, tried.size]).toEqual(["code-changed", 3]);
    },
  );

  test("a run that fits no worker is blocked, though a signal comes during each try", async () => {
    const store = await fresh();
    const client = await engineOn(store);
    const input = z.string().refine(async () => client.signal("run", "news").then(() => false));
    for (const _ of [1, 2]) await engineOn(store, [workflow("w", { input }, () => "never")]);
    await client.start(accepting(["eur"]), "eur", { id: "run" });
    expect((await until(client, "run", ({ status }) => status === "blocked")).reason.code).toBe("code-changed");
  });

  test("settled can stop at an ask that is raced with a day's sleep", async () => {
    const flow = workflow("w", {}, (ctx) => Promise.race([ctx.ask("approve"), ctx.sleep("give up", "1d")]));
    const engine = await engineOn(await fresh(), [flow]);
    const { asks } = await engine.settled(await engine.start(flow), { until: "needs-person" });
    expect(asks).toMatchObject([{ name: "approve" }]);
    await expect(engine.settled("run", { until: "later" })).rejects.toMatchObject({ code: "invalid-argument" });
  });

  test("a long run goes on in place after a wait, and replays only in another engine", async () => {
    let begun = 0;
    const flow = workflow("w", {}, async (ctx) => {
      begun++;
      for (let step = 0; step < 50; step++) await ctx.step("step", () => step);
      return [await ctx.ask("a"), await ctx.ask("b"), await ctx.ask("c")];
    });
    const store = await fresh();
    const { engine } = await runOn(store, flow);
    await answered(engine, "run", 1);
    await answered(engine, "run", 2);
    expect(begun).toBe(1);
    await engine.close();
    expect((await answered(await engineOn(store, [flow]), "run", 3)).result).toEqual([1, 2, 3]);
    expect(begun).toBe(2);
  });

  test("a signal to an endless run reads only its latest generation, and an early key is still known", async () => {
    const flow = workflow("w", {}, async (ctx) => ctx.continueAsNew(await ctx.signal("tick")));
    const inner = (await engineOn(await fresh())).store;
    const read = [];
    const store = new Proxy(inner, {
      get:
        (_, name) =>
        (...args) => {
          if (name === "read") read.push(args[0]);
          return inner[name](...args);
        },
    });
    const { engine } = await runOn(store, flow);
    for (let tick = 0; tick < 12; tick++) {
      await engine.signal("run", "tick", tick, { key: `tick ${tick}` });
      await engine.settled("run");
    }
    read.length = 0;
    expect(await engine.signal("run", "tick", 3, { key: "tick 3" })).toEqual({ outcome: "duplicate" });
    expect(read).toContain("run~13");
    expect(read).not.toContain("run~4");
  });
});
