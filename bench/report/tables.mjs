// Results as Markdown, for the terminal and for the docs.
import { contenders } from "../contenders/index.mjs";
import { median } from "../suite/statistics.mjs";

const columns = {
  chain: { rate: "Steps/s" },
  crowd: { rate: "Steps/s", loopP99: "Event-loop delay, p99, ms", loopMax: "Longest, ms" },
  effects: { effects: "Effects/s", share: "Share of the step rate", commits: "Commits an effect" },
  transcript: { "short.bytes": "Bytes a byte, 400 steps", "long.bytes": "4,000 steps" },
  resume: { "1000.ms": "After 1,000 steps, ms", "10000.ms": "10,000", "100000.ms": "100,000" },
  answer: { p50: "p50, ms", p99: "p99, ms" },
  parked: {
    parker: "Resident after parking them, MB",
    resident: "In a new worker, MB",
    cpu: "Idle CPU, %",
    openFull: "Start-up, ms",
    openEmpty: "With no runs, ms",
  },
  growth: {
    children: "Children at once",
    childrenInTurn: "Children in turn",
    asks: "Asks",
    signals: "Signals",
    undos: "Undos",
    generations: "Generations",
  },
  "fan-out": { peak: "Peak resident, MB", loopMax: "Longest event-loop delay, ms", callsAlone: "The bare calls, ms" },
  "long-run": {
    shortTurn: "A turn at 300 records, ms",
    longTurn: "At 30,000",
    shortGet: "`get` at 300, ms",
    longGet: "At 30,000",
  },
  import: { ms: "Import, ms" },
  "slow-disk": {
    "chain.rate": "Chain, steps/s",
    "crowd.rate": "Crowd, steps/s",
    "crowd.loopP99": "Event-loop delay, p99, ms",
    "crowd.loopMax": "Longest, ms",
  },
  workers: { of1: "1 worker, steps/s", of2: "2 workers", of4: "4 workers" },
};

export const figure = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export function markdown(header, rows) {
  return [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function cell(values) {
  if (!values) return "not run";
  const [least, middle, most] = [Math.min(...values), median(values), Math.max(...values)].map(figure);
  return least === most ? middle : `${middle} (${least} to ${most})`;
}

export function workloadTable(name, rows) {
  const metrics = Object.keys(columns[name]);
  const title = (contender) =>
    name === "import" ? contenders[contender].title.split(",")[0] : contenders[contender].title;
  return markdown(
    ["", ...Object.values(columns[name])],
    Object.keys(contenders)
      .filter((contender) => rows[contender])
      .map((contender) => [title(contender), ...metrics.map((metric) => cell(rows[contender][metric]))]),
  );
}

export function stormTable(reports) {
  const whole = (key) => (report) => report[key].toLocaleString("en-US");
  const growth =
    (kind) =>
    ({ memory }) =>
      memory ? `${figure(memory.early[kind] / 1e6)}, then ${figure(memory.late[kind] / 1e6)}` : "not measured";
  const rows = {
    Runs: whole("runs"),
    "Forks among them": whole("forks"),
    "Races between two answers": whole("races"),
    "Effects counted": whole("effects"),
    "Workers killed": whole("kills"),
    "Workers frozen": whole("freezes"),
    "Database crashes": whole("restarts"),
    "Full disks that refused a write": whole("fullDisks"),
    "Calls repeated with the same key": whole("recoveredByKey"),
    "Doubts put to the provider": whole("recoveredByAsking"),
    "Runs left in doubt on purpose": whole("leftInDoubt"),
    "Heap, MB": growth("heap"),
    "Resident, MB": growth("resident"),
    Seconds: whole("seconds"),
    "**Violations**": whole("violations"),
  };
  const stores = Object.entries({ sqlite: "SQLite", postgres: "PostgreSQL" }).filter(([store]) => reports[store]);
  return markdown(
    ["", ...stores.map(([, title]) => title)],
    Object.entries(rows).map(([title, read]) => [title, ...stores.map(([store]) => read(reports[store]))]),
  );
}
