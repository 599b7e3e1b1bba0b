import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { addAuditCommand } from "./commands/audit.js";
import { addCheckCommand } from "./commands/check.js";
import { exitCodes, printable } from "./terminal.js";

export async function main(argv: string[]): Promise<void> {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const program = new Command("onceward").version(version).exitOverride().showHelpAfterError("(--help shows usage)");
  addCheckCommand(program);
  addAuditCommand(program);
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? exitCodes.fine : exitCodes.wrongCall;
      return;
    }
    console.error(`onceward: ${printable(error instanceof Error ? error.message : String(error), { lines: true })}`);
    process.exitCode = exitCodes.wrongCall;
  }
}
