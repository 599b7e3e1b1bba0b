import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { execute, specFolder, tlcJar } from "./tools.js";

export interface Model {
  readonly module: string;
  readonly specification?: string;
  /** Values are TLA+ text. */
  readonly constants: Readonly<Record<string, string | number>>;
  readonly invariants?: readonly string[];
  readonly properties?: readonly string[];
  readonly view?: string;
  /** Generated modules, by name. */
  readonly modules?: Readonly<Record<string, string>>;
  /** Tunes Java for a long search instead of a quick start. */
  readonly large?: boolean;
}

export interface Search {
  /** The invariant or action property that broke, or "liveness". Without one, the search was exhaustive. */
  readonly violated?: string;
  /** The states of the counterexample, as TLC prints them. */
  readonly states: readonly string[];
  readonly distinct: number;
  readonly generated: number;
  readonly depth: number;
  /** The rest of each different tuple that the model printed as `<<"note", ...>>`. */
  readonly notes: readonly (readonly string[])[];
}

export async function search(model: Model): Promise<Search> {
  const jar = resolve(tlcJar());
  const folder = mkdtempSync(join(tmpdir(), "onceward-tlc-"));
  try {
    cpSync(join(specFolder, "tla"), folder, { recursive: true });
    for (const [name, text] of Object.entries(model.modules ?? {})) writeFileSync(join(folder, `${name}.tla`), text);
    writeFileSync(join(folder, `${model.module}.cfg`), configuration(model));
    // TLC reads from its home folder whether it may send usage statistics.
    mkdirSync(join(folder, ".tlaplus"));
    writeFileSync(join(folder, ".tlaplus", "esc.txt"), "NO_STATISTICS\n");
    const tuning = model.large ? ["-Xmx6g", "-Xmn512m"] : ["-Xmx1g", "-XX:TieredStopAtLevel=1"];
    const java = [
      ...tuning,
      "-XX:+UseSerialGC",
      `-Duser.home=${folder}`,
      `-Djava.io.tmpdir=${folder}`,
      "-Duser.language=en",
    ];
    // One worker keeps the search breadth-first, so that counterexamples are the shortest.
    const tlc = ["tlc2.TLC", "-workers", "1", "-deadlock", "-checkpoint", "0", "-lncheck", "final", model.module];
    return readSearch((await execute("java", [...java, "-cp", jar, ...tlc], folder)).output);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function configuration({ specification = "Spec", constants, invariants = [], properties = [], view }: Model): string {
  return [
    `SPECIFICATION ${specification}`,
    ...Object.entries(constants).map(([name, value]) => `CONSTANT ${name} = ${value}`),
    ...invariants.map((name) => `INVARIANT ${name}`),
    ...properties.map((name) => `PROPERTY ${name}`),
    view ? `VIEW ${view}\n` : "",
  ].join("\n");
}

/** Throws unless TLC says that it found a violation or searched everything: a search that was cut short is no pass. */
export function readSearch(output: string): Search {
  const safety = /^Error: (?:Invariant|Action property) (\w+) is violated/m.exec(output)?.[1];
  const violated = safety ?? (/^Error: Temporal propert.* violated/m.test(output) ? "liveness" : undefined);
  const totals = /^(\d+) states generated, (\d+) distinct states found, (\d+) states left on queue/m.exec(output);
  const exhaustive = output.includes("Model checking completed. No error has been found.") && totals?.[3] === "0";
  if (!violated && (!exhaustive || /^Error:/m.test(output))) {
    const lines = output.trimEnd().split("\n");
    const trouble = lines.findIndex((line) => /error|exception/i.test(line));
    throw new Error(
      `TLC gave no verdict:\n${lines
        .slice(trouble < 0 ? -20 : trouble)
        .slice(0, 20)
        .join("\n")}`,
    );
  }
  return {
    violated,
    states: Array.from(output.matchAll(/^State \d+: <.*\n((?:.+\n)+)/gm), (match) => match[1] as string),
    generated: Number(totals?.[1]),
    distinct: Number(totals?.[2]),
    depth: Number(/The depth of the complete state graph search is (\d+)/.exec(output)?.[1]),
    notes: Array.from(new Set(output.match(/^<<"note", .*>>$/gm)), (note) => tuple(note).slice(1)),
  };
}

/** The items of a flat TLA+ tuple, without their quotes. */
export function tuple(text: string): string[] {
  return text
    .slice(2, -2)
    .split(",")
    .map((item) => item.trim().replaceAll('"', ""));
}
