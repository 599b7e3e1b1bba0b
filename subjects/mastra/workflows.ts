import { createStep, createWorkflow } from "@mastra/core/workflows";
import type { EffectName, ResearchStep, WorkflowName, World } from "onceward/subject";
import { z } from "zod";

const State = z.object({
  order: z.string(),
  amount: z.number().optional(),
  approved: z.boolean().optional(),
  payment: z.number().optional(),
});

/** Values travel in the workflow's state, which Mastra validates when it is written. A step's output it does not. */
const schemas = { inputSchema: z.any(), outputSchema: z.object({}), stateSchema: State };

export function buildWorkflow(name: WorkflowName, world: World) {
  const effect = (id: EffectName) =>
    createStep({
      id,
      ...schemas,
      async execute({ state, updateState, workflowId, runId }) {
        await updateState(await world.effect(id, state, `${workflowId}:${runId}:${id}`));
        return {};
      },
    });
  const ask = (id: "approve" | "confirm") =>
    createStep({
      id,
      ...schemas,
      resumeSchema: z.object({ approved: z.boolean() }),
      async execute({ resumeData, suspend, updateState }) {
        if (!resumeData) return suspend({});
        if (id === "approve") await updateState(resumeData);
        return {};
      },
    });
  const using = (id: ResearchStep) => createStep({ id, ...schemas, execute: () => world.use(id).then(() => ({})) });

  const workflow = createWorkflow({ id: name, ...schemas });
  if (name === "research") {
    const child = createWorkflow({ id: "child", ...schemas });
    return workflow
      .then(using("draft"))
      .then(ask("approve"))
      .then(using("revise"))
      .then(child.then(using("review")).commit())
      .parallel([using("left"), using("right")])
      .then(effect("email"))
      .commit();
  }
  const reserved = workflow.then(effect("reserve"));
  if (name === "straight") return reserved.then(effect("charge")).then(effect("email")).commit();
  if (name === "parallel") return reserved.parallel([effect("charge"), effect("email")]).commit();
  const charged = reserved
    .then(ask("approve"))
    .branch([[async ({ state }) => state.approved === true, effect("charge")]]);
  return (name === "two-gates" ? charged.then(ask("confirm")) : charged).then(effect("email")).commit();
}
