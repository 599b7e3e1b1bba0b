// What callers see of a run. A view is always read from the log, which is checked on the way.
import { hasCode, messageOf, quote, type Reason } from "../../core/errors.js";
import { nameOf } from "../../core/ids.js";
import { intentOf } from "../../core/ledger.js";
import { pendingStart } from "../../core/lifecycle.js";
import type { DoubtCause, JsonSchema } from "../../core/records.js";
import { activeObstacle, finalStatus, heldDoubts, openAsks, openChildren, type Status } from "../../core/waiting.js";
import type { Head } from "../../store/store.js";
import { loadOrBlock } from "../blocking.js";
import { askName, lastTurnError } from "../driven-runs.js";
import type { Environment } from "../environment.js";
import { handlePrefix, latestId } from "../family.js";
import { mapInBatches } from "../host.js";
import { type Labels, labelsView } from "../labels.js";
import { blockOf } from "../log/rows.js";
import { type RunLog, readHead } from "../log/run-log.js";
import { publishedView } from "../published.js";
import { type AskView, askDetails } from "./ask-views.js";
import { type Standstill, Standstills } from "./standstill.js";

export type { AskView };

export interface DoubtView {
  readonly id: string;
  readonly name: string;
  /** What the effect was called with. Look it up at the provider. */
  readonly key: string;
  /** What the call declared that it is about. */
  readonly input?: unknown;
  readonly run: string;
  readonly cause: DoubtCause;
  readonly error?: ErrorView;
  /** What the result must fit, if it happened. */
  readonly schema?: JsonSchema;
}

/** An error as plain data. One that had no code has `workflow-error`. */
export interface ErrorView {
  readonly code: string;
  readonly name: string;
  readonly message: string;
  readonly stack?: string;
  readonly [field: string]: unknown;
}

export interface RunView<Result = unknown> {
  readonly id: string;
  readonly workflow: string;
  readonly status: Status;
  readonly result?: Result;
  readonly error?: ErrorView;
  /** It failed and nothing was undone. `retry` goes on from there, and `cancel` runs the undos. */
  readonly keepsEffects?: true;
  readonly reason?: Reason;
  /** Why a run that has work to do is not moving: its place in a queue, a missing worker, a slow step. */
  readonly standstill?: Standstill;
  readonly asks: AskView[];
  readonly doubts: DoubtView[];
  readonly pins: Record<string, string>;
  readonly labels?: Labels;
  /** The latest value of each name that the run has given to `ctx.publish`. */
  readonly published?: Readonly<Record<string, unknown>>;
  /** When a delayed run will begin. */
  readonly startsAt?: number;
  readonly parent?: string;
  readonly forkOf?: string;
  /** The run that this one went on as, by `ctx.continueAsNew`. */
  readonly next?: string;
  readonly createdAt: number;
  readonly updatedAt: number;
  /** In a list by last change or by deadline: pass it as `after` for the next page. */
  readonly cursor?: string;
}

export function errorView(thrown: unknown): ErrorView {
  if (!(thrown instanceof Error)) {
    const message = (thrown as { message?: unknown } | null)?.message;
    return {
      code: "workflow-error",
      name: "Error",
      message: typeof message === "string" ? message : messageOf(thrown),
      thrown,
    };
  }
  const { name, message, stack, cause } = thrown;
  const { code = "workflow-error", ...fields } = thrown as { code?: unknown };
  const causes = cause === undefined ? {} : { cause: cause instanceof Error ? errorView(cause) : cause };
  const errors = thrown instanceof AggregateError ? { errors: thrown.errors.map(errorView) } : {};
  return { ...fields, code: String(code), name, message, stack, ...causes, ...errors };
}

export async function viewOf(env: Environment, id: string, standstills?: Standstills): Promise<RunView> {
  try {
    return await viewOfLog(env, await loadOrBlock(env, id), standstills);
  } catch (error) {
    const head = hasCode(error, "invalid-state") && (await readHead(env.store, id));
    if (!head) throw error;
    return { ...outline(head, "blocked"), reason: plainReason(error as Reason) };
  }
}

