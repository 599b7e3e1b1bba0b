import colors from "picocolors";
import { printable } from "../../cli/terminal.js";
import { findScenario } from "../catalog.js";
import type { Outcome, Report, SubjectReport, Verdict } from "../verdicts.js";
import { doubleCharges, matrixRows, sweepRows, sweepSummary, tally } from "./tables.js";

const paint: Record<Verdict, (text: string) => string> = {
  pass: colors.green,
  documented: colors.yellow,
  unsupported: colors.dim,
  unknown: colors.magenta,
  violation: colors.red,
};
const stderrLines = 12;

function table(rows: string[][]): string[] {
  const safe = rows.map((row) => row.map((cell) => printable(cell)));
  const widths = (safe[0] ?? []).map((_, column) => Math.max(...safe.map((row) => row[column]?.length ?? 0)));
  return safe.map((row, index) => {
    const style = (cell: string) =>
      index === 0 ? colors.bold : Object.hasOwn(paint, cell) ? paint[cell as Verdict] : String;
    return row
      .map((cell, column) => style(cell)(cell) + " ".repeat((widths[column] ?? 0) - cell.length))
      .join("  ")
      .trimEnd();
  });
}

const field = (label: string, text: string) => `    ${colors.dim(label.padEnd(9))}${printable(text)}`;

function explain({ observed, documentation = [], stderr }: Outcome): string[] {
  return [
    field("seen", observed),
    ...documentation.map(({ url, says }) => field("docs", `${says} ${url}`)),
    ...(stderr?.split("\n").slice(-stderrLines) ?? []).map((line, index) => field(index === 0 ? "stderr" : "", line)),
  ];
}

function details(subject: SubjectReport): string[] {
  const lines = [colors.bold(printable(`${subject.name} ${subject.version}: ${subject.title}`))];
  if (subject.note) lines.push(`  ${printable(subject.note)}`);
  const open = subject.cells.filter(({ verdict }) => verdict !== "pass");
  // One cause, such as a missing Python, can leave many cells without a verdict. It is told once.
  const groups = new Map<string, typeof open>();
  for (const cell of open) {
    const key = cell.findings.length > 0 ? cell.scenario : `${cell.verdict} ${cell.observed}`;
    groups.set(key, [...(groups.get(key) ?? []), cell]);
  }
  for (const [cell, ...alike] of groups.values()) {
    if (!cell) continue;
    const what =
      alike.length > 0
        ? [cell, ...alike].map(({ scenario }) => scenario).join(", ")
        : `${cell.scenario} (${findScenario(cell.scenario).fault})`;
    lines.push(`  ${paint[cell.verdict](cell.verdict)} ${what}`);
    if (alike.length === 0) lines.push(field("expected", cell.expected));
    lines.push(...explain(cell), field("repeat", [cell.repeat, ...alike.map(({ scenario }) => scenario)].join(" ")));
  }
  return open.length > 0 || subject.note ? [...lines, ""] : [];
}

function sweep({ name, version, sweep }: SubjectReport): string[] {
  if (!sweep) return [];
  const heading = `${colors.bold(printable(`${name} ${version}`))} race sweep: ${paint[sweep.verdict](sweep.verdict)}`;
  if (sweep.races.length === 0) return [heading, ...explain(sweep), ""];
  const failure = sweep.verdict === "unknown" ? explain(sweep) : [];
  return [heading, ...table(sweepRows(sweep.races)), sweepSummary(sweep.races), ...failure, ""];
}

function conclusion(subject: SubjectReport): string[] {
  const name = colors.bold(printable(subject.name));
  const counts = colors.dim(`(${tally(subject)})`);
  const doubled = doubleCharges(subject);
  if (doubled.length > 0) {
    const most = Math.max(...doubled.map(({ charges }) => charges));
    const how = `charged twice${most > 2 ? ` or more (up to ${most} times)` : ""}`;
    const faults = doubled.map(({ scenario }) => findScenario(scenario).fault).join("; ");
    return [
      `  ${name} ${colors.red(how)} in ${doubled.length} of ${subject.cells.length} scenarios ${counts}`,
      `    ${faults}`,
    ];
  }
  const judged = subject.cells.filter(({ verdict }) => verdict !== "unknown" && verdict !== "unsupported");
  if (judged.length === 0) return [`  ${name} could not be judged ${counts}`];
  const limit = judged.length < subject.cells.length ? " where it could be judged" : "";
  return [`  ${name} ${colors.green("never charged twice")}${limit} ${counts}`];
}

/** Details come first, so that the matrix and the conclusion are what stays on the screen. */
export function renderTerminal(report: Report): string {
  const checked = report.subjects.filter(({ cells }) => cells.length > 0);
  const lines = [...checked.flatMap(details), ...report.subjects.flatMap(sweep)];
  if (checked.length > 0) {
    lines.push(...table(matrixRows(checked)), "", colors.bold("Who charged twice?"), ...checked.flatMap(conclusion));
  }
  return lines.join("\n").trimEnd();
}
