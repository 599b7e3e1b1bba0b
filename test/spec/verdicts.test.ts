// `npm run verify` believes what TLC and Lean print, so its reading of them must not pass by accident.
import { describe, expect, test } from "vitest";
import { narrate } from "../../spec/verify/narrate.js";
import { axiomsOf } from "../../spec/verify/proof.js";
import { readSearch } from "../../spec/verify/tlc.js";

const completed = "Model checking completed. No error has been found.\n";
const totals = (queued) => `87 states generated, 59 distinct states found, ${queued} states left on queue.\n`;
const state = (number, last) =>
  `State ${number}: <Next line 1, col 1 of module M>\n/\\ faults = 0\n/\\ last = ${last}\n\n`;

describe("a search", () => {
  test("passes when TLC saw every state", () => {
    const depth = "The depth of the complete state graph search is 8.\n";
    const notes = '<<"note", "EO", 4>>\n<<"note", "EO", 4>>\n<<"note", "CO", 7>>\n';
    expect(readSearch(notes + completed + totals(0) + depth)).toEqual({
      violated: undefined,
      states: [],
      generated: 87,
      distinct: 59,
      depth: 8,
      notes: [
        ["EO", "4"],
        ["CO", "7"],
      ],
    });
  });

  test.each([
    ["says nothing", ""],
    ["was stopped", "Progress(9): 87 states generated, 59 distinct states found, 12 states left on queue.\n"],
    ["left states in its queue", completed + totals(3)],
    ["ran out of memory", `Error: Java ran out of memory.\n${totals(0)}`],
    ["could not evaluate the model", `Error: Attempted to apply a non-function.\n${completed}${totals(0)}`],
  ])("has no verdict when TLC %s", (_, output) => {
    expect(() => readSearch(output)).toThrow("no verdict");
  });

  test.each([
    ["Error: Invariant EO is violated.", "EO"],
    ["Error: Action property PC is violated.", "PC"],
    ["Error: Temporal properties were violated.", "liveness"],
  ])("fails on %s", (line, violated) => {
    expect(readSearch(`${line}\n${totals(0)}`).violated).toBe(violated);
  });

  test("tells its counterexample in words", () => {
    const states = ["<<>>", '<<"claim", worker1, "fork">>', '<< "call",\n   worker1, "main", "charge" >>'];
    const output = `Error: Invariant EO is violated.\n${states.map((last, index) => state(index + 1, last)).join("")}`;
    expect(narrate(readSearch(output))).toBe(" 1. worker1 takes the fork\n 2. worker1 calls charge: IT FIRES");
  });
});

test("a theorem's axioms are read, and silence is not taken for none", () => {
  const output = "'a' depends on axioms: [propext,\n sorryAx]\n'b' does not depend on any axioms\n";
  expect(["a", "b", "c"].map((theorem) => axiomsOf(theorem, output))).toEqual([["propext", "sorryAx"], [], undefined]);
});
