// A mock payment service. Like a real one, it pays once for each Idempotency-Key and repeats its first reply.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

const orders = new Map([["A-1001", { id: "A-1001", item: "Kettle", cents: 4900 }]]);

export async function startPayments() {
  const refunds = new Map<string, { id: string; order: string; cents: number }>();
  const state = { requests: 0, repliesToLose: 0 };

  function refund(key: unknown, { order, cents }: { order: string; cents: number }): [number, unknown] {
    if (typeof key !== "string") return [400, { error: "An Idempotency-Key is required." }];
    const earlier = refunds.get(key);
    if (earlier && (earlier.order !== order || earlier.cents !== cents)) {
      return [409, { error: "That key was used for another refund." }];
    }
    if (earlier) return [200, earlier];
    if (!(cents <= (orders.get(order)?.cents ?? 0))) return [422, { error: "That is more than was paid." }];
    refunds.set(key, { id: `re_${refunds.size + 1}`, order, cents });
    return [201, refunds.get(key)];
  }

  const server = createServer(async (request, response) => {
    const reply = (status: number, body: unknown) => response.writeHead(status).end(JSON.stringify(body));
    if (request.method === "GET") {
      const order = orders.get(request.url?.replace("/orders/", "") ?? "");
      return order ? reply(200, order) : reply(404, { error: "There is no such order." });
    }
    state.requests++;
    const body = await json(request).catch(() => undefined);
    const [status, result] = refund(request.headers["idempotency-key"], Object(body));
    if (state.repliesToLose === 0) return reply(status, result);
    state.repliesToLose--;
    response.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    refunds,
    state,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
