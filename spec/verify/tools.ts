// Finds and runs the outside programs.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const specFolder = fileURLToPath(new URL("..", import.meta.url));

const { ONCEWARD_TOOLS, XDG_CACHE_HOME, TLA2TOOLS, PATH } = process.env;
const toolsFolder = ONCEWARD_TOOLS || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "onceward", "tools");

export class MissingTool extends Error {}

const howToGet: Record<string, string> = {
  java: "Install Java 11 or later.",
  lake: "Run spec/install-tools.sh, or put Lean 4.33 on the PATH.",
};

export function tlcJar(): string {
  const jar = TLA2TOOLS || join(toolsFolder, "tlc", "tla2tools.jar");
  if (existsSync(jar)) return jar;
  throw new MissingTool(`TLC is not at ${jar}. Run spec/install-tools.sh, or set TLA2TOOLS to your tla2tools.jar.`);
}

export interface Exit {
  readonly code: number | null;
  /** Both stdout and stderr. */
  readonly output: string;
}

export function execute(program: string, args: readonly string[], cwd: string, input = ""): Promise<Exit> {
  return new Promise((resolve, reject) => {
    const env = { ...process.env, PATH: `${join(toolsFolder, "lean", "bin")}${delimiter}${PATH}` };
    const child = spawn(program, args, { cwd, env });
    const chunks: Buffer[] = [];
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk: Buffer) => chunks.push(chunk));
    child.on("error", (error: NodeJS.ErrnoException) => {
      const missing = error.code === "ENOENT" && program in howToGet;
      reject(missing ? new MissingTool(`There is no "${program}". ${howToGet[program]}`) : error);
    });
    child.on("close", (code) => resolve({ code, output: Buffer.concat(chunks).toString() }));
    // A program that stops reading says why in its output.
    child.stdin.on("error", () => {}).end(input);
  });
}
