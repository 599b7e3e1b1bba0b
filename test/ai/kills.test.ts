import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { startProcess, World } from "../support/processes.js";
import { engineOn, onEveryStore } from "../support/stores.js";
import { hasNode22, onSdk7 } from "./sdk-7/node.js";

/** Speaks OpenAI's streaming protocol. If faulty, it is overloaded at first, and its first closing reply never ends. */
async function provider({ faulty = true } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const count = requests.push({ ...(await json(request)), sdk: request.headers["x-sdk"] });
    if (faulty && count === 1) return response.writeHead(503).end('{"error":{"message":"Overloaded"}}');
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (delta, finish_reason = null) =>
      response.write(`data: ${JSON.stringify({ model: "small-0613", choices: [{ delta, finish_reason }] })}\n\n`);
    if (requests.at(-1).messages.at(-1).role === "user") {
      // A model that was asked again would name another amount.
      const call = { name: "pay", arguments: JSON.stringify({ cents: count * 100 }) };
      send({ tool_calls: [{ index: 0, id: "call-1", type: "function", function: call }] }, "tool_calls");
    } else if (faulty && count === 3) return send({ content: "Half a" });
    else send({ content: "Paid." }, "stop");
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}` };
}

const payer = new URL("payer.mjs", import.meta.url);

onEveryStore((fresh, kind) => {
  const title = "an agent over HTTP is killed inside its payment and inside a reply, and pays what was approved";
  test(title, () => killTwice());
  // The installed SQLite driver is built for one version of Node.
  if (kind === "postgres") {
    test.runIf(hasNode22())(`${title}, on AI SDK 7`, async () => {
      const requests = await killTwice(onSdk7);
      expect(requests[0].sdk).toContain("/ai-7/");
    });
  }

  test("of approvals and denials that race from two workers, one counts", async () => {
    const store = await fresh();
    const { url } = await provider({ faulty: false });
    const world = new World();
    const workers = [0, 1].map(() => startProcess(payer, world, { store, variant: url }));
    const client = await engineOn(store);
    await Promise.all(workers.map((worker) => worker.call("ready")));
    const approved = [];
    for (const [id, values] of Object.entries({ a: [true, false, true, false], b: [false, true, false, true] })) {
      const [ask] = (await client.settled(await client.start("payer", "Pay the bill", { id }))).asks;
      const sent = values.map((value, index) => workers[index % 2].call("answer", id, ask.id, value));
      const outcomes = (await Promise.all(sent)).map(({ outcome }) => outcome);
      expect(outcomes.toSorted()).toEqual(["accepted", "conflict", "conflict", "duplicate"]);
      if (values[outcomes.indexOf("accepted")]) approved.push(ask.question.input.cents);
      expect((await client.settled(id)).status).toBe("done");
    }
    expect(world.of("pay").map(({ cents }) => cents)).toEqual(approved);
  });

  async function killTwice(shell?: string) {
    const store = await fresh();
    const { requests, url } = await provider();
    const world = new World();
    world.replies.pay = () => "receipt-1";
    const options = { store, variant: url, lease: kind === "postgres" ? "2s" : "15s" };
    const worker = () => startProcess(payer, world, options, shell);
    const client = await engineOn(store);
    await client.start("payer", "Pay the bill", { id: "run" });

    const first = worker();
    const { asks } = await client.settled("run");
    expect(asks[0].question).toEqual({ tool: "pay", input: { cents: 200 } });
    const payment = world.hold("pay");
    await client.answer("run", asks[0].id, true);
    await payment.reached;
    await first.kill();

    const second = worker();
    const shown = new Map();
    for await (const { cursor, value, retracts = [] } of client.stream("run")) {
      for (const stale of retracts) shown.delete(stale);
      if (value?.type === "text-delta") shown.set(cursor, value.text);
      if (value?.text === "Half a") await second.kill().then(worker);
    }

    expect([...shown.values()]).toEqual(["Paid."]);
    expect((await client.settled("run")).result).toMatchObject({ text: "Paid.", turns: 2 });
    const [{ key }] = world.of("pay");
    expect(world.of("pay")).toEqual(Array(2).fill({ cents: 200, key }));
    expect(requests).toHaveLength(4);
    expect(requests[3].messages.at(-1)).toEqual({ role: "tool", tool_call_id: "call-1", content: "receipt-1" });
    expect(JSON.stringify(await client.history("run"))).toContain('"servedBy":"small-0613"');
    return requests;
  }
});
