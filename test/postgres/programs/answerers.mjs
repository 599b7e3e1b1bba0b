// Several clients, each with connections of its own, that all answer one ask when told to.
import { open } from "../../../dist/index.js";

const [store, ...names] = process.argv.slice(2);
const engines = await Promise.all(names.map(() => open({ store })));
process.on("message", async ({ run, ask }) => {
  const receipts = await Promise.all(engines.map((engine, n) => engine.answer(run, ask, names[n])));
  process.send(receipts.map(({ outcome }, n) => ({ name: names[n], outcome })));
});
process.on("disconnect", () => process.exit());
process.send("ready");
