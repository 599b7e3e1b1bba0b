import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

export function atPort(url: string, port: number): string {
  const moved = new URL(url);
  moved.port = String(port);
  return moved.href;
}

/** A prepared statement is sent once, and named after that. This gives each request its text, then its values. */
function spellingOut(): (request: string) => string {
  const statements = new Map<string, string>();
  return (request) => {
    const [parse = "", name, text] = /^P.{4}([^\0]*)\0([^\0]*)\0\0\0/s.exec(request) ?? [];
    if (parse) statements.set(name, text);
    return request.slice(parse.length).replace(/^B.{4}\0([^\0]*)/s, (_, bound) => statements.get(bound) ?? "");
  };
}

/** Stands between the product and PostgreSQL on loopback, until the test ends. */
export async function startProxy(target: number) {
  const sockets = new Set<Socket>();
  const silent = new WeakSet<Socket>();
  const proxy = {
    port: 0,
    /** Where new connections go. */
    target,
    /** Requests that were sent on, and replies that were thrown away. */
    requests: 0,
    cuts: 0,
    /** Called before the server sees the request. */
    onRequest: (_request: string) => {},
    /** Asked once a request has committed. If it says so, the connection is cut in place of the reply. */
    losesReply: (_request: string, _reply: string) => false,
    /** The connections that are open now pass nothing on any more, not even their end. New ones work. */
    goSilent() {
      for (const socket of sockets) silent.add(socket);
    },
  };
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const upstream = connect({ port: proxy.target, host: "127.0.0.1", noDelay: true });
    const spellOut = spellingOut();
    let request = "";
    for (const [socket, peer] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(socket);
      socket
        .on("error", () => {})
        .on("end", () => silent.has(socket) || peer.end())
        .on("close", () => {
          sockets.delete(socket);
          if (!silent.has(socket)) peer.end();
        });
    }
    client.on("data", (bytes) => {
      request = spellOut(bytes.toString("latin1"));
      proxy.requests++;
      proxy.onRequest(request);
      if (!silent.has(client)) upstream.write(bytes);
    });
    upstream.on("data", (bytes) => {
      if (silent.has(client)) return;
      const reply = bytes.toString("latin1");
      // ReadyForQuery, outside any transaction.
      const committed = reply.endsWith("Z\0\0\0\x05I");
      if (!committed || !proxy.losesReply(request, reply)) return void client.write(bytes);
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
