import { expect, test } from "vitest";
import { z } from "zod";
import { permanent, workflow } from "../../src/index.js";
import { answered, engineOn, gate, onEveryStore, runOn } from "../support/stores.js";

class Declined extends Error {
  override name = "Declined";
  status = 402;
}

class Money {
  constructor(readonly cents: number) {}
}

onEveryStore((fresh, kind) => {
  test("failed attempts are recorded, with growing delays", async () => {
    const flaky = workflow("flaky", {}, (ctx) =>
      ctx.step("call", ({ attempt }) => (attempt < 4 ? Promise.reject(new Error(`no ${attempt}`)) : attempt), {
        retry: { attempts: 4, delay: 100 },
      }),
    );
    const { engine, view } = await runOn(await fresh(), flaky);
    const history = await engine.history("run");
    expect(view.result).toBe(4);
    expect(history.filter(({ type }) => type === "failure").map(({ value }) => value.message)).toEqual([
      "no 1",
      "no 2",
      "no 3",
    ]);
    for (const at of [1, 2, 3])
      expect(history[at + 1].at - history[at - 1].at).toBeGreaterThanOrEqual(100 * 2 ** (at - 1));
  });

  test.for([
    ["a permanent error", () => Promise.reject(permanent("no")), "workflow-error"],
    ["a result that cannot be stored", () => ({ user: { greet() {} } }), "unstorable-value"],
  ])("%s is never retried", async ([, work, code]) => {
    let calls = 0;
    const once = workflow("once", {}, (ctx) =>
      ctx.step(
        "call",
        () => {
          calls++;
          return work();
        },
        { retry: { attempts: 5, delay: 1 } },
      ),
    );
    const { view } = await runOn(await fresh(), once);
    expect([view.error.code, calls]).toEqual([code, 1]);
  });

  test("16: a function in a result is refused, naming the field", async () => {
    const { view } = await runOn(
      await fresh(),
      workflow("w", {}, (ctx) => ctx.step("s", () => ({ user: { greet() {} } }))),
    );
    expect(view.error.message).toMatch(/step "s".*\.user\.greet.*a function/);
  });

  test("a timeout aborts the attempt", async () => {
    let signal: AbortSignal;
    const slow = workflow("slow", {}, (ctx) =>
      ctx.step("call", (given) => new Promise(() => ({ signal } = given)), { timeout: 10 }),
    );
    expect([(await runOn(await fresh(), slow)).view.error.code, signal.aborted]).toEqual(["step-timeout", true]);
  });

  test("errors look the same live and on replay", async () => {
    const seen = [];
    const thrown = [
      new Declined("no", { cause: new TypeError("why") }),
      Object.assign(new RangeError("r"), { socket: { on() {} } }),
      "text",
    ];
    const catching = workflow("catching", {}, async (ctx) => {
      seen.push(
        await Promise.all(
          thrown.map((error) => ctx.step("call", () => Promise.reject(error)).catch((caught) => caught)),
        ),
      );
      await ctx.ask("pause");
    });
    const { engine } = await runOn(await fresh(), catching, null, { errors: [Declined] });
    await answered(engine, "run", true);
    expect(seen).toHaveLength(2);
    for (const [declined, range, text] of seen) {
      expect(declined).toBeInstanceOf(Declined);
      expect(declined).toMatchObject({ name: "Declined", message: "no", status: 402, stack: thrown[0].stack });
      expect(declined.cause).toBeInstanceOf(TypeError);
      expect([range instanceof RangeError, "socket" in range, text]).toEqual([true, false, "text"]);
    }
  });

  test("a result that breaks its schema is not stored, and one that stops fitting blocks the run", async () => {
    const checked = (schema, amount) =>
      workflow("checked", {}, async (ctx) => [
        await ctx.step("assess", () => amount, { schema }),
        await ctx.ask("pause"),
      ]);
    const bad = await runOn(await fresh(), checked(z.number(), "lots"));
    expect(bad.view.error.code).toBe("invalid-result");
    expect((await bad.engine.history("run")).map(({ type }) => type)).toEqual(["start", "failure", "end"]);

    const store = await fresh();
    await (await runOn(store, checked(z.number(), 100))).engine.close();
    const { reason } = await answered(await engineOn(store, [checked(z.number().max(50), 100)]), "run", true);
    expect(reason).toMatchObject({ code: "invalid-state", facts: { op: "assess", position: 1 } });
  });

  test("schemas that transform or make defaults give the same on replay", async () => {
    let made = 0;
    const seen = [];
    const input = z.object({ id: z.number().default(() => ++made) });
    const shaped = workflow("shaped", { input }, async (ctx, { id }) => {
      seen.push([
        id,
        await ctx.step("parse", () => "20", { schema: z.string().transform((text) => Number(text) + 1) }),
      ]);
      await ctx.ask("pause");
    });
    await answered((await runOn(await fresh(), shaped, {})).engine, "run", true);
    expect(seen).toEqual([
      [1, 21],
      [1, 21],
    ]);
  });

  test("13: a stored type that is no longer registered blocks the run, naming it", async () => {
    const store = await fresh();
    const types = { Money: { class: Money, encode: ({ cents }) => cents, decode: (cents) => new Money(cents) } };
    const priced = workflow("priced", {}, async (ctx) => {
      const price = await ctx.step("price", () => new Money(0));
      await ctx.ask("approve", { question: price });
      return price instanceof Money;
    });
    await (await runOn(store, priced, null, { types })).engine.close();
    const forgetful = await engineOn(store, [priced]);
    expect((await forgetful.get("run")).asks[0].question).toEqual({ $type: "Money", value: 0 });
    expect((await answered(forgetful, "run", true)).reason).toMatchObject({
      code: "invalid-state",
      facts: { type: "Money" },
    });
    await forgetful.close();
    expect((await (await engineOn(store, [priced], { types })).settled("run")).result).toBe(true);
  });

  test.for(["step", "effect", "ask", "sleep", "now", "branch"])(
    "ctx.%s inside a step is refused, after an await too",
    async (method) => {
      const nested = workflow("nested", {}, (ctx) =>
        ctx.step("outer", () => Promise.resolve().then(() => ctx[method]("inner", () => {}))),
      );
      const { view } = await runOn(await fresh(), nested);
      expect(view.error).toMatchObject({
        code: "context-inside-step",
        message: expect.stringContaining('step "outer"'),
      });
    },
  );

  test("a cancel reaches a running step, and nothing follows", async () => {
    const [started, aborted] = [gate(), gate()];
    const after = [];
    const slow = workflow("slow", {}, async (ctx) => {
      await ctx
        .step("slow", ({ signal }) => {
          signal.addEventListener("abort", aborted.open);
          started.open();
          return aborted.opened;
        })
        .catch(() => {});
      await ctx.effect("pay", () => after.push("paid"));
    });
    const store = await fresh();
    const engine = await engineOn(store, [slow]);
    await engine.start(slow, null, { id: "run" });
    await started.opened;
    expect((await (await engineOn(store)).cancel("run")).status).toBe("cancelled");
    await aborted.opened;
    await engine.close();
    expect(after).toEqual([]);
  });

  test("a cancel gets through to a run that writes without rest", async () => {
    const warm = gate();
    const endless = workflow("endless", {}, async (ctx) => {
      for (let n = 0; ; n++) await ctx.step("spin", () => n === 20 && warm.open());
    });
    const store = await fresh();
    const client = await engineOn(store);
    await (await engineOn(store, [endless])).start(endless, null, { id: "run" });
    await warm.opened;
    expect((await client.cancel("run")).status).toBe("cancelled");
  });

  test("a failed run is retried from its failed step", async () => {
    const calls = [];
    let broken = true;
    const part = workflow("part", {}, async (ctx) => {
      await ctx.effect("reserve", () => calls.push("reserve"));
      return ctx.step("call", () => (broken ? Promise.reject(new Error("down")) : "ok"));
    });
    const whole = workflow("whole", {}, async (ctx) => [
      await ctx.step("first", () => calls.push("first")),
      await ctx.child("part", part, null),
    ]);
    const engine = await engineOn(await fresh(), [whole, part]);
    expect((await engine.settled(await engine.start(whole, null, { id: "run" }))).error.message).toBe("down");
    await expect(engine.retry("run/part")).rejects.toMatchObject({ code: "not-retryable" });
    broken = false;
    expect((await engine.settled(await engine.retry("run"))).result).toEqual([1, "ok"]);
    expect(calls).toEqual(["first", "reserve"]);
    await expect(engine.retry("run")).rejects.toMatchObject({ code: "not-retryable" });
  });

  test("a transaction commits with its record, and a throw rolls it back", async () => {
    const mark = kind === "sqlite" ? "?" : "$1";
    const posting = workflow("posting", {}, async (ctx) => {
      await ctx.transaction("create", async ({ query }) => void (await query("CREATE TABLE postings (note text)")));
      const post = async ({ query, attempt }) => {
        await query(`INSERT INTO postings VALUES (${mark})`, [`'; attempt ${attempt}`]);
        if (attempt === 1) throw new Error("changed my mind");
      };
      await Promise.all([
        ctx.transaction("post", post, { retry: { attempts: 2, delay: 1 } }),
        ctx.step("beside", () => 1),
      ]);
      const broken = await ctx
        .transaction("broken", ({ query }) => query("SELECT nothing FROM nowhere"))
        .catch(() => "caught");
      await ctx.ask("pause");
      return [broken, await ctx.transaction("read", ({ query }) => query("SELECT note FROM postings"))];
    });
    const { engine } = await runOn(await fresh(), posting);
    expect((await answered(engine, "run", true)).result).toEqual(["caught", [{ note: "'; attempt 2" }]]);
  });
});
