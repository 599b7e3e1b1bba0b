import { constants } from "node:os";
import { exitCodes, printable } from "../cli/terminal.js";
import { findScenario, scenarios } from "./catalog.js";
import type { Histories } from "./history.js";
import { renderTerminal } from "./report/terminal.js";
import { type CheckPlan, runCheck } from "./run.js";
import { builtInSubjects, commandSubject, selectSubjects } from "./subjects/manifest.js";
import { judgeHistories } from "./verdicts.js";
import { Workspace } from "./workspace.js";

export interface CheckOptions {
  scenario?: string[];
  command?: string;
  all?: boolean;
  sweep?: boolean;
  repeats: number;
  timeout?: number;
  postgresUrl?: string;
  temporalUrl?: string;
  save?: string;
  json?: boolean;
  exitZero?: boolean;
}

export async function check(names: string[], options: CheckOptions): Promise<number> {
  const plan: CheckPlan = {
    subjects: [
      ...(options.all ? builtInSubjects() : names.flatMap(selectSubjects)),
      ...(options.command ? [commandSubject(options.command)] : []),
    ],
    scenarios: options.scenario?.map(findScenario) ?? (options.sweep ? [] : scenarios),
    sweep: options.sweep ? options.repeats : undefined,
    timeout: options.timeout,
    urls: { postgres: options.postgresUrl, temporal: options.temporalUrl },
  };
  const histories = await runUntilStopped(plan);
  if (options.save) (await import("node:fs")).writeFileSync(options.save, JSON.stringify(histories));
  const report = judgeHistories(histories);
  console.log(options.json ? JSON.stringify(report, null, 2) : renderTerminal(report));
  const seen = report.subjects.flatMap(({ cells }) => cells.map(({ verdict }) => verdict));
  if (seen.includes("violation") && !options.exitZero) return exitCodes.finding;
  return seen.includes("unknown") ? exitCodes.wrongCall : exitCodes.fine;
}

async function runUntilStopped(plan: CheckPlan): Promise<Histories> {
  const workspace = new Workspace((message) => console.error(printable(message)));
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.once(signal, () => workspace.close().then(() => process.exit(128 + constants.signals[signal])));
  }
  try {
    return await runCheck(plan, workspace);
  } finally {
    await workspace.close();
  }
}
