import { execFileSync } from "node:child_process";

/** Crash tests start real processes, and those run the built package. */
export default function build() {
  execFileSync(process.execPath, ["scripts/build.mjs"], { stdio: "inherit" });
}
