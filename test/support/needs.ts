/**
 * Says whether tests that need an outside program can run: `describe.runIf(needs(...))`.
 * A missing program is announced, and is an error under `.ci/run`.
 */
export function needs(what: string, available: boolean, howToGetIt: string): boolean {
  if (available) return true;
  const message = `SKIPPED: these tests need ${what}. ${howToGetIt}`;
  if (process.env.ONCEWARD_NO_SKIP) throw new Error(message);
  process.stderr.write(`\n${"!".repeat(80)}\n${message}\n${"!".repeat(80)}\n`);
  return false;
}
