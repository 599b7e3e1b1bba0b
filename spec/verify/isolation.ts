// Reads from spec/tla/Isolation.tla which anomalies each of the eight levels lets through.
import { count, type Part, table } from "./part.js";
import { search } from "./tlc.js";

const guarantees = ["stability", "compatibility", "inheritance"] as const;

const stoppedBy = {
  "read-skew": "stability",
  "compatibility-skew": "compatibility",
  "context-escape": "inheritance",
  "merge-skew": "stability",
} as const;

export const isolation: Part = async (report) => {
  const { notes, distinct } = await search({
    module: "Isolation",
    constants: { Versions: 2 },
    invariants: ["NoteAnomalies"],
  });
  const noted = new Set(notes.map((note) => note.join(" ")));
  const rows: string[][] = [[...guarantees, ...Object.keys(stoppedBy)]];
  let asPromised = true;
  for (let bits = 0; bits < 8; bits++) {
    const level = guarantees.filter((_, index) => bits & (4 >> index));
    const happens = (what: string) =>
      noted.has([...guarantees.map((name) => (level.includes(name) ? "TRUE" : "FALSE")), what].join(" "));
    asPromised &&= happens("clean-join");
    asPromised &&= Object.entries(stoppedBy).every(([anomaly, name]) => happens(anomaly) !== level.includes(name));
    rows.push([
      ...guarantees.map((name) => (level.includes(name) ? "on" : "off")),
      ...Object.keys(stoppedBy).map((anomaly) => (happens(anomaly) ? "possible" : "stopped")),
    ]);
  }
  report.claim(
    asPromised,
    `each level stops exactly its anomalies and allows a clean join (${count(distinct)} states)`,
  );
  report.detail(table(rows));
};
