// Signals that wait when a run goes on as new. A few are copied into the successor. A long backlog stays in the logs
// that took it, since copying it into each generation would cost its length squared. A note says where it goes on.
import type { CommandOf } from "../../core/commands.js";
import { hasCode, messageOf, quote } from "../../core/errors.js";
import type { Value } from "../../core/records.js";
import { noteKey, type RunState } from "../../core/state.js";
import type { Environment } from "../environment.js";
import { backlogTopic } from "../log/entries.js";
import type { Journal } from "../log/journal.js";
import { withRetry } from "../log/submit.js";
import { readRoster } from "../ownership/roster.js";
import type { Owner } from "./operation.js";

/** The next `count` signals that earlier generations left unread, from those of the run `from` on. */
interface Backlog {
  readonly from: string;
  readonly skip: number;
  readonly count: number;
  /** The run whose own unread signals come next. In a fork it is another run, so the backlog cannot grow. */
  readonly before: string;
}

type Wait = Omit<CommandOf<"wait">, "fence">;

const mostCopied = 64;

/** Signals from the backlog are recorded under a name of their own, which puts them ahead of newer ones. */
const takenPrefix = "$backlog:";

function backlogOf(state: RunState, name: string): Backlog | undefined {
  const backlog: Backlog | null = JSON.parse(state.notes.get(noteKey(backlogTopic, name))?.value ?? "null");
  return backlog?.count ? backlog : undefined;
}

const noteOf = (name: string, backlog: Backlog) =>
  ({ type: "note", topic: backlogTopic, key: name, value: JSON.stringify(backlog) }) as const;

/** A worker of format 2 would take a run with a backlog's note for damaged. It gives no `since`. */
async function allWorkersKnowBacklogs(env: Environment): Promise<boolean> {
  const roster = await withRetry(env, () => readRoster(env.store));
  return roster.every(({ since, until }) => since !== undefined || until <= env.store.now());
}

/** What gives the successor `next` the signals that this run has not read. */
export async function inheritedSignals(
  env: Environment,
  state: RunState,
  next: string,
): Promise<CommandOf<"note" | "signal">[]> {
  const isLong = (name: string) => (state.inbox.get(name)?.length ?? 0) > mostCopied && !name.startsWith(takenPrefix);
  const mayBegin = [...state.inbox.keys()].some(isLong) && (await allWorkersKnowBacklogs(env));
  const noted = [...state.notes.values()].filter(({ topic }) => topic === backlogTopic).map(({ key }) => key as string);
  return [...new Set([...noted, ...state.inbox.keys()])].flatMap((name) => {
    const unread = state.inbox.get(name) ?? [];
    const begun = mayBegin && isLong(name) && { from: state.id, skip: 0, count: 0, before: state.id };
    const backlog = backlogOf(state, name) ?? begun;
    if (backlog && backlog.before === state.id)
      return [noteOf(name, { ...backlog, count: backlog.count + unread.length, before: next })];
    const copies = unread.map((value) => ({ type: "signal", name, value }) as const);
    return backlog ? [noteOf(name, backlog), ...copies] : copies;
  });
}

/** The latest wait of each owner that may take from a backlog. They go one at a time, so that they keep their order. */
const latestWaits = new WeakMap<Journal, Promise<unknown>>();

export function recordWait(owner: Owner, wait: Wait): Promise<unknown> {
  const { journal } = owner;
  const { notes, inbox } = journal.state;
  if (!notes.has(noteKey(backlogTopic, wait.name)) && !inbox.has(takenPrefix + wait.name)) return owner.submit(wait);
  const take = () => waitBehindBacklog(owner, wait);
  const recorded = latestWaits.get(journal)?.then(take, take) ?? take();
  latestWaits.set(journal, recorded);
  return recorded;
}

async function waitBehindBacklog(owner: Owner, wait: Wait): Promise<unknown> {
  const { env, journal } = owner;
  const name = takenPrefix + wait.name;
  // A rewind gives signals back.
  if (journal.state.inbox.get(name)?.length) return owner.submit({ ...wait, name });
  const backlog = backlogOf(journal.state, wait.name);
  if (!backlog) return owner.submit(wait);
  try {
    const { value, rest } = await readFirst(env, wait.name, backlog);
    const requests = [noteOf(wait.name, rest), { type: "signal", name, value }, { ...wait, name }] as const;
    return owner.handleRefusal(await journal.together(() => ({ requests })));
  } catch (error) {
    if (!hasCode(error, "invalid-state", "unknown-run", "run-pruned")) throw error;
    const message = `The next signal ${quote(wait.name)} is in the log of an earlier generation. ${messageOf(error)}`;
    return owner.block({ code: "invalid-state", message, facts: { op: wait.op, generation: error.facts.run } });
  }
}

async function readFirst(env: Environment, name: string, backlog: Backlog): Promise<{ value: Value; rest: Backlog }> {
  for (let { from, skip } = backlog; ; skip = 0) {
    const { state } = await withRetry(env, () => env.logs.load(from));
    const value = state.inbox.get(name)?.[skip];
    if (value !== undefined) return { value, rest: { ...backlog, from, skip: skip + 1, count: backlog.count - 1 } };
    from = state.end?.next as string;
  }
}
