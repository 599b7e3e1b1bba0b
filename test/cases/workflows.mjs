import { setTimeout as delay } from "node:timers/promises";
import { workflow } from "onceward";

export default function define(world, variant) {
  const branches = workflow("branches", {}, async (ctx) => {
    const branch = (name, ms) =>
      ctx.branch(name, async (own) => {
        await delay(ms);
        return own.ask("ask", { question: `${name}?` });
      });
    const [A, B] = await Promise.all(
      variant === "swapped" ? [branch("A", 60), branch("B", 5)] : [branch("A", 5), branch("B", 60)],
    );
    return { A, B };
  });

  const refund = workflow("refund", {}, async (ctx, recovery) => {
    const amount = await ctx.step(variant === "renamed" ? "estimate" : "assess", () => world("assess"));
    if (!(await ctx.ask("approve", { question: amount }))) return "declined";
    const lookUp = ({ key }) => world("lookup", key);
    const receipt = await ctx.effect("pay", ({ key }) => world("pay", key), {
      recovery: recovery === "lookup" ? lookUp : recovery,
    });
    await ctx.effect("email", () => world("email"), { recovery: "retry" });
    return receipt ?? "paid";
  });

  const nested = workflow("nested", {}, async (ctx, depth) => {
    if (depth > 0) return ctx.child("below", nested, depth - 1);
    const token = await ctx.effect("reserve", () => world("reserve"));
    await ctx.ask("confirm");
    await ctx.effect("pay", () => world("pay"));
    return token;
  });

  const sleeper = workflow("sleeper", {}, async (ctx, ms) => {
    await ctx.sleep("nap", ms);
    await ctx.effect("wake", () => world("wake"));
  });

  const values = workflow("values", {}, async (ctx) => {
    const value = await ctx.step("make", () => world("make"));
    await world("saw", value);
    await ctx.ask("pause");
    return value;
  });

  const chain = workflow("chain", {}, async (ctx, { steps, bytes = 0 }) => {
    for (let step = 0; step < steps; step++) await ctx.step("step", () => "x".repeat(bytes));
    return steps;
  });

  const fatal = workflow(
    "fatal",
    {},
    variant === "mended" ? (ctx) => ctx.step("boom", () => "mended") : (ctx) => ctx.step("boom", () => world("boom")),
  );

  const ledger = workflow("ledger", {}, (ctx) =>
    ctx.transaction("post", async ({ query }) => {
      await query("INSERT INTO postings VALUES (100)");
      await world("posted");
    }),
  );

  const booking = workflow("booking", {}, async (ctx) => {
    for (const name of ["flight", "hotel"]) {
      await ctx.effect(name, () => name, {
        recovery: "retry",
        undo: (booked, { key }) => world("undo", [booked, key]),
      });
    }
    throw new Error("no car");
  });

  const queued = workflow("queued", { queue: { concurrency: 1 } }, (ctx, n) =>
    ctx.step("work", () => world("work", n)),
  );

  const talker = workflow("talker", {}, (ctx) =>
    ctx.step("talk", async () => {
      await ctx.emit(await world("word"));
      await world("said");
    }),
  );

  return { workflows: [branches, refund, nested, sleeper, values, chain, fatal, ledger, booking, queued, talker] };
}
