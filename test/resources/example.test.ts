import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { root } from "../support/cli.js";
import { needs } from "../support/needs.js";

const example = join(root, "examples", "retrieval");
const installed = existsSync(join(example, "node_modules", "@huggingface", "transformers"));

test.runIf(needs("Transformers.js", installed, "Run npm ci in examples/retrieval."))(
  "with real embeddings, only the snapshot run replies from the index that was approved",
  { timeout: 600_000 },
  async () => {
    const { stdout } = await promisify(execFile)(process.execPath, [join(example, "demo.mjs")]);
    expect(stdout).toContain("read-committed replies from index@summer: Opened audio equipment cannot be returned");
    expect(stdout).toContain("snapshot replies from index@spring: Opened audio equipment can be returned within 30");
    expect(readFileSync(join(example, "README.md"), "utf8")).toContain(stdout);
  },
);
