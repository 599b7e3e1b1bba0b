import { readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";

function holderIsDead(claim: string): boolean {
  try {
    return !process.kill(Number(readlinkSync(claim)), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/**
 * DBOS asks that live executors have different ids, and that a restarted one keeps its own, by which it finds its runs.
 * Like an orchestrator, this hands out the lowest id that no live process holds.
 */
export function claimExecutorId(folder: string): { id: string; release(): void } {
  for (let number = 0; ; number++) {
    const id = `executor-${number}`;
    const claim = join(folder, id);
    if (holderIsDead(claim)) rmSync(claim);
    try {
      // A link is made and filled in one step, so no process sees an empty claim.
      symlinkSync(String(process.pid), claim);
      return { id, release: () => rmSync(claim) };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}
