import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { type Duration, milliseconds } from "../../../engine/arguments.js";
import { open } from "../../../engine/open.js";
import { seamOf } from "../../../engine/seam.js";
import type { Store } from "../../../store/store.js";
import { Threads } from "../threads/threads.js";
import { GuardService } from "./service.js";
import { encode, type Request } from "./wire.js";

/** Serves one client by JSON lines until its input ends. A reply has its request's `id`. */
export async function serveLines(store: Store, lease: Duration, input: Readable, output: Writable): Promise<void> {
  const engine = await open({ store, lease });
  const service = new GuardService(new Threads(seamOf(engine), milliseconds("lease", lease)));
  // The client may die with a reply on its way.
  output.on("error", () => {});
  try {
    const lines = createInterface({ input, crlfDelay: Infinity }).on("line", (line) => {
      const request = parse(line);
      if (request)
        void service.handle(request).then((reply) => output.write(`${encode({ id: request.id, ...reply })}\n`));
      else
        output.write(`${encode({ error: { code: "invalid-argument", message: "A request is one line of JSON." } })}\n`);
    });
    await once(lines, "close");
  } finally {
    await service.close();
    await engine.close();
  }
}

function parse(line: string): (Request & { id: unknown }) | undefined {
  try {
    return JSON.parse(line) ?? undefined;
  } catch {
    return undefined;
  }
}
