import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

export function atPort(url: string, port: number): string {
  const moved = new URL(url);
  moved.port = String(port);
  return moved.href;
}

/** Stands between the product and PostgreSQL on loopback, until the test ends. */
export async function startProxy(target: number) {
  const sockets = new Set<Socket>();
  const proxy = {
    port: 0,
    /** Where new connections go. */
    target,
    /** Requests that were sent on, and replies that were thrown away. */
    requests: 0,
    cuts: 0,
    /** If this says so of a request, the server carries it out, and the connection is cut in place of the reply. */
    losesReply: (_request: string) => false,
  };
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: proxy.target, host: "127.0.0.1", noDelay: true });
    let doomed = false;
    for (const [socket, peer] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(socket);
      socket
        .on("error", () => {})
        .on("close", () => {
          sockets.delete(socket);
          peer.end();
        });
    }
    client.on("data", (request) => {
      proxy.requests++;
      doomed ||= proxy.losesReply(request.toString("latin1"));
      upstream.write(request);
    });
    upstream.on("data", (reply) => {
      if (!doomed) return void client.write(reply);
      // ReadyForQuery, outside any transaction: the commit is done.
      if (!reply.toString("latin1").endsWith("Z\0\0\0\x05I")) return;
      proxy.cuts++;
      client.destroy();
    });
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  proxy.port = (server.address() as AddressInfo).port;
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return proxy;
}
