import { expect, test } from "vitest";
import { z } from "zod";
import { OncewardError, open, workflow } from "../../src/index.js";
import { openStore } from "../../src/store/index.js";
import { answered, engineOn, gate, onEveryStore, runOn } from "../support/stores.js";

const echo = workflow("echo", { input: z.object({ n: z.number() }) }, (_ctx, { n }) => n);

onEveryStore((fresh) => {
  test("the same id and input give the same run, and anything else is a conflict", async () => {
    let calls = 0;
    const counted = workflow("counted", {}, (ctx) => ctx.effect("count", () => ++calls));
    const engine = await engineOn(await fresh(), [counted, echo]);
    await Promise.all(
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
        { a: 1, b: 2 },
      ].map((input) => engine.start(counted, input, { id: "run" })),
    );
    expect([(await engine.settled("run")).result, calls]).toEqual([1, 1]);
    await expect(engine.start(counted, { a: 2 }, { id: "run" })).rejects.toMatchObject({ code: "run-conflict" });
    await expect(engine.start(echo, { n: 1 }, { id: "run" })).rejects.toMatchObject({ code: "run-conflict" });
  });

  test("an invalid input is refused by whoever has the code", async () => {
    const store = await fresh();
    const engine = await engineOn(store, [echo]);
    await expect(engine.start("echo", { n: "one" })).rejects.toMatchObject({
      code: "invalid-input",
      message: expect.stringContaining("n:"),
    });
    expect(await engine.list()).toEqual([]);
    const client = await engineOn(store);
    expect((await client.settled(await client.start("echo", { n: "one" }))).error.code).toBe("invalid-input");
  });

  test("a workflow's result is checked", async () => {
    const lying = workflow("lying", { result: z.number() }, () => "text" as never);
    expect((await runOn(await fresh(), lying)).view.error.code).toBe("invalid-result");
  });

  test("unknown runs and workflows are named", async () => {
    const engine = await engineOn(await fresh(), [echo]);
    await expect(engine.start("ecko", {})).rejects.toMatchObject({
      code: "unknown-workflow",
      message: expect.stringContaining('"echo"'),
    });
    expect((await engine.start("ecko", {}, { elsewhere: true })).status).toBe("running");
    for (const method of ["get", "settled", "cancel", "history", "retry", "resume"]) {
      await expect(engine[method]("nope")).rejects.toMatchObject({ code: "unknown-run" });
    }
    await expect(engine.answer("nope", "a", 1)).rejects.toBeInstanceOf(OncewardError);
  });

  test("lists filter and page, newest first", async () => {
    const asks = workflow("asks", {}, (ctx) => ctx.ask("a"));
    const engine = await engineOn(await fresh(), [echo, asks]);
    for (const n of [1, 2, 3, 4])
      await engine.settled(await engine.start(n % 2 ? "echo" : "asks", { n }, { id: `'; ${n}` }));
    const ids = async (options) => (await engine.list(options)).map(({ id }) => id.slice(3)).join("");
    expect(
      await Promise.all(
        [{}, { status: "done" }, { workflow: "asks" }, { asking: true, limit: 1 }, { after: "'; 3" }].map(ids),
      ),
    ).toEqual(["4321", "31", "42", "4", "21"]);
    await expect(engine.list({ status: "parked" as never })).rejects.toMatchObject({ code: "invalid-argument" });
  });

  test("close lets running work finish", async () => {
    const [started, released] = [gate(), gate()];
    const slow = workflow("slow", {}, async (ctx) => [
      await ctx.effect("pay", () => {
        started.open();
        return released.opened;
      }),
      await ctx.step("next", () => 2),
    ]);
    const store = await fresh();
    const engine = await engineOn(store, [slow]);
    await engine.start(slow, null, { id: "run" });
    await started.opened;
    const closing = engine.close({ grace: "1m", timeout: "1m" });
    released.open(1);
    await closing;
    expect((await (await engineOn(store)).get("run")).result).toEqual([1, 2]);
    await expect(engine.get("run")).rejects.toMatchObject({ code: "engine-closed" });
  });

  test("after its grace, close starts nothing new, and the next worker goes on without waiting for a lease", async () => {
    const [started, released] = [gate(), gate()];
    let next = 0;
    const slow = workflow("slow", {}, async (ctx) => [
      await ctx.effect("pay", () => {
        started.open();
        return released.opened;
      }),
      await ctx.step("next", () => ++next),
    ]);
    const store = await fresh();
    const engine = await engineOn(store, [slow], { lease: "1h" });
    await engine.start(slow, null, { id: "run" });
    await started.opened;
    const waiting = engine.settled("run").catch((error) => error.code);
    const closing = engine.close({ grace: 0 });
    await engine.get("run");
    await new Promise(setImmediate);
    released.open(1);
    await closing;
    expect([next, await waiting]).toEqual([0, "engine-closed"]);
    expect((await (await engineOn(store, [slow])).settled("run")).result).toEqual([1, 1]);
  });

  test("an effect that outlasts close is left in doubt", async () => {
    const started = gate();
    const stuck = workflow("stuck", {}, (ctx) => ctx.effect("pay", () => new Promise(() => started.open())));
    const store = await fresh();
    const engine = await engineOn(store, [stuck], { lease: "1h" });
    await engine.start(stuck, null, { id: "run" });
    await started.opened;
    await engine.close({ timeout: 20 });
    expect((await (await engineOn(store, [stuck])).settled("run")).status).toBe("in-doubt");
  });

  test("no more runs are worked on than the concurrency, and two engines share them", async () => {
    let [atWork, most, calls] = [0, 0, 0];
    const counted = workflow("counted", {}, (ctx) =>
      ctx.effect("work", async () => {
        most = Math.max(most, ++atWork);
        await new Promise(setImmediate);
        atWork--;
        calls++;
      }),
    );
    const store = await fresh();
    const [engine] = [
      await engineOn(store, [counted], { concurrency: 2 }),
      await engineOn(store, [counted], { concurrency: 1 }),
    ];
    await Promise.all(Array.from({ length: 40 }, () => engine.start(counted).then(engine.settled)));
    expect([calls, most <= 3]).toEqual([40, true]);
  });

  test("a write whose reply was lost is recognised, by the owner and by a client", async () => {
    const real = await openStore(await fresh());
    const seen = new Set();
    const lossy = new Proxy(real, {
      get: (target, name) =>
        name !== "append"
          ? target[name].bind(target)
          : async (write) => {
              const landed = await target.append(write);
              if (seen.has(write)) return landed;
              seen.add(write);
              throw new OncewardError("store-unavailable", "The reply was lost.");
            },
    });
    let paid = 0;
    const refund = workflow("refund", {}, async (ctx) => {
      await ctx.step("assess", () => 1);
      await ctx.ask("approve");
      return ctx.effect("pay", () => ++paid);
    });
    const engine = await open({ store: lossy, workflows: [refund], onError() {} });
    await engine.settled(await engine.start(refund, null, { id: "run" }));
    expect(await engine.answer("run", "approve", true)).toEqual({ outcome: "accepted" });
    expect([(await engine.settled("run")).result, paid]).toEqual([1, 1]);
    await engine.close();
    await real.close();
  });

  test("plugins see runs and attempts, and their meta reaches children", async () => {
    const seen = [];
    const plugin = {
      meta: ({ workflow: name }) => (name === "outer" ? { trace: "t1" } : undefined),
      aroundAttempt: ({ run, kind, name }, next) => {
        seen.push([run.id, run.meta.trace, kind, name]);
        return next();
      },
    };
    const inner = workflow("inner", {}, async (ctx) => {
      await ctx.ask("go");
      return ctx.effect("pay", () => 1);
    });
    const outer = workflow("outer", {}, (ctx) => ctx.child("kid", inner, null));
    const engine = await engineOn(await fresh(), [outer, inner], { plugins: [plugin] });
    await engine.start(outer, null, { id: "run" });
    expect([(await answered(engine, "run", true)).result, seen]).toEqual([1, [["run/kid", "t1", "effect", "pay"]]]);
  });
});

test.for(
  Object.entries({
    "no options": () => workflow("w", (() => {}) as never, undefined as never),
    "an empty name": () => workflow("", {}, () => {}),
    "a schema that is none": () => workflow("w", { input: {} as never }, () => {}),
    "an unknown level": () => workflow("w", { isolation: "serializable" as never }, () => {}),
    "no store": () => open({} as never),
    "another database": () => open({ store: "mysql://localhost/db" }),
    "two workflows of one name": () => open({ store: ":memory:", workflows: [echo, workflow("echo", {}, () => {})] }),
    "a lease that is no duration": () => open({ store: ":memory:", lease: "soon" }),
  }),
)("%s is refused as an invalid argument", async ([, misuse]) => {
  await expect((async () => misuse())()).rejects.toMatchObject({ code: "invalid-argument" });
});
