import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { open, workflow } from "../../src/index.js";
import { hasPostgres, usePostgres } from "../support/postgres.js";

const postgres = usePostgres({ autovacuum: "off" });

describe.runIf(hasPostgres())("on PostgreSQL", () => {
  test("a run of 1 KB steps adds at most 1.5 bytes on disk per byte", async () => {
    const cluster = await postgres.cluster();
    const steps = 400;
    const chat = workflow("chat", {}, async (ctx) => {
      for (let turn = 0; turn < steps; turn++) await ctx.step("reply", () => randomBytes(768).toString("base64"));
    });
    const engine = await open({ store: cluster.url, workflows: [chat] });
    onTestFinished(() => engine.close());
    async function sizeAfterRun() {
      expect(await engine.settled(await engine.start(chat))).toMatchObject({ status: "done" });
      const [{ bytes }] = await cluster.sql(`SELECT sum(pg_total_relation_size(oid))::int AS bytes FROM pg_class
        WHERE relnamespace = 'onceward'::regnamespace AND relkind = 'r'`);
      return bytes;
    }
    // The first run also pays for the first page of every table and index.
    const before = await sizeAfterRun();
    const perByte = ((await sizeAfterRun()) - before) / (steps * 1024);
    expect(perByte).toBeGreaterThan(1);
    expect(perByte).toBeLessThanOrEqual(1.5);
  });
});
