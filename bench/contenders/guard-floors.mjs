// What bounds the guard's cost: its commits alone, with no rule, digest or check. See docs/guard.md#cost.
// Run as a program, with a kind and a file, it commits each line of its input and then replies.
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import Sqlite from "better-sqlite3";
import { openStore } from "../../dist/store/index.js";

/** Each gives a function that commits a thread's `take`, `name` or `rest`. */
export const floors = {
  /** One row in a table with no index. */
  bare(file) {
    const db = new Sqlite(file);
    db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (thread TEXT, event TEXT)");
    const insert = db.prepare("INSERT INTO log VALUES (?, ?)");
    return (id, event) => insert.run(id, event);
  },

  /** One record in Onceward's store, by a fenced write that also sets the thread's owner and status. */
  async store(file) {
    const store = await openStore(file);
    const heads = new Map();
    return async (id, event) => {
      const head = heads.get(id);
      const epoch = head ? head.epoch + (event === "name" ? 0 : 1) : 0;
      const held = event === "rest" ? { status: "waiting", owner: null } : { status: "running", owner: "bench" };
      const landed = await store.append({
        id,
        expect: head ?? { workflow: "graph", parent: null, base: null },
        entries: [{ body: event, sum: "0".repeat(22) }],
        row: { ...held, epoch, due: null, recoveries: 0, blocked: null },
        notify: event === "rest",
      });
      if (!landed) throw new Error(`${id} moved.`);
      heads.set(id, { length: (head?.length ?? 0) + 1, epoch });
    };
  },
};

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const commit = await floors[process.argv[2]](process.argv[3]);
  createInterface({ input: process.stdin }).on("line", async (line) => {
    await commit(...line.split(" "));
    process.stdout.write("\n");
  });
}
