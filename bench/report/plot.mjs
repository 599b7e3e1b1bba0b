// Steps a second as bars, with a whisker from the slowest round to the fastest. Each panel has its own linear scale.
import { contenders } from "../contenders/index.mjs";
import { median } from "../suite/statistics.mjs";
import { figure } from "./tables.mjs";

const panels = [
  ["One run", "chain", "rate"],
  ["64 runs at once", "crowd", "rate"],
  ["One run, 2 ms added to each commit", "slow-disk", "chain.rate"],
  ["64 runs at once, 2 ms added to each commit", "slow-disk", "crowd.rate"],
];
const shown = ["bare-sqlite", "onceward-sqlite", "langgraph", "bare-postgres", "onceward-postgres", "dbos"];
const size = { width: 450, height: 190, label: 160, bar: 220, row: 24 };

const colour = (name) => (name.startsWith("onceward") ? "#1f6feb" : name.startsWith("bare") ? "#c4cbd3" : "#d98a2b");

function panel([title, workload, metric], index, results) {
  const rows = shown.map((name) => [name, results[workload]?.[name]?.[metric]]).filter(([, values]) => values);
  const most = Math.max(...rows.flatMap(([, values]) => values));
  const x = (value) => Math.round(size.label + (value / most) * size.bar);
  const bars = rows.flatMap(([name, values], row) => {
    const y = 40 + row * size.row;
    const [least, middle, greatest] = [Math.min(...values), median(values), Math.max(...values)];
    return [
      `<text x="${size.label - 8}" y="${y + 13}" text-anchor="end">${contenders[name].title}</text>`,
      `<rect x="${size.label}" y="${y}" width="${Math.max(1, x(middle) - size.label)}" height="17" fill="${colour(name)}"/>`,
      `<path d="M${x(least)} ${y + 8.5}H${x(greatest)}" stroke="#1f2328"/>`,
      `<text x="${x(greatest) + 6}" y="${y + 13}">${figure(middle)}</text>`,
    ];
  });
  return [
    `<g transform="translate(${(index % 2) * size.width} ${Math.floor(index / 2) * size.height})">`,
    `<text x="16" y="26" font-weight="bold">${title} (steps/s)</text>`,
    ...bars,
    "</g>",
  ];
}

export function plot(results) {
  const box = `width="${2 * size.width}" height="${2 * size.height + 10}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${box} font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">`,
    "<title>Durable steps a second: Onceward, LangGraph.js, DBOS and the bare stores</title>",
    `<rect ${box} fill="#fff"/>`,
    ...panels.flatMap((one, index) => panel(one, index, results)),
    "</svg>\n",
  ].join("\n");
}
