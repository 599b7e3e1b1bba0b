import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/build.ts"],
    // Timeouts only catch hangs: no test measures speed.
    testTimeout: 120_000,
    hookTimeout: 300_000,
    maxWorkers: 2,
    server: { deps: { external: [new RegExp(`^${fileURLToPath(new URL("dist", import.meta.url))}`)] } },
    env: { LANGSMITH_TRACING: "false", LANGCHAIN_TRACING_V2: "false", DO_NOT_TRACK: "1" },
  },
});
