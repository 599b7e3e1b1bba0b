// One process of the storm. It works on runs, and takes clients' calls as an application's server would.
import { open, workflow } from "../../dist/index.js";
import { serveParent } from "../support/calls.mjs";

let engine;

const outside = serveParent({
  async open(store, lease) {
    const onError = ({ code, message, stack }) => outside("trouble", { code, message, stack });
    engine = await open({ store, lease, workflows: [order, shipment], onError });
  },
  engine: (method, ...args) => engine[method](...args),
  ping: () => new Promise((resolve) => setImmediate(resolve)),
  memory() {
    globalThis.gc();
    const { heapUsed, rss } = process.memoryUsage();
    return { heap: heapUsed, resident: rss };
  },
});

/** Each kind of effect meets each of the three recoveries, in turn. */
function act(ctx, name, number, token) {
  const recovery = ["hold", "retry", "lookup"][(number + name.length) % 3];
  return ctx.effect(name, ({ key }) => outside("act", { number, name, token, key, recovery }), {
    recovery: recovery === "lookup" ? ({ key }) => outside("lookUp", key) : recovery,
  });
}

const shipment = workflow("shipment", {}, async (ctx, { number, token, asks }) => {
  if (asks) await ctx.ask("confirm");
  await act(ctx, "ship", number, token);
});

const order = workflow("order", {}, async (ctx, { number, ships, childAsks, sleeps }) => {
  await ctx.step("assess", () => number);
  await act(ctx, "reserve", number, "");
  const token = await ctx.ask("approve", { question: { number } });
  if (sleeps) await ctx.sleep("cool off", 20);
  await Promise.all([
    act(ctx, "pay", number, token),
    ships && ctx.child("deliver", shipment, { number, token, asks: childAsks }),
  ]);
  return token;
});
