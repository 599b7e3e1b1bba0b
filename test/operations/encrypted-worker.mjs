import { workflow } from "onceward";
import { encrypted } from "onceward/encryption";

const refund = (world) =>
  workflow("refund", {}, async (ctx, order) => {
    const amount = await ctx.step("assess", () => world("assess"));
    if (!(await ctx.ask("approve", { question: { order, amount } }))) return "declined";
    return ctx.effect("pay", ({ key }) => world("pay", key));
  });

const store = await encrypted(process.env.TEST_STORE, { keys: process.env.TEST_KEYS });

export default (world) => ({ store, workflows: [refund(world)] });
