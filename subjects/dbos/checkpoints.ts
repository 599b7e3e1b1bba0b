import { createRequire } from "node:module";
import type { World } from "onceward/subject";

// DBOS has no hook around its checkpoints, and does not export the class that writes them.
const require = createRequire(import.meta.url);
const { prototype } = createRequire(require.resolve("@dbos-inc/dbos-sdk"))("./system_database.js").SystemDatabase;
const writes = ["recordOperationResult", "recordWorkflowOutput"].map((name) => ({ name, write: prototype[name] }));

/** Reports each write of a step's or a run's result to this world, in place of any earlier one. */
export function watchCheckpoints(world: World): void {
  for (const { name, write } of writes) {
    prototype[name] = function (this: unknown, ...args: unknown[]) {
      return world.write(() => write.apply(this, args));
    };
  }
}
