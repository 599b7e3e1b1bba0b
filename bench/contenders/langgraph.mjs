export const load = async () => ({
  ...(await import("@langchain/langgraph")),
  ...(await import("@langchain/langgraph-checkpoint-sqlite")),
});

export function open(library, file, { work, act, variant }) {
  const { Annotation, Command, DeltaChannel, END, START, SqliteSaver, StateGraph, interrupt } = library;
  const checkpointer = SqliteSaver.fromConnString(file);
  checkpointer.setup();
  checkpointer.db.pragma("synchronous = FULL");
  checkpointer.db.pragma("fullfsync = ON");

  const transcript =
    variant === "delta"
      ? () => new DeltaChannel((all, writes) => all.concat(...writes))
      : Annotation({ reducer: (all, more) => all.concat(more), default: () => [] });
  const next = ({ steps, asks, answered = 0 }) => (steps > 0 ? "work" : answered < asks ? "ask" : END);
  const fields = Object.fromEntries(["id", "steps", "bytes", "asks", "answered"].map((name) => [name, Annotation()]));
  const graph = new StateGraph(Annotation.Root({ ...fields, transcript }))
    .addNode("work", ({ steps, bytes }) => {
      const result = work(bytes);
      return bytes > 0 ? { steps: steps - 1, transcript: [result] } : { steps: steps - 1 };
    })
    .addNode("ask", ({ id, answered = 0 }) => {
      interrupt("ask");
      act(id);
      return { answered: answered + 1 };
    })
    .addConditionalEdges(START, next)
    .addConditionalEdges("work", next)
    .addConditionalEdges("ask", next)
    .compile({ checkpointer });

  const invoke = (id, input) =>
    graph.invoke(input, { configurable: { thread_id: id }, durability: "sync", recursionLimit: 1e6 });
  return {
    run: ({ id, steps, bytes, asks }) => invoke(id, { id, steps, bytes, asks }),
    answer: (id) => invoke(id, new Command({ resume: true })),
    settle() {},
    close: () => checkpointer.db.close(),
  };
}
