import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { gate } from "./stores.js";

const script = fileURLToPath(new URL("worker-process.mjs", import.meta.url));

/** The outside world: it counts what workflows do, and can hold a call so that its process is killed inside it. */
export class World {
  calls: { name: string; data: unknown }[] = [];
  replies: Record<string, (data: unknown) => unknown> = {};
  private waiters: (() => void)[] = [];

  of(name: string) {
    return this.calls.filter((call) => call.name === name).map(({ data }) => data);
  }

  /** The next call of that name gets no reply until `release`. */
  hold(name: string) {
    const reached = gate();
    const released = gate<unknown>();
    const before = this.replies[name];
    this.replies[name] = () => {
      this.replies[name] = before;
      reached.open();
      return released.opened;
    };
    return { reached: reached.opened, release: released.open };
  }

  async seen(name: string, count = 1) {
    while (this.of(name).length < count) await new Promise<void>((resolve) => this.waiters.push(resolve));
  }

  async take(name: string, data: unknown) {
    this.calls.push({ name, data });
    for (const wake of this.waiters.splice(0)) wake();
    return this.replies[name]?.(data);
  }
}

/** `fixture` exports `(world, variant) => open's options`. `shell` is run first, for limits such as `ulimit`. */
export function startProcess(fixture: URL, world: World, options: Record<string, unknown>, shell?: string) {
  const args = [script, fileURLToPath(fixture), JSON.stringify(options)];
  const [command, ...rest] = shell
    ? ["bash", "-c", `${shell}; exec "$@"`, "-", process.execPath, ...args]
    : [process.execPath, ...args];
  const child = spawn(command, rest, { stdio: ["ignore", "inherit", "inherit", "ipc"], serialization: "advanced" });
  const exited = once(child, "exit");
  const listening = gate();
  const reported: string[] = [];
  const troubled = gate();
  const pending = [];
  const send = (message) => child.connected && child.send(message, () => {});

  child.on("message", ({ id, world: name, data, result, error, ...rest }) => {
    if (rest.listening) listening.open();
    else if ("reported" in rest) {
      reported.push(rest.reported);
      troubled.open();
    } else if (name) {
      world.take(name, data).then(
        (reply) => send({ id, reply }),
        (thrown) => send({ id, thrown: thrown.message }),
      );
    } else if (error) pending[id].reject(Object.assign(new Error(error.message), error));
    else pending[id].resolve(result);
  });

  async function kill() {
    child.kill("SIGKILL");
    await exited;
  }
  onTestFinished(kill);
  return {
    pid: child.pid as number,
    kill,
    exited,
    reported,
    troubled: troubled.opened,
    freeze: () => child.kill("SIGSTOP"),
    /** Resolves once the freeze has taken hold. */
    async stopped() {
      while (!execFileSync("ps", ["-o", "stat=", "-p", String(child.pid)], { encoding: "utf8" }).includes("T"))
        await setImmediate();
    },
    listening: listening.opened,
    thaw: () => child.kill("SIGCONT"),
    async call(method: string, ...args: unknown[]) {
      await listening.opened;
      return new Promise<Record<string, never>>((resolve, reject) =>
        send({ id: pending.push({ resolve, reject }) - 1, method, args }),
      );
    },
  };
}
