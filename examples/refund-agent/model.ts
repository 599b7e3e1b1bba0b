// Stands in for a real model, so that the example runs offline. Its reply depends on the transcript alone.
import { MockLanguageModelV3 } from "ai/test";

const usage = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

const say = (text: string) => ({
  content: [{ type: "text" as const, text }],
  finishReason: { unified: "stop" as const, raw: undefined },
  usage,
  warnings: [],
});

const call = (toolName: string, input: unknown) => ({
  content: [{ type: "tool-call" as const, toolCallId: `call-${toolName}`, toolName, input: JSON.stringify(input) }],
  finishReason: { unified: "tool-calls" as const, raw: undefined },
  usage,
  warnings: [],
});

export const scriptedModel = new MockLanguageModelV3({
  modelId: "scripted",
  async doGenerate({ prompt }) {
    const last = prompt.at(-1);
    const result = last?.role === "tool" ? last.content[0] : undefined;
    if (result?.type !== "tool-result") return call("findOrder", { order: /A-\d+/.exec(JSON.stringify(last))?.[0] });
    if (result.output.type !== "json") return say("I am sorry, but I cannot refund that order.");
    const { id, cents } = result.output.value as { id: string; cents: number };
    if (result.toolName === "findOrder") return call("refund", { order: id, cents });
    return say(`I have refunded $${(cents / 100).toFixed(2)}. Your reference is ${id}.`);
  },
});
