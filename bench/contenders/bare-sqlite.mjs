// The floor: one row for each step, and nothing else. Each has a commit of its own, unless the variant is "shared".
import { setImmediate as turn } from "node:timers/promises";

export const load = () => import("better-sqlite3");

export function open({ default: Sqlite }, file, { work, variant }) {
  const db = new Sqlite(file);
  db.pragma("journal_mode = WAL");
  db.pragma("synchronous = FULL");
  db.pragma("fullfsync = ON");
  db.exec("CREATE TABLE steps (serial INTEGER PRIMARY KEY, run TEXT, result TEXT)");
  const insert = db.prepare("INSERT INTO steps (run, result) VALUES (?, ?)");
  const insertAll = db.transaction((rows) => {
    for (const row of rows) insert.run(row);
  });
  const ready = [];
  let commit;

  function share(row) {
    if (ready.push(row) === 1) commit = turn().then(() => insertAll(ready.splice(0)));
    return commit;
  }
  return {
    async run({ id, steps, bytes }) {
      for (let step = 0; step < steps; step++) {
        if (variant === "shared") await share([id, work(bytes)]);
        else insert.run(id, work(bytes));
      }
    },
    close: () => db.close(),
  };
}
