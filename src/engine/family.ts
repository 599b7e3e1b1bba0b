// What runs owe each other: parents, children and successors. No write spans two runs, so every part of this is
// harmless to repeat, and an ended run stays claimable until a worker has done all of it.
import type { ClientCommand, CommandOf } from "../core/commands.js";
import { hasCode, OncewardError, quote } from "../core/errors.js";
import { heldPin } from "../core/isolation.js";
import type { RecordOf } from "../core/records.js";
import type { RunState } from "../core/state.js";
import { finalStatus, openChildren } from "../core/waiting.js";
import type { Head } from "../store/store.js";
import { loadOrBlock } from "./blocking.js";
import type { Environment } from "./environment.js";
import { checksum } from "./hash.js";
import { mapInBatches } from "./host.js";
import { inheritedLabels } from "./labels.js";
import { RunLog, readHead } from "./log/run-log.js";
import { create, submit, withRetry } from "./log/submit.js";
import { inheritedSignals } from "./operations/backlog.js";
import { derivedNonce } from "./operations/keys.js";
import type { Codec } from "./values/codec.js";
import type { NewRun } from "./worker/starter.js";

const longestPlainId = 400;

function shortened(id: string): string {
  // The cut must not split a surrogate pair.
  return id.length <= longestPlainId ? id : `${id.slice(0, 200).replace(/[\ud800-\udbff]$/, "")}…${checksum(id)}`;
}

export function childId(parent: string, op: string): string {
  return shortened(`${parent}/${op}`);
}

/** What comes before `~2` in the ids of a run's successors: if it is a first run, and if it is a successor itself. */
export function stemsOf(id: string): string[] {
  return [shortened(id), ...(/^(.*)~\d+$/s.exec(id)?.slice(1) ?? [])];
}

/** `chat` goes on as `chat~2`, then `chat~3`. An id that another run has is passed over. */
export async function successorId(env: Environment, state: RunState): Promise<string> {
  const generation = state.fork ? 1 : Number(state.start?.meta?.generation ?? 1);
  const first = generation === 1 ? shortened(state.id) : state.id.slice(0, state.id.lastIndexOf("~"));
  for (let next = generation + 1; ; next++) {
    const id = `${first}~${next}`;
    if (!(await withRetry(env, () => readHead(env.store, id)))) return id;
  }
}

export function childStart(env: Environment, parent: RunState, record: RecordOf<"child">): NewRun {
  const { id, workflow, value, digest, op, pins, checked } = record;
  const { generation: _own, ...meta } = parent.start?.meta ?? {};
  const start: CommandOf<"start"> = {
    type: "start",
    ...{
      id,
      workflow,
      value,
      digest,
      nonce: record.nonce ?? derivedNonce(parent, id, digest),
      inherited: pins,
      checked,
    },
    parent: { id: parent.id, op, path: `${handlePrefix(parent)}${op}/`, depth: (parent.parent?.depth ?? 0) + 1 },
    meta: withPluginMeta(env, { id, workflow }, meta),
  };
  return { origin: { workflow, parent: parent.id, base: null }, commands: [start, ...inheritedRollback(parent)] };
}

/** What a parent did in lost history includes what its children and successors did. */
function inheritedRollback({ rollback }: RunState): ClientCommand[] {
  return rollback ? [{ type: "rollback", stage: "reviewed", since: rollback.since, by: rollback.by }] : [];
}

export function withPluginMeta(env: Environment, run: { id: string; workflow: string }, inherited = {}) {
  const added = env.plugins.map((plugin) => plugin.meta?.({ ...run, meta: inherited }));
  const meta: Record<string, string> = Object.assign({}, inherited, ...added);
  return Object.keys(meta).length > 0 ? meta : undefined;
}

/** Ask and doubt ids start with the path from the root run, so they are the same in every ancestor's view. */
export function handlePrefix(state: RunState): string {
  return state.start?.parent?.path ?? "";
}

async function successorStart(env: Environment, state: RunState): Promise<NewRun> {
  const { workflow, meta } = state.start as RecordOf<"start">;
  const { next, value } = state.end as { next: string; value: string };
  const digest = env.codec.digest(env.codec.show(value));
  const generation = next.slice(next.lastIndexOf("~") + 1);
  // Its asks and doubts get ids of their own, or a resent answer would settle those of the next run too.
  const parent = state.parent && {
    ...state.parent,
    path: `${state.parent.path.replace(/~\d+\/$/, "")}~${generation}/`,
  };
  const start: CommandOf<"start"> = {
    type: "start",
    ...{ id: next, workflow, value, digest, nonce: derivedNonce(state, next, digest) },
    parent,
    checked: true,
    inherited: [...state.pins.values()].filter(({ name }) => heldPin(state, name, state.isolation)),
    meta: { ...meta, generation },
  };
  return {
    origin: { workflow, parent: state.parent?.id ?? null, base: null },
    commands: [
      start,
      ...inheritedRollback(state),
      ...inheritedLabels(state),
      ...(await inheritedSignals(env, state, next)),
    ],
  };
}

