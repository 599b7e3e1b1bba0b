// A worker whose effects are calls to its parent process, the shop of ../shop.ts.
import { open, workflow } from "../../../dist/index.js";

const [store, lease, sales] = process.argv.slice(2);
const replies = new Map();
let calls = 0;

function call(type, run, name) {
  process.send({ call: ++calls, type, run, name });
  return new Promise((resolve) => replies.set(calls, resolve));
}

process.on("message", ({ reply, value, ping }) => (ping ? process.send({ pong: ping }) : replies.get(reply)(value)));
process.on("disconnect", () => process.exit());

const order = workflow("order", {}, async (ctx, run) => {
  const effect = (name) =>
    ctx.effect(name, () => call("fire", run, name), { recovery: () => call("lookup", run, name) });
  await effect("reserve");
  const approver = await ctx.ask("approve");
  await ctx.transaction("book", (sql) => sql.query(`INSERT INTO ${sales} VALUES ($1, $2)`, [run, approver]));
  await effect("charge");
  await ctx.sleep("cool", 20);
  await effect("email");
  return approver;
});

await open({
  store,
  workflows: [order],
  lease: Number(lease),
  onError: ({ code }) => process.send({ reported: code }),
});
process.send("ready");
