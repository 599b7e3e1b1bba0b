import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { specFolder } from "../tools.js";

export type Core = typeof import("../../../dist/core/sequencer.js") &
  typeof import("../../../dist/core/fold.js") &
  typeof import("../../../dist/core/asks.js") &
  typeof import("../../../dist/core/state.js") &
  typeof import("../../../dist/core/limits.js");

export interface Edit {
  readonly file: string;
  readonly from: string;
  readonly to: string;
}

/** Loads a private copy of the built sequencer, whose limits can be lowered and whose code can be given a fault. */
export async function loadCore(edit?: Edit): Promise<Core> {
  const folder = mkdtempSync(join(tmpdir(), "onceward-core-"));
  try {
    cpSync(join(specFolder, "..", "dist", "core"), folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
    if (edit) writeFileSync(join(folder, `${edit.file}.js`), edited(edit));
    const files = ["sequencer", "fold", "asks", "state", "limits"].map((name) => join(folder, `${name}.js`));
    return Object.assign({}, ...(await Promise.all(files.map((file) => import(pathToFileURL(file).href)))));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function edited({ file, from, to }: Edit): string {
  const code = readFileSync(join(specFolder, "..", "dist", "core", `${file}.js`), "utf8");
  if (code.includes(from)) return code.replace(from, () => to);
  throw new Error(`src/core/${file}.ts no longer has \`${from}\`. Update that fault in spec/verify/tie/faults.ts.`);
}