/** The run that this one went on as, which is started now if a crash came first. */
export async function loadSuccessor(env: Environment, { state }: RunLog): Promise<RunLog | undefined> {
  const next = state.end?.next;
  if (next === undefined) return undefined;
  if (!(await readHead(env.store, next))) await create(env, new RunLog(next), await successorStart(env, state));
  return loadOrBlock(env, next);
}

/** How far a run's successors have been followed, so that an endless run is not read from its first generation. */
export interface Chain {
  latest: Pick<Head, "id" | "createdAt">;
  /** Of the generations before the latest. */
  readonly signalKeys: Set<string>;
}

export async function loadChain(env: Environment, first: string): Promise<{ log: RunLog; chain: Chain }> {
  let chain = env.chains.get(first);
  const known = chain?.latest;
  // After a rollback of the store, that generation may be gone, or be another run.
  const isThere = known && (await withRetry(env, () => readHead(env.store, known.id)))?.createdAt === known.createdAt;
  let log = await loadOrBlock(env, isThere ? known.id : first);
  if (!chain || !isThere) chain = { latest: log.head, signalKeys: new Set() };
  for (let next = await loadSuccessor(env, log); next; next = await loadSuccessor(env, log)) {
    for (const key of log.state.signalKeys) chain.signalKeys.add(key);
    chain.latest = next.head;
    env.chains.set(first, chain);
    log = next;
  }
  return { log, chain };
}

export async function loadLatest(env: Environment, id: string): Promise<RunLog> {
  return (await loadChain(env, id)).log;
}

/** The id of the run's latest successor, or `otherwise` if damage hides it. */
export async function latestId(env: Environment, id: string, otherwise: string): Promise<string> {
  try {
    return (await loadLatest(env, id)).id;
  } catch (error) {
    if (hasCode(error, "invalid-state")) return otherwise;
    throw error;
  }
}

/** Among a child and its successors, the one that an ask or a doubt with this id belongs to. */
export async function loadHolder(env: Environment, child: string, handle: string): Promise<RunLog> {
  const latest = await loadLatest(env, child);
  if (latest.id === child || handle.startsWith(handlePrefix(latest.state))) return latest;
  let holder = await loadOrBlock(env, child);
  for (let next = await loadSuccessor(env, holder); next; next = await loadSuccessor(env, next)) {
    if (handle.startsWith(handlePrefix(next.state))) holder = next;
  }
  return holder;
}

/** The head of the run, or of its latest successor. */
export function latestOf(env: Environment, id: string): Promise<Head | undefined> {
  return withRetry(env, async () => {
    const head = await readHead(env.store, id);
    return head?.status === "done" ? (await loadLatest(env, id)).head : head;
  });
}

/** What a child that has ended for good returns. */
export function outcomeForParent(codec: Codec, state: RunState): CommandOf<"return"> | undefined {
  const { parent, end, id } = state;
  if (!parent || !end || end.next !== undefined || !finalStatus(state)) return undefined;
  const cancelled = () => new OncewardError("cancelled", `The child run ${quote(id)} was cancelled.`, { run: id });
  const value = end.value ?? codec.encode(cancelled());
  return { type: "return", op: parent.op, ok: end.status === "done", value, pins: [...state.pins.values()] };
}

/** Starts the successor, or returns to the parent. */
export async function passOn(env: Environment, log: RunLog): Promise<void> {
  const outcome = outcomeForParent(env.codec, log.state);
  await unlessDamaged(async () => {
    await loadSuccessor(env, log);
    if (outcome) await submit(env, await loadOrBlock(env, log.state.parent?.id as string), outcome);
  });
}

export async function cancelChildren(env: Environment, { state }: RunLog): Promise<void> {
  await mapInBatches(env.host, openChildren(state), ({ op }) => cancelChild(env, state, op));
}

/** While the parent goes on, only a branch is being cancelled, and that undoes nothing. */
export function cancelChild(env: Environment, parent: RunState, op: string): Promise<void> {
  const keepsEffects = parent.end ? parent.end.keepsEffects : true;
  const cancel = { type: "cancel", by: `parent ${parent.id}`, keepsEffects } as const;
  const record = parent.ops.get(op)?.opening as RecordOf<"child">;
  const { id } = record;
  return unlessDamaged(async () => {
    // A child that is not there yet is stored as cancelled, so that a late start finds it so.
    const { origin, commands } = childStart(env, parent, record);
    const head = await readHead(env.store, id);
    if (!head && (await create(env, new RunLog(id), { origin, commands: [...commands, cancel] })) === "created") return;
    if (head && head.parent !== parent.id) return;
    await cancelTree(env, await loadLatest(env, id), cancel);
  });
}

/** Resolves to the run that was cancelled, or had ended: the latest successor of the given one. */
export async function cancelTree(env: Environment, first: RunLog, cancel: CommandOf<"cancel">): Promise<RunLog> {
  for (let log = first; ; ) {
    await submit(env, log, cancel);
    const next = await loadSuccessor(env, log);
    if (next) log = next;
    else return cancelChildren(env, log).then(() => log);
  }
}

/** A damaged relative is blocked by itself, and must not hold up this run. */
async function unlessDamaged(work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!hasCode(error, "invalid-state", "run-pruned", "unknown-run")) throw error;
  }
}
