import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { agent, effectTool } from "onceward/ai";
import { z } from "zod";

export default (world, baseURL) => {
  const headers = { "x-sdk": import.meta.resolve("ai") };
  const model = createOpenAICompatible({ name: "local", baseURL, headers })("small");
  const pay = effectTool({
    inputSchema: z.object({ cents: z.number() }),
    needsApproval: true,
    recovery: "retry",
    execute: ({ cents }, { key }) => world("pay", { cents, key }),
  });
  return { workflows: [agent("payer", { model, tools: { pay }, stream: true, retry: { attempts: 2, delay: 0 } })] };
};
