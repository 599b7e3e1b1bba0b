# `npm test` runs the agent's tests on AI SDK 6. The peer range takes 7 too.
npx tsc -p test/ai/sdk-7
npx vitest run --config test/ai/sdk-7/vitest.config.ts