export async function viewOfLog(env: Environment, log: RunLog, standstills = new Standstills(env)): Promise<RunView> {
  const view = ownView(env, log);
  const children = log.state.end ? [] : openChildren(log.state);
  const standstill = view.reason || finalStatus(log.state) ? undefined : await standstills.of(log);
  const own: RunView = Object.assign(view, standstill && { standstill });
  if (children.length === 0) return own;
  const below = (await mapInBatches(env.host, children, ({ id }) => childView(env, id, standstills))).filter(
    (view) => view?.parent === own.id,
  ) as RunView[];
  // A run that waits for a child is held up by whatever holds up the child.
  const held =
    own.status === "waiting"
      ? (below.find(({ status }) => status === "blocked") ?? below.find(({ status }) => status === "in-doubt"))
      : undefined;
  const slow = own.status === "waiting" ? below.find((child) => child.standstill) : undefined;
  return {
    ...(slow?.standstill && {
      standstill: {
        ...slow.standstill,
        message: `It waits for its child ${quote(slow.id)}. ${slow.standstill.message}`,
        facts: { run: slow.id, ...slow.standstill.facts },
      },
    }),
    ...own,
    ...(held && { status: held.status }),
    ...(held?.reason && { reason: { ...held.reason, facts: { run: held.id, ...held.reason.facts } } }),
    asks: [own, ...below].flatMap((view) => view.asks),
    doubts: [own, ...below].flatMap((view) => view.doubts),
  };
}

async function childView(env: Environment, id: string, standstills: Standstills): Promise<RunView | undefined> {
  try {
    const view = await viewOf(env, id, standstills);
    return view.next === undefined ? view : await childView(env, await latestId(env, id, view.next), standstills);
  } catch (error) {
    if (hasCode(error, "unknown-run", "run-pruned")) return undefined;
    throw error;
  }
}

/** The view of the run alone, without its descendants. */
export function ownView({ codec, store }: Environment, { head, state }: RunLog): RunView {
  const run = state.id;
  const prefix = handlePrefix(state);
  const ended = finalStatus(state);
  const reason = ended ? undefined : (activeObstacle(state) ?? blockOf(head));
  const atWork = head.owner !== null || !["waiting", "in-doubt", "done", "failed"].includes(head.status);
  const status = ended ?? (reason ? "blocked" : atWork ? "running" : (head.status as Status));
  const { value, next } = state.end ?? {};
  const startsAt = pendingStart(state, store.now());

  const asks = openAsks(state, store.now()).map((op): AskView => {
    const name = askName(state, op.id);
    return { id: prefix + op.handle, name, run, ...askDetails(codec, state, op) };
  });
  const doubts = heldDoubts(state).map((op): DoubtView => {
    const { key, schema, value: input } = intentOf(op);
    const { cause, error } = op.doubt as NonNullable<typeof op.doubt>;
    const extras = {
      ...(input !== undefined && { input: codec.show(input) }),
      ...(schema && { schema }),
      ...(error !== undefined && { error: errorView(codec.show(error)) }),
    };
    const name = nameOf(op.id) === "$undo" ? `undo ${nameOf(op.id.slice(0, op.id.lastIndexOf("/")))}` : nameOf(op.id);
    return { id: prefix + op.handle, name, key, run, cause, ...extras };
  });
  const pins = Object.fromEntries(Array.from(state.pins.values(), ({ name, version }) => [name, version]));
  // Spreads would make V8 build new hidden classes for each view.
  return Object.assign(
    outline(head, status, asks, doubts, pins),
    ended === "done" && (next === undefined ? { result: codec.show(value as string) } : { next }),
    state.end?.status === "failed" && { error: errorView(codec.show(value as string)) },
    status === "failed" && !state.end && { error: lastTurnError<ErrorView>(state) },
    state.end?.keepsEffects && { keepsEffects: true },
    reason && { reason: plainReason(reason) },
    labelsView(state),
    publishedView(codec, state),
    startsAt !== undefined && { startsAt },
  );
}

function outline(head: Head, status: Status, asks: AskView[] = [], doubts: DoubtView[] = [], pins = {}): RunView {
  const { id, workflow, parent, base, createdAt, updatedAt } = head;
  const view = { id, workflow, createdAt, updatedAt, status, asks, doubts, pins };
  return Object.assign(view, parent !== null && { parent }, base && { forkOf: base.id });
}

function plainReason({ code, message, facts }: Reason): Reason {
  return { code, message, facts };
}
