// A support agent looks up the policy, waits for approval, and looks it up again to write its reply.
import { type Context, workflow } from "onceward";
import { embedder } from "./embedder.ts";
import { index } from "./index.ts";

export { rebuild } from "./index.ts";

async function support(ctx: Context, { question }: { question: string }) {
  async function lookUp(): Promise<string> {
    const embed = await ctx.use(embedder);
    const [query] = await embed([question]);
    return (await ctx.use(index)).nearest(query);
  }

  const evidence = await ctx.step("gather", lookUp);
  if (!(await ctx.ask("approve", { question: { question, evidence } }))) return "declined";
  return { approved: evidence, replied: await ctx.step("reply", lookUp) };
}

const resources = [index, embedder];

export const snapshot = workflow("snapshot", { isolation: "snapshot", resources }, support);
export const readCommitted = workflow("read-committed", { isolation: "read-committed", resources }, support);
