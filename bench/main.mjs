// npm run bench. See docs/performance.md.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism, cpus, loadavg, totalmem, type } from "node:os";
import { fileURLToPath } from "node:url";
import Sqlite from "better-sqlite3";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { contenders } from "./contenders/index.mjs";
import { publish } from "./report/publish.mjs";
import { workloadTable } from "./report/tables.mjs";
import { targetTable } from "./report/targets.mjs";
import { Lab } from "./suite/lab.mjs";
import { workloads } from "./suite/workloads.mjs";

/** The other files of this folder are benchmarks with flags and output of their own. */
const scripts = readdirSync(new URL(".", import.meta.url))
  .filter((file) => file.endsWith(".mjs") && file !== "main.mjs")
  .map((file) => file.slice(0, -".mjs".length));

const [first, ...rest] = process.argv.slice(2);
if (scripts.includes(first)) {
  const script = fileURLToPath(new URL(`${first}.mjs`, import.meta.url));
  process.exit(spawnSync(process.execPath, [script, ...rest], { stdio: "inherit" }).status ?? 1);
}

const within = (least, most) => (text) => {
  if (Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a number from ${least} to ${most}.`);
};

const command = new Command("npm run bench --")
  .description("Measures Onceward beside the bare stores, LangGraph.js and DBOS, in interleaved rounds.")
  .addArgument(new Argument("[workloads...]", "all unless given").choices(Object.keys(workloads)))
  .addOption(new Option("--only <contenders...>", "all unless given").choices(Object.keys(contenders)))
  .option("--rounds <n>", "in place of each workload's own number", within(1, 100))
  .option("--scale <fraction>", "shrink every size, and the tables' headings stay", within(0.001, 1), 1)
  .addOption(new Option("--quick", "one round at a twentieth of each size").implies({ scale: 0.05, rounds: 1 }))
  .option("--json", "print every round's figures")
  .addOption(
    new Option("--publish", "save the figures in bench/results.json, and render").conflicts(["scale", "only", "quick"]),
  )
  .option("--render", "measure nothing; rewrite the docs' tables and plot from bench/results.json")
  .addHelpText("after", `\nStores are made under TMPDIR. Other benchmarks, each named alone: ${scripts.join(", ")}.`)
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse();
const flags = command.opts();

if (flags.render) {
  publish();
  process.exit(0);
}

function describeMachine(versions) {
  const SQLite = new Sqlite(":memory:").prepare("SELECT sqlite_version()").pluck().get();
  const software = Object.entries({ Node: process.versions.node, SQLite, ...versions }).filter(
    ([, version]) => version,
  );
  return (
    `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${type()}. ` +
    `${software.map((pair) => pair.join(" ")).join(", ")}. The load average was ${loadavg()[0].toFixed(1)} at the start.`
  );
}

const lab = new Lab(flags);
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => lab.close().finally(() => process.exit(2)));
const print = flags.json ? console.error : console.log;
const results = { machine: "", workloads: {} };
try {
  await lab.prepare(flags.only ?? Object.keys(contenders));
  results.machine = describeMachine(lab.versions);
  print(`${results.machine}\nEach cell is the median of the rounds (least to greatest).`);
  for (const name of command.args.length > 0 ? command.args : Object.keys(workloads)) {
    print(`\n## ${name}\n`);
    const rows = await workloads[name](lab);
    if (!rows) continue;
    results.workloads[name] = rows;
    print(workloadTable(name, rows));
    if (flags.publish) publish(results);
  }
} finally {
  await lab.close();
}
if (flags.scale === 1) print(`\n${targetTable(results.workloads)}`);
if (flags.json) console.log(JSON.stringify(results));
