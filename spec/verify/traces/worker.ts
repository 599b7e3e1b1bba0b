// A real worker process, running the workflow of spec/tla/Protocol.tla. Its provider is the parent process.
import { type Context, definite, type EffectAttempt, open, workflow } from "../../../dist/index.js";
import type { EffectName, FromWorker, Reply, ToWorker } from "./messages.js";

const [store = "", lease] = process.argv.slice(2);
const waiting: ((reply: Reply) => void)[] = [];
const send = (message: FromWorker, sent = () => {}) => process.send?.(message, sent);

process.on("message", ({ id, reply }: ToWorker) => waiting[id]?.(reply));
process.on("disconnect", () => process.exit());

function request(message: (id: number) => FromWorker): Promise<Reply> {
  return new Promise((resolve) => send(message(waiting.push(resolve) - 1)));
}

/** The process stops itself, so that it cannot be inside a commit. Once thawed, it finishes what it can and leaves. */
async function freeze(): Promise<void> {
  await new Promise<void>((sent) => send({ is: "freezing" }, sent));
  process.kill(process.pid, "SIGSTOP");
  void engine.close().then(() => process.exit());
}

async function lookUp({ key }: EffectAttempt) {
  return { happened: (await request((id) => ({ is: "lookup", id, key }))) === "happened", result: true };
}

const recoveries = { reserve: lookUp, charge: "hold", email: "retry" } as const;

function effect(ctx: Context, op: EffectName): Promise<boolean> {
  const call = async ({ key }: EffectAttempt) => {
    const reply = await request((id) => ({ is: "call", id, op, key }));
    if (reply === "declined") throw definite(new Error("declined"));
    if (reply === "lost") throw new Error("no reply");
    if (reply === "freeze") await freeze();
    return true;
  };
  return ctx.effect(op, call, { recovery: recoveries[op] }).catch(() => false);
}

const order = workflow("order", {}, async (ctx) => {
  if (!(await effect(ctx, "reserve")) || (await ctx.ask("approve")) === "no") return;
  await Promise.all([
    effect(ctx, "charge"),
    ctx.ask("confirm").then((answer) => answer === "yes" && effect(ctx, "email")),
  ]);
});

const engine = await open({ store, workflows: [order], lease: Number(lease) });
