// An engine in a process of its own, driven by test/support/processes.ts.
import { pathToFileURL } from "node:url";
import { open } from "onceward";

const [file, options] = process.argv.slice(2);
const replies = new Map();

/** Tells the test, and blocks until it replies, so that the test can kill this process at that very point. */
function world(name, data) {
  return new Promise((resolve, reject) => {
    replies.set(replies.size, { resolve, reject });
    process.send({ world: name, data, id: replies.size - 1 });
  });
}

const { default: define } = await import(pathToFileURL(file).href);
const { variant, ...rest } = JSON.parse(options);
const opening = open({
  ...define(world, variant),
  ...rest,
  onError: (error) => process.send({ reported: error.code }),
});

process.on("disconnect", () => process.exit(1));
process.on("message", async ({ id, method, args, reply, thrown }) => {
  if (!method) return thrown ? replies.get(id).reject(new Error(thrown)) : replies.get(id).resolve(reply);
  try {
    const engine = await opening;
    process.send({ id, result: method === "ready" ? true : await engine[method](...args) });
  } catch (error) {
    process.send({ id, error: { code: error.code, message: error.message } });
  }
});
process.send({ listening: true });
