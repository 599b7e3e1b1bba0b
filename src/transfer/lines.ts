import { OncewardError } from "../core/errors.js";

/** Text or UTF-8 bytes, in pieces of any size. */
export type Chunks = AsyncIterable<string | Uint8Array> | Iterable<string | Uint8Array>;

/** Room for the largest record, with every character escaped. */
const longestLine = 256 * 1024 * 1024;

/** Trimmed lines. Node's readline has no bound on their length, and also breaks at U+2028, which JSON leaves as it is. */
export async function* lines(source: Chunks): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let started = "";
  for await (const chunk of typeof source === "string" ? [source] : source) {
    const parts = (typeof chunk === "string" ? chunk : decoder.decode(chunk, { stream: true })).split("\n");
    const rest = parts.pop() as string;
    for (const part of parts) {
      yield (started + part).trim();
      started = "";
    }
    started += rest;
    if (started.length > longestLine) {
      const message = "The input has a line of over 256 MiB, so it is no Onceward export. Nothing was imported.";
      throw new OncewardError("limit-exceeded", message, { limit: longestLine });
    }
  }
  if (started !== "") yield started.trim();
}
