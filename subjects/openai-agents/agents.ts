import { Agent, tool } from "@openai/agents";
import type { EffectName, Refund, ResearchStep, WorkflowName, World } from "onceward/subject";
import { z } from "zod";
import { scriptedModel } from "./model.js";

const parameters = z.object({
  order: z.string(),
  amount: z.number().nullable(),
  approved: z.boolean().nullable(),
  payment: z.number().nullable(),
});

/** Only `reserve` has an output schema: on a tool that has one and no error function, a rejection throws. */
const Reserved = z.object({ amount: z.number() });

/** The SDK asks only by holding a tool call, so each ask is the approval of the tool that follows it. */
export const asksByTool: Record<WorkflowName, Record<string, string>> = {
  straight: {},
  parallel: {},
  approval: { charge: "approve" },
  "two-gates": { charge: "approve", email: "confirm" },
  research: { revise: "approve" },
};

const withoutNulls = (args: object) =>
  Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null)) as Refund;

export function buildAgent(workflow: WorkflowName, world: World): Agent {
  // With no error function, a failure stops the run. The default would tell the model and go on.
  const common = (name: string) => ({
    name,
    description: name,
    parameters,
    needsApproval: name in asksByTool[workflow],
    errorFunction: null,
  });
  const effect = (name: EffectName) =>
    tool({
      ...common(name),
      outputSchema: name === "reserve" ? Reserved : undefined,
      execute: (args, _context, details) =>
        world.effect(name, withoutNulls(args), details?.toolCall?.callId) as Promise<z.infer<typeof Reserved>>,
    });
  const using = (name: ResearchStep) => tool({ ...common(name), execute: () => world.use(name).then(() => "Used.") });
  const agent = (name: string, turns: ReturnType<typeof using | typeof effect | Agent["asTool"]>[][]) =>
    new Agent({ name, tools: turns.flat(), model: scriptedModel(turns.map((turn) => turn.map(({ name }) => name))) });

  if (workflow === "research") {
    const child = agent("reviewer", [[using("review")]]).asTool({ toolName: "child", toolDescription: "child" });
    const turns = [[using("draft")], [using("revise")], [child], [using("left"), using("right")], [effect("email")]];
    return agent(workflow, turns);
  }
  const [reserve, charge, email] = [effect("reserve"), effect("charge"), effect("email")];
  return agent(workflow, workflow === "parallel" ? [[reserve], [charge, email]] : [[reserve], [charge], [email]]);
}
