// Has Lean check every theorem of spec/lean/Theorems.lean, and asks what each one rests on.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Part } from "./part.js";
import { execute, specFolder } from "./tools.js";

const project = join(specFolder, "lean");

/** Lean's own. An unfinished proof would add `sorryAx`, and one that trusts the compiler an axiom of its own. */
const standardAxioms = ["propext", "Classical.choice", "Quot.sound"];

let building: Promise<string> | undefined;

/** Checks the proofs and compiles the model, once. Gives the path of the model's program. */
export function buildLean(): Promise<string> {
  building ??= execute("lake", ["build"], project).then(({ code, output }) => {
    if (code !== 0) throw new Error(`Lean does not accept spec/lean:\n${output}`);
    return join(project, ".lake", "build", "bin", "sequencer");
  });
  return building;
}

/** The axioms that Lean lists for a theorem, or undefined if it says nothing about it. */
export function axiomsOf(theorem: string, output: string): string[] | undefined {
  if (output.includes(`'${theorem}' does not depend on any axioms`)) return [];
  return new RegExp(`'${theorem}' depends on axioms: \\[([^\\]]*)\\]`).exec(output)?.[1]?.split(/,\s*/);
}

export const proof: Part = async (report) => {
  await buildLean();
  const theorems = readFileSync(join(project, "Theorems.lean"), "utf8").match(/(?<=^theorem )\w+/gm);
  if (!theorems) throw new Error("spec/lean/Theorems.lean states no theorem.");
  const questions = ["import Theorems", ...theorems.map((theorem) => `#print axioms ${theorem}`)].join("\n");
  const { output } = await execute("lake", ["env", "lean", "--stdin"], project, questions);
  for (const theorem of theorems) {
    const axioms = axiomsOf(theorem, output);
    const sound = axioms?.every((axiom) => standardAxioms.includes(axiom)) ?? false;
    report.claim(
      sound,
      `${theorem} (axioms: ${axioms ? axioms.join(", ") || "none" : `unknown; Lean said ${output}`})`,
    );
  }
};
