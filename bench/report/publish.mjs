// Keeps the published figures in bench/results.json, and writes the docs' tables and plot from that file alone.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { plot } from "./plot.mjs";
import { stormTable, workloadTable } from "./tables.mjs";
import { targetTable } from "./targets.mjs";

export const files = {
  results: new URL("../results.json", import.meta.url),
  page: new URL("../../docs/performance.md", import.meta.url),
  plot: new URL("../../docs/images/performance.svg", import.meta.url),
};

/** The page with what stands between each `<!-- name -->` and its `<!-- end -->` written anew, and the plot. */
export function render(page, { machine = "", workloads = {}, storm }) {
  const parts = { machine, targets: targetTable(workloads), storm: storm && stormTable(storm) };
  const part = (name) => (workloads[name] ? workloadTable(name, workloads[name]) : parts[name]) || "Not measured.";
  const marked = /<!-- ([\w-]+) -->\n.*?<!-- end -->/gs;
  return {
    page: page.replace(marked, (_, name) => `<!-- ${name} -->\n\n${part(name)}\n\n<!-- end -->`),
    plot: plot(workloads),
  };
}

/** New figures replace those of the same workload, or the same store's storm, and leave the others. */
export function publish({ machine, workloads, storm } = {}) {
  const saved = existsSync(files.results) ? JSON.parse(readFileSync(files.results, "utf8")) : {};
  const results = {
    machine: machine ?? saved.machine,
    workloads: { ...saved.workloads, ...workloads },
    storm: { ...saved.storm, ...storm },
  };
  const oneLineEach = (list) => list.replace(/\s+/g, "").replaceAll(",", ", ");
  writeFileSync(files.results, `${JSON.stringify(results, null, 2).replace(/\[\n[^\]]*\]/g, oneLineEach)}\n`);
  const rendered = render(readFileSync(files.page, "utf8"), results);
  for (const name of ["page", "plot"]) writeFileSync(files[name], rendered[name]);
}
