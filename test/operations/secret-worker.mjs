// The pattern of "Secrets" in docs/operations.md. The test plays the vault and the API.
import { createSecretKey } from "node:crypto";
import { workflow } from "onceward";

export default function define(world) {
  const sync = workflow("sync", {}, async (ctx, { account }) => {
    const call = async (path) => world("api", { path, token: await world("vault", account) });
    await ctx.step("read", () => call("read"));
    await ctx.ask("approve");
    return ctx.effect("write", () => call("write"), { recovery: "retry" });
  });

  const wrapped = async () => createSecretKey(await world("vault", "wrapped"), "utf8");
  const slips = workflow("slips", {}, async (ctx) => {
    const returned = await ctx.step("return it", async () => ({ token: await wrapped() })).catch(({ code }) => code);
    const fail = async () => {
      throw Object.assign(new Error("401"), { request: { token: await wrapped() } });
    };
    return [returned, await ctx.step("throw it", fail).catch(({ message, request }) => ({ message, request }))];
  });

  const careless = workflow("careless", {}, async (ctx, { account }) => {
    await ctx.step("log in", () => world("vault", account));
    const fail = async () => {
      throw Object.assign(new Error("401"), { headers: { authorization: await world("vault", "thrown") } });
    };
    await ctx.step("call", fail).catch(() => {});
  });

  return { workflows: [sync, slips, careless] };
}
