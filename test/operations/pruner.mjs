// Prunes everything, and is killed right after its first deletion.
import { open } from "onceward";
import { prune } from "onceward/retention";

const engine = await open({ store: process.argv[2] });
const pruneOne = engine.store.prune.bind(engine.store);
engine.store.prune = (...args) => pruneOne(...args).then(() => process.kill(process.pid, "SIGKILL"));
await prune(engine, { olderThan: 0 });
