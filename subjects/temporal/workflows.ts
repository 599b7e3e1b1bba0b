/** Workflow code, which Temporal bundles and runs in its sandbox. */
import { condition, defineUpdate, executeChild, proxyActivities, setHandler, upsertMemo } from "@temporalio/workflow";
import type { Refund, WorkflowName, World } from "onceward/subject";

export interface Plan {
  name: WorkflowName;
  /** How long a silent worker keeps a task, in milliseconds. */
  timeout: number;
}

const answerUpdate = defineUpdate<void, [ask: string, value: boolean]>("answer");

const activities = ({ timeout }: Plan) =>
  proxyActivities<Pick<World, "effect" | "use">>({
    startToCloseTimeout: "10 minutes",
    heartbeatTimeout: timeout,
    retry: { initialInterval: 100 },
  });

/** The open ask is kept in the memo, which can be read without a worker. */
function acceptAnswers(): (name: string) => Promise<boolean> {
  let open: string | undefined;
  let answer = false;
  const take = (_ask: string, value: boolean) => {
    open = undefined;
    answer = value;
  };
  setHandler(answerUpdate, take, {
    validator(ask, _value) {
      if (ask !== open) throw new Error(`"${ask}" is not open.`);
    },
  });
  return async (name) => {
    open = name;
    upsertMemo({ ask: name });
    await condition(() => open === undefined);
    upsertMemo({ ask: null });
    return answer;
  };
}

export async function refund(plan: Plan, input: Refund): Promise<void> {
  const { effect } = activities(plan);
  const ask = acceptAnswers();
  const state = { ...input, ...(await effect("reserve", input)) };
  if (plan.name === "parallel") {
    await Promise.all([effect("charge", state), effect("email", state)]);
    return;
  }
  if (plan.name !== "straight") state.approved = await ask("approve");
  if (state.approved !== false) Object.assign(state, await effect("charge", state));
  if (plan.name === "two-gates") await ask("confirm");
  await effect("email", state);
}

export async function research(plan: Plan, input: Refund): Promise<void> {
  const { effect, use } = activities(plan);
  const ask = acceptAnswers();
  await use("draft");
  await ask("approve");
  await use("revise");
  await executeChild(review, { args: [plan] });
  await Promise.all([use("left"), use("right")]);
  await effect("email", input);
}

export async function review(plan: Plan): Promise<void> {
  await activities(plan).use("review");
}
