/** The figures that every kind of report shows. */
import { scenarios } from "../catalog.js";
import type { RaceCell } from "../judges/races.js";
import { type Cell, type SubjectReport, verdicts } from "../verdicts.js";

export const cellOf = (subject: SubjectReport, scenario: string): Cell | undefined =>
  subject.cells.find((cell) => cell.scenario === scenario);

export const scenariosIn = (subjects: SubjectReport[]) =>
  scenarios.filter(({ id }) => subjects.some((subject) => cellOf(subject, id)));

export function matrixRows(subjects: SubjectReport[]): string[][] {
  return [
    ["scenario", "property", ...subjects.map(({ name }) => name)],
    ...scenariosIn(subjects).map(({ id, property }) => [
      id,
      property,
      ...subjects.map((subject) => cellOf(subject, id)?.verdict ?? "-"),
    ]),
  ];
}

export function tally({ cells }: SubjectReport): string {
  return verdicts
    .map((verdict) => ({ verdict, count: cells.filter((cell) => cell.verdict === verdict).length }))
    .filter(({ count }) => count > 0)
    .map(({ verdict, count }) => `${count} ${verdict}`)
    .join(", ");
}

/** The scenarios in which one order was charged more than once against the contract, with the most charges seen. */
export function doubleCharges({ cells }: SubjectReport): { scenario: string; charges: number }[] {
  return cells
    .map(({ scenario, findings }) => ({
      scenario,
      charges: Math.max(0, ...findings.map(({ charges = 0 }) => charges)),
    }))
    .filter(({ charges }) => charges > 1);
}

export function sweepRows(races: RaceCell[]): string[][] {
  const jitters = [...new Set(races.map(({ jitter }) => jitter))];
  const show = (cell: RaceCell | undefined) =>
    cell ? `${(cell.charges / cell.trials).toFixed(1)} (${cell.saturation.toFixed(2)})` : "-";
  return [
    ["racers", ...jitters.map((jitter) => `jitter ${jitter} ms`)],
    ...[...new Set(races.map(({ racers }) => racers))].map((racers) => [
      String(racers),
      ...jitters.map((jitter) => show(races.find((cell) => cell.racers === racers && cell.jitter === jitter))),
    ]),
  ];
}

export function sweepSummary(races: RaceCell[]): string {
  const sum = (field: "charges" | "trials") => races.reduce((total, cell) => total + cell[field], 0);
  return `Charges a race (saturation), over ${races[0]?.trials} trials a cell: ${sum("charges")} charges where ${sum("trials")} were due.`;
}
