import { type BaseCheckpointSaver, END, interrupt, START, StateGraph } from "@langchain/langgraph";
import type { EffectName, Refund, ResearchStep, WorkflowName } from "onceward/subject";
import { z } from "zod";

export const State = z.object({
  order: z.string(),
  amount: z.number().optional(),
  approved: z.boolean().optional(),
  payment: z.number().optional(),
});

/** The bodies of the nodes. `World` fits; a guarded subject passes wrapped ones. */
export interface Bodies {
  effect(name: EffectName, state: Refund): Promise<Partial<Refund>>;
  use(step: ResearchStep): Promise<void>;
}

/** Each interrupt has a node to itself, since a node starts over when it is resumed. */
export function buildGraph(workflow: WorkflowName, bodies: Bodies, checkpointer: BaseCheckpointSaver) {
  const graph = new StateGraph(State) as StateGraph<typeof State, Refund, Partial<Refund>, string>;
  const using = (step: ResearchStep) => () => bodies.use(step).then(() => ({}));
  const nodes = {
    reserve: (state: Refund) => bodies.effect("reserve", state),
    charge: (state: Refund) => bodies.effect("charge", state),
    email: (state: Refund) => bodies.effect("email", state),
    approve: () => ({ approved: interrupt<string, boolean>("approve") }),
    confirm: () => {
      interrupt("confirm");
      return {};
    },
    draft: using("draft"),
    revise: using("revise"),
    left: using("left"),
    right: using("right"),
  };
  const add = (...names: (keyof typeof nodes)[]) => {
    for (const name of names) graph.addNode(name, nodes[name]);
  };
  const chain = (...names: string[]) => {
    for (const [index, name] of names.slice(1).entries()) graph.addEdge(names[index] as string, name);
  };

  if (workflow === "research") {
    add("draft", "approve", "revise", "left", "right", "email");
    graph.addNode("child", new StateGraph(State).addNode("review", using("review")).addEdge(START, "review").compile());
    chain(START, "draft", "approve", "revise", "child", "left");
    chain("child", "right");
    graph.addEdge(["left", "right"], "email");
  } else {
    add("reserve", "charge", "email");
    chain(START, "reserve");
  }
  if (workflow === "straight") chain("reserve", "charge", "email");
  if (workflow === "parallel") {
    chain("reserve", "charge", END);
    chain("reserve", "email");
  }
  if (workflow === "approval" || workflow === "two-gates") {
    const afterCharge = workflow === "approval" ? "email" : "confirm";
    add("approve");
    if (afterCharge === "confirm") {
      add("confirm");
      chain("confirm", "email");
    }
    chain("reserve", "approve");
    graph.addConditionalEdges("approve", (state) => (state.approved ? "charge" : afterCharge));
    chain("charge", afterCharge);
  }
  chain("email", END);
  return graph.compile({ checkpointer });
}
