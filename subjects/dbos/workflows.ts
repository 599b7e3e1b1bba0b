import { DBOS } from "@dbos-inc/dbos-sdk";
import type { EffectName, Refund, ResearchStep, WorkflowName, World } from "onceward/subject";

/** The event in which a run publishes its latest ask. */
export const askEvent = "ask";

const answerTimeoutSeconds = 86_400;

export function registerWorkflow(name: WorkflowName, world: World) {
  const effect = (name: EffectName, state: Refund) =>
    DBOS.runStep(() => world.effect(name, state, `${DBOS.workflowID}:${DBOS.stepID}`), { name });
  const use = (name: ResearchStep) => DBOS.runStep(() => world.use(name), { name });
  /** Each ask has a topic of its own, so that no answer can reach another. */
  async function ask(name: string): Promise<boolean> {
    await DBOS.setEvent(askEvent, name);
    return (await DBOS.recv<boolean>(name, { timeoutSeconds: answerTimeoutSeconds })) === true;
  }
  const child = DBOS.registerWorkflow(() => use("review"), { name: "child" });

  async function research(state: Refund): Promise<void> {
    await use("draft");
    await ask("approve");
    await use("revise");
    await child();
    await Promise.allSettled([use("left"), use("right")]);
    await effect("email", state);
  }

  async function refund(input: Refund): Promise<void> {
    const state = { ...input, ...(await effect("reserve", input)) };
    if (name === "parallel") {
      await Promise.allSettled([effect("charge", state), effect("email", state)]);
      return;
    }
    if (name !== "straight") state.approved = await ask("approve");
    if (state.approved !== false) Object.assign(state, await effect("charge", state));
    if (name === "two-gates") await ask("confirm");
    await effect("email", state);
  }

  return DBOS.registerWorkflow(name === "research" ? research : refund, { name });
}
