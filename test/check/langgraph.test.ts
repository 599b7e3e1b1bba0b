import { describe, expect, test } from "vitest";
import { hasPostgres } from "../support/postgres.js";
import { check, notPassed } from "./support.js";

const timeout = 600_000;

test("LangGraph.js with sync durability, in every scenario", { timeout }, async () => {
  const { code, cells, report } = await check(["langgraph-js"]);
  expect(notPassed(cells)).toEqual({
    "kill-resend": "violation: repeated-effect",
    "kill-inside": "documented: repeated-effect",
    "frozen-owner": "violation: repeated-effect",
    fork: "violation: repeated-fork",
    "corrupt-load": "violation: invalid-accepted",
    stray: "violation: no-receipt repeated-effect",
    "stray-next-gate": "violation: stray-answer",
    race: "violation: repeated-effect",
    // Whether a racer also takes the second ask is up to the race.
    "race-two-gates": expect.stringMatching(/^violation: repeated-effect/),
    "clock-skew": "violation: repeated-effect",
    "read-skew": "violation: skew",
    "compatibility-skew": "violation: skew",
    "context-escape": "violation: skew",
    "merge-skew": "violation: skew",
  });
  expect([report.subjects[0].version, code]).toEqual(["1.7.5", 1]);
});

test("its default durability charges twice once the store is slow", { timeout }, async () => {
  const { code, cells } = await check(["langgraph-js-default", "--scenario", "kill-between", "slow-store"]);
  expect(notPassed(cells)).toEqual({ "slow-store": "documented: repeated-effect" });
  expect(cells["slow-store"].observed).toContain("killed after charge: charge fired twice");
  expect(code).toBe(0);
});

describe.runIf(hasPostgres())("on a throwaway PostgreSQL server", () => {
  test("LangGraph.js recovers copies alike, and charges a damaged amount", { timeout }, async () => {
    const { cells } = await check(["langgraph-js-postgres", "--scenario", "resume", "recover-twice", "corrupt-load"]);
    expect(notPassed(cells)).toEqual({ "corrupt-load": "violation: invalid-accepted" });
  });
});
