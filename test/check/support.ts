import { fileURLToPath } from "node:url";
import { cli } from "../support/cli.js";

export const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));

export const nodeCommand = (file: string, ...args: string[]) =>
  ["exec", process.execPath, fixture(file), ...args].map((word, index) => (index ? `'${word}'` : word)).join(" ");

export const toy = (...flaw: string[]) => ["--command", nodeCommand("toy.mjs", ...flaw)];

/** Runs `onceward check --json`, and gives the first subject's cells by scenario. */
export async function check(args: string[], options: Parameters<typeof cli>[1] = {}) {
  const { code, stdout, stderr } = await cli(["check", "--json", "--timeout", "120", ...args], options);
  if (!stdout) throw new Error(`The check printed no report: ${stderr}`);
  const report = JSON.parse(stdout);
  const cells = Object.fromEntries(report.subjects[0].cells.map((cell) => [cell.scenario, cell]));
  return { code, stderr, report, cells };
}

/** Every cell that is no pass, as its verdict and finding codes; an unknown one tells why. */
export function notPassed(cells) {
  return Object.fromEntries(
    Object.values<Record<string, never>>(cells)
      .filter(({ verdict }) => verdict !== "pass")
      .map(({ scenario, verdict, findings, observed, stderr }) => {
        const codes = [...new Set(findings.map(({ code }) => code))].sort().join(" ");
        return [scenario, `${verdict}: ${verdict === "unknown" ? `${observed} ${stderr ?? ""}` : codes}`];
      }),
  );
}
