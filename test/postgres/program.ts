import { fork } from "node:child_process";
import { on } from "node:events";
import { onTestFinished } from "vitest";

/** Runs a file of ./programs as a process of its own, until the test ends. */
export function startProgram(file: string, args: string[]) {
  const child = fork(new URL(`./programs/${file}`, import.meta.url), args, { execArgv: [] });
  child.setMaxListeners(0);
  const messages = on(child, "message");
  const exited = new Promise((resolve) => child.once("exit", (code, signal) => resolve(code ?? signal)));
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  const died = async () => {
    throw new Error(`${file} ended with ${await exited}`);
  };
  return {
    child,
    exited,
    kill,
    freeze: () => child.kill("SIGSTOP"),
    thaw: () => child.kill("SIGCONT"),
    // A message to a process that was just killed is lost, and that is no error.
    send: (message: string | object) => child.send(message, () => {}),
    next: async () => (await Promise.race([messages.next(), died()])).value[0],
  };
}
