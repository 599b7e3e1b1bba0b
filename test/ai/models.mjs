// Mock models whose reply depends on the transcript alone, so that they are the same after a restart.
import { MockLanguageModelV3, simulateReadableStream } from "ai/test";

const usage = { inputTokens: { total: 10 }, outputTokens: { total: 2 } };

/** `replies[n]` is the reply of turn n: text, a list of [tool, input], or a function of the request that gives one. */
export function scripted(replies, options = {}) {
  async function generate(request) {
    const turn = request.prompt.filter(({ role }) => role === "assistant").length;
    const planned = replies[Math.min(turn, replies.length - 1)];
    const reply = typeof planned === "function" ? await planned(request) : planned;
    const isText = typeof reply === "string";
    const content = isText
      ? [{ type: "text", text: reply }]
      : reply.map(([toolName, input], index) => {
          return { type: "tool-call", toolCallId: `call-${turn}-${index}`, toolName, input: JSON.stringify(input) };
        });
    const unified = (turn === 0 && options.firstFinish) || (isText ? "stop" : "tool-calls");
    return { content, finishReason: { unified }, usage, warnings: [] };
  }
  async function stream(request) {
    const { content, finishReason } = await generate(request);
    const deltas = (text) => text.split(/(?= )/).map((delta) => ({ type: "text-delta", id: "t", delta }));
    const parts = content.flatMap((part) =>
      part.type === "text"
        ? [{ type: "text-start", id: "t" }, ...deltas(part.text), { type: "text-end", id: "t" }]
        : part,
    );
    const chunks = [...parts, { type: "finish", finishReason, usage }];
    return { stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }) };
  }
  return new MockLanguageModelV3({ modelId: options.modelId ?? "mock", doGenerate: generate, doStream: stream });
}

/** A reply that repeats what the tools of the turn before gave. */
export const echo = ({ prompt }) => JSON.stringify(prompt.at(-1).content.map(({ output }) => output));
