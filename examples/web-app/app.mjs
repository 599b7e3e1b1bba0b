import { randomUUID } from "node:crypto";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { csrf } from "hono/csrf";
import { html } from "hono/html";
import { OncewardError, open } from "onceward";
import { createHandler } from "onceward/server";
import { expense } from "./workflow.mjs";

const port = Number(process.env.PORT ?? 3000);
const address = `http://127.0.0.1:${port}`;

const engine = await open({ store: process.env.ONCEWARD_STORE ?? "expenses.db", workflows: [expense] });
const onceward = await createHandler(engine, {
  basePath: "/ops",
  publicUrl: `${address}/ops`,
  // A real app sends mail here, with the notice's `key` as its provider's idempotency key.
  onAsk: ({ linkFor }) => console.log(`mail to finance: ${linkFor({ to: "finance" }).url}`),
});

const app = new Hono();
app.all("/ops/*", (c) => onceward.fetch(c.req.raw));

app.get("/", async (c) => {
  const runs = await engine.list({ workflow: "expense", limit: 20 });
  // The form carries the run's id, so submitting it twice makes one claim.
  return c.html(html`<!doctype html>
    <html lang="en">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Expenses</title>
    <h1>Claim an expense</h1>
    <form method="post" action="/claims">
      <input type="hidden" name="id" value="claim-${randomUUID()}">
      <label>Purpose <input name="purpose" required></label>
      <label>Amount <input name="amount" type="number" step="0.01" required></label>
      <button>Claim</button>
    </form>
    <p>A claim over 100 needs approval, by the link in the terminal or in <a href="/ops/">the console</a>.</p>
    <ul>${runs.map((run) => html`<li>${run.id}: ${run.result ?? run.status}</li>`)}</ul>`);
});

app.post("/claims", csrf(), async (c) => {
  const { id = "", purpose, amount } = await c.req.parseBody();
  try {
    await engine.settled(await engine.start(expense, { purpose, amount: Number(amount) }, { id }));
    return c.redirect("/", 303);
  } catch (error) {
    if (error instanceof OncewardError) return c.text(error.message, 400);
    throw error;
  }
});

const server = serve({ fetch: app.fetch, port, hostname: "127.0.0.1" }, () => {
  console.log(`app: ${address}/`);
  console.log(`console: ${address}/ops/#token=${onceward.generatedToken}`);
});

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, async () => {
    await engine.close();
    server.close();
    server.closeAllConnections();
  });
}
