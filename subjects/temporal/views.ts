import { setTimeout as sleep } from "node:timers/promises";
import type { WorkflowExecutionDescription, WorkflowHandle } from "@temporalio/client";
import { temporal } from "@temporalio/proto";
import { framework, type View } from "onceward/subject";

const { WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE: thrown } =
  temporal.api.enums.v1.WorkflowTaskFailedCause;
const pollMs = { first: 20, longest: 400 };

/** A workflow task that throws does not fail its run: Temporal records the error, and retries until the code is mended. */
async function blocked(handle: WorkflowHandle, { raw }: WorkflowExecutionDescription): Promise<View | undefined> {
  if ((raw.pendingWorkflowTask?.attempt ?? 0) < 2) return undefined;
  const { events } = await framework(() => handle.fetchHistory());
  const failed = events?.map((event) => event.workflowTaskFailedEventAttributes).find((task) => task?.cause === thrown);
  return failed ? { status: "blocked", error: failed.failure?.message ?? undefined } : undefined;
}

export async function whenBlocked(handle: WorkflowHandle, signal: AbortSignal): Promise<View> {
  for (;;) {
    await sleep(pollMs.longest, undefined, { signal });
    const view = await blocked(handle, await framework(() => handle.describe()));
    if (view) return view;
  }
}

/** An ask's id is its name and its run's id, since a reset makes a new run under the same workflow id. */
export async function settled(handle: WorkflowHandle): Promise<View> {
  for (let wait = pollMs.first; ; wait = Math.min(wait * 1.5, pollMs.longest)) {
    const description = await framework(() => handle.describe());
    const { status, memo, runId } = description;
    if (status.name === "COMPLETED") return { status: "done" };
    if (status.name !== "RUNNING") return { status: "failed", error: status.name };
    const view = await blocked(handle, description);
    if (view) return view;
    if (memo?.ask) return { status: "waiting", asks: [{ id: `${memo.ask} ${runId}`, name: String(memo.ask) }] };
    await sleep(wait);
  }
}
