import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../support/cli.js";
import { scratch } from "../support/scratch.js";
import { apiAt } from "./fixtures.js";
import { launch, listening } from "./process.js";

test("the web app: a claim sent twice waits across a kill, and its link pays it once", async () => {
  const { port, url, close } = await listening();
  await close();
  const env = { PORT: String(port), ONCEWARD_STORE: join(scratch(), "expenses.db") };
  const start = () => launch([join(root, "examples/web-app/app.mjs")], env);
  const claim = (amount: string) =>
    fetch(`${url}/claims`, {
      method: "POST",
      headers: { origin: url, connection: "close" },
      body: new URLSearchParams({ id: "c1", purpose: "Train", amount }),
    });

  const first = start();
  const [, token] = (await first.line("console: ")).split("#token=");
  expect(await (await claim("-1")).text()).toContain("does not fit its schema");
  for (const _ of [1, 2]) expect(await (await claim("250")).text()).toContain("c1: waiting");
  const [page, link] = (await first.line("mail to finance: ")).split("#");
  await first.stop("SIGKILL");

  const second = start();
  await second.line("console: ");
  expect([(await fetch(page)).status, (await fetch(`${url}/ops`)).url]).toEqual([200, `${url}/ops/`]);
  const api = apiAt(`${url}/ops`);
  for (const outcome of ["accepted", "duplicate"])
    expect((await api.post("/link/answer", { value: true }, { as: link })).body).toMatchObject({
      outcome,
      answer: { by: "finance (link)" },
    });
  expect((await api.get("/runs/c1/settled", { as: token })).body.result).toBe("paid");
  expect(await second.stop("SIGTERM")).toBe(0);
  const payments = [];
  for await (const line of second.lines) if (line.startsWith("bank:")) payments.push(line);
  expect(payments).toEqual(["bank: paid 250"]);
});
