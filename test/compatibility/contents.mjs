import { stringify } from "devalue";

/** Every run's view and history, as a client reads them. */
export async function contents(engine) {
  const runs = {};
  for (const view of await engine.list()) runs[view.id] = { view, history: await engine.history(view.id) };
  return stringify(runs, { Error: (value) => value instanceof Error && [value.name, value.message] });
}
