// A real client process that sends one answer at a time, on the word "go".
import { open } from "../../../dist/index.js";
import type { ToRacer } from "./messages.js";

let go = () => {};

process.on("message", async (message: ToRacer) => {
  if (message === "go") return go();
  const engine = await open({ store: message.store });
  await new Promise<void>((resolve) => {
    go = resolve;
    process.send?.("ready");
  });
  const { outcome } = await engine.answer(message.run, message.ask, message.value);
  await engine.close();
  process.send?.(outcome);
});
