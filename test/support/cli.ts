import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const bin = fileURLToPath(new URL("../../dist/cli/bin.js", import.meta.url));

/** Runs the built CLI to its end. */
export function cli(args: string[], options: { cwd?: string; env?: Record<string, string>; input?: string } = {}) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const env = { ...process.env, NO_COLOR: "1", ...options.env };
    const child = execFile(
      process.execPath,
      [bin, ...args],
      { cwd: options.cwd, env, maxBuffer: 2 ** 28 },
      (_error, stdout, stderr) => resolve({ code: child.exitCode ?? -1, stdout, stderr }),
    );
    child.stdin?.end(options.input);
  });
}
