// Checks spec/tla/Contract.tla against the figures of "Resume Means Resume". This also calibrates the checker.
import { isDeepStrictEqual } from "node:util";
import { count, type Part, table } from "./part.js";
import { search } from "./tlc.js";

const properties = ["EO", "PC", "FD", "CV", "CO", "RD"];

const small = { Tasks: 3, Gate: 2, Values: "{a, b}", MaxAnswers: 2, MaxCrashes: 1, MaxStrays: 1, Fault: '"none"' };
const large = { ...small, Tasks: 10, Gate: 5, Values: "{a, b, c, d}", MaxAnswers: 5, MaxCrashes: 4, MaxStrays: 4 };

/** For each broken property, the length in states of its shortest counterexample. */
const paperTable = [
  { fault: "none", crashes: 1, states: 59, broken: {} },
  { fault: "restart", crashes: 1, states: 72, broken: { EO: 4, PC: 4, CO: 7 } },
  { fault: "fork-gets-first", crashes: 1, states: 59, broken: { FD: 5 } },
  { fault: "invalid-record", crashes: 1, states: 59, broken: { CV: 5 } },
  { fault: "may-redo", crashes: 2, states: 396, broken: { EO: 4, PC: 4, CO: 6, RD: 4 } },
  { fault: "stray-fires", crashes: 1, states: 59, broken: { EO: 6, CO: 6 } },
  { fault: "restart-sparing-gate", crashes: 2, states: 183, broken: { EO: 4, PC: 4 } },
];

const witnesses = {
  EO: "refire",
  PC: "silent-rebuild",
  FD: "fork-gets-first",
  CV: "invalid-record",
  CO: "second-racer",
  RD: "may-rearm",
};

async function survey(fault: string, crashes: number) {
  const { distinct, notes } = await search({
    module: "Survey",
    specification: "SurveySpec",
    constants: { ...small, Fault: `"${fault}"`, MaxCrashes: crashes },
    invariants: ["NoteViolations"],
    view: "vars",
  });
  const broken: Record<string, number> = {};
  for (const [name = "", depth] of notes) broken[name] = Math.min(broken[name] ?? Infinity, Number(depth));
  return { fault, crashes, states: distinct, broken };
}

export const contract: Part = async (report, { full }) => {
  const base = await search({ module: "Contract", constants: small, invariants: properties, properties: ["LV"] });
  report.claim(
    !base.violated && base.distinct === 59 && base.generated === 87,
    `small bounds: six invariants and liveness hold in ${base.distinct} states (${base.generated} generated); the paper has 59 (87)`,
  );

  const rows = [];
  for (const { fault, crashes } of paperTable) rows.push(await survey(fault, crashes));
  report.claim(isDeepStrictEqual(rows, paperTable), "every cell of the fault table is the paper's");
  const cells = rows.map((row) => [row.fault, ...properties.map((name) => row.broken[name] ?? "."), row.states]);
  report.detail(table([["fault", ...properties, "states"], ...cells]));

  for (const [property, fault] of Object.entries(witnesses)) {
    const broken = Object.keys((rows.find((row) => row.fault === fault) ?? (await survey(fault, 2))).broken).join(", ");
    report.claim(
      broken === property,
      `${property} is independent: "${fault}" breaks ${broken || "nothing"}, and no other`,
    );
  }

  const refuser = await search({
    module: "Contract",
    specification: "Refuser",
    constants: small,
    invariants: properties,
    properties: ["LV"],
  });
  report.claim(refuser.violated === "liveness", "refusing every answer keeps the six invariants and breaks liveness");

  if (!full) return;
  const { violated, distinct, generated, depth } = await search({
    module: "Contract",
    constants: large,
    invariants: properties,
    large: true,
  });
  report.claim(
    !violated && distinct === 7_435_360 && generated === 14_753_520 && depth === 24,
    `large bounds: six invariants hold in ${count(distinct)} states (${count(generated)} generated, depth ${depth}); ` +
      "the paper has 7,435,360 (14,753,520, depth 24)",
  );
};
