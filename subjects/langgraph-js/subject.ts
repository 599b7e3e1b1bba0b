import { Command } from "@langchain/langgraph";
import { framework, serve, type View, workflowNames } from "onceward/subject";
import { buildGraph } from "./graphs.js";
import { openStorage } from "./savers.js";

serve({
  workflows: workflowNames,
  async open({ workflow, store, options }, world) {
    const storage = await openStorage(store, world);
    const graph = buildGraph(workflow, world, storage.saver);
    const durability = options.durability as "sync" | undefined;

    /** An ask's id is its checkpoint's, which a fork needs. */
    async function invoke(input: Parameters<typeof graph.invoke>[0], run: string, checkpoint?: string): Promise<View> {
      const thread = { thread_id: run };
      const configurable = checkpoint ? { ...thread, checkpoint_id: checkpoint } : thread;
      const result = await framework(() => graph.invoke(input, { configurable, durability }));
      const { __interrupt__: interrupts = [] } = result as { __interrupt__?: { value: string }[] };
      if (interrupts.length === 0) return { status: "done" };
      const { config } = await framework(() => graph.getState({ configurable: thread }));
      return {
        status: "waiting",
        asks: interrupts.map(({ value }) => ({ id: config.configurable?.checkpoint_id, name: value })),
      };
    }

    return {
      start: ({ run, input }) => invoke(input, run),
      answer: ({ run, value }) => invoke(new Command({ resume: value }), run),
      recover: ({ run }) => invoke(null, run),
      async fork({ run, ask, value }) {
        await invoke(null, run, ask);
        return invoke(new Command({ resume: value }), run);
      },
      dump: ({ run }) => storage.dump(run),
      damage: ({ run, how }) => storage.damage(run, how),
      close: storage.close,
    };
  },
});
