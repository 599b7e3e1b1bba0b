// What bounds any engine on Onceward's store: the same conditional writes, with nothing decided or replayed.
// Only a run that asks has real checksums, since only its log is read again.
import { createHash } from "node:crypto";

export async function load(store) {
  if (store === "postgres") await import("pg");
  return import("../../dist/store/index.js");
}

const running = { status: "running", owner: "bench", epoch: 0, due: null, recoveries: 0, blocked: null };
const released = (status, epoch) => ({ ...running, status, owner: null, epoch: epoch + 1 });
const checksum = (text) => createHash("sha256").update(text).digest("base64url").slice(0, 22);
const noChecksum = "0".repeat(22);

export async function open({ openStore }, location, { work, act, asClient }) {
  const store = await openStore(location);
  const acting = new Map();
  let watching;

  /** `run` is what is known of the head, and moves on with the write. */
  async function append(run, value, row, tags) {
    const { id, length, epoch } = run;
    const body = `{"v":2,"type":"result","at":${Date.now()},"op":"work"}\n${value}`;
    const sum = run.sum === noChecksum ? noChecksum : checksum(run.sum + body);
    const expect = length === 0 ? { workflow: "job", parent: null, base: null } : { length, epoch };
    const write = { id, expect, entries: [{ body, sum }], row, tags, notify: row.owner === null };
    if (!(await store.append(write))) throw new Error(`${id} moved.`);
    Object.assign(run, { length: length + 1, sum });
  }

  const park = (run) => append(run, "", released("waiting", run.epoch), ["ask", "unannounced", "deadline:never"]);

  async function resume({ id }) {
    const { head, entries } = await store.read(id, 0);
    entries.reduce((before, { body, sum }) => {
      if (checksum(before + body) !== sum) throw new Error(`${id} is damaged.`);
      JSON.parse(body.slice(0, body.indexOf("\n")));
      return sum;
    }, "");
    await append(head, "", { ...running, epoch: head.epoch });
    act(id);
    await park(head);
  }

  async function claim() {
    for (const head of (await store.claim("bench", ["job"], 128)).heads) acting.set(head.id, resume(head));
  }

  function watch() {
    watching ??= store.renew("bench", 3_600_000).then(() => store.watch(claim));
    return watching;
  }

  return {
    async run({ id, steps, bytes, asks }) {
      const run = { id, length: 0, epoch: 0, sum: asks > 0 ? "" : noChecksum };
      if (asks > 0) await watch();
      await append(run, "", running);
      for (let step = 0; step < steps; step++) await append(run, work(bytes), running);
      await (asks > 0 ? park(run) : append(run, "", released("done", 0)));
    },
    async answer(id) {
      if (!asClient) await watch();
      const { head } = await store.read(id, 0, 0);
      await append(head, true, { ...running, owner: null, epoch: head.epoch, due: store.now() }, []);
    },
    settle: (id) => acting.get(id),
    close: () => store.close(),
  };
}
