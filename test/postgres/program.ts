import { fork } from "node:child_process";
import { on, once } from "node:events";
import { onTestFinished } from "vitest";

/** Runs a file of ./programs as a process of its own, until the test ends. */
export function startProgram(file: string, args: string[]) {
  const child = fork(new URL(`./programs/${file}`, import.meta.url), args, { execArgv: [] });
  const messages = on(child, "message");
  const exited = once(child, "exit");
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  const died = async () => {
    throw new Error(`${file} ended with ${await exited}`);
  };
  return {
    kill,
    freeze: () => child.kill("SIGSTOP"),
    thaw: () => child.kill("SIGCONT"),
    send: (message: string | object) => child.send(message),
    next: async () => (await Promise.race([messages.next(), died()])).value[0],
  };
}
