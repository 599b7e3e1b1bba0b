import { describe, expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { hasPostgres } from "../support/postgres.js";

const slow = { timeout: 900_000 };

async function verdicts(subject: string, scenarios: string[] = []) {
  const chosen = scenarios.length > 0 ? ["--scenario", ...scenarios] : [];
  const { stdout, stderr } = await cli(["check", subject, "--json", ...chosen]);
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout).subjects[0].cells as { scenario: string; verdict: string }[];
}

const failures = (cells: { verdict: string }[]) => cells.filter(({ verdict }) => verdict !== "pass");

describe.each(["guarded-langgraph-js", "guarded-langgraph-py"])("%s", (subject) => {
  test("passes every scenario", slow, async () => {
    const cells = await verdicts(subject);
    expect([cells.length, failures(cells)]).toEqual([22, []]);
  });

  test.runIf(hasPostgres())("passes on PostgreSQL those that depend on how a saver stores state", slow, async () => {
    const cells = await verdicts(`${subject}-postgres`, ["fork", "corrupt-load", "frozen-owner"]);
    expect([cells.length, failures(cells)]).toEqual([3, []]);
  });
});

test("remit repairs a fork, and strands a run whose winner dies", slow, async () => {
  const cells = await verdicts("remit", ["fork", "kill-winner", "invalid-write"]);
  expect(cells.filter(({ verdict }) => verdict === "unknown")).toEqual([]);
});
