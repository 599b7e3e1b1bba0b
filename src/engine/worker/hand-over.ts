// In a deploy, old and new workers share a store. One whose code does not fit a run puts the run in another's name,
// and blocks it only when none is left to try. The run's tags say who has been tried.
import type { Head } from "../../store/store.js";
import type { Environment } from "../environment.js";
import type { ParkedRow } from "../log/journal.js";
import { claimedRow, triedPrefix } from "../log/rows.js";
import { readHead } from "../log/run-log.js";
import { withRetry } from "../log/submit.js";
import type { Owned } from "../ownership/giving-back.js";
import { type RosterEntry, readRoster, workersWith } from "../ownership/roster.js";

/** So that a run which fits no code shows as blocked soon. Each retry of the block tries others. */
const mostTried = 8;

// A worker that dies before it has adopted a run did not die of it. So the run travels with one recovery less.
const whileHandedOver = ({ recoveries }: Head) => (recoveries > 1 ? recoveries - 1 : recoveries);
const onceAdopted = ({ recoveries }: Head) => (recoveries > 0 ? recoveries + 1 : 0);

type HandOver = Required<Pick<ParkedRow, "owner" | "recoveries" | "tags">>;

function readRosterAndTags(env: Environment, id: string): Promise<[RosterEntry[], string[][]]> {
  return withRetry(env, () => Promise.all([readRoster(env.store), env.store.tags([id])]));
}

/** Who is to have the run next. Undefined if no one is left. */
export async function nextOwner(env: Environment, head: Head): Promise<HandOver | undefined> {
  const [roster, [tags = []]] = await readRosterAndTags(env, head.id);
  return choose(env, head, roster, tags);
}

function choose({ store, host }: Environment, head: Head, roster: RosterEntry[], tags: string[]): HandOver | undefined {
  const tried = new Set([...tags.filter((tag) => tag.startsWith(triedPrefix)), triedPrefix + head.owner]);
  const wasTried = ({ worker }: RosterEntry) => tried.has(triedPrefix + worker);
  const misfits = roster.filter(wasTried);
  // Workers of one release start at about one time. Chance keeps a single worker from getting every run.
  const promise = ({ since = 0 }: RosterEntry) =>
    Math.min(...misfits.map((misfit) => Math.abs((misfit.since ?? 0) - since) + 1)) * (1 + host.random());
  const [next] = workersWith(roster, head.workflow, store.now())
    .filter((entry) => !wasTried(entry) && !entry.onDemand)
    .map((entry) => ({ owner: entry.worker, promise: promise(entry) }))
    .sort((a, b) => b.promise - a.promise);
  if (!next || tried.size >= mostTried) return undefined;
  return { owner: next.owner, recoveries: whileHandedOver(head), tags: [...tried, triedPrefix + next.owner] };
}

/** For a run that this worker is known not to fit, and need not replay again. False if it is still this worker's. */
export async function handOn(env: Environment, head: Head): Promise<boolean> {
  const { id, length, epoch } = head;
  const [roster, [held = []]] = await readRosterAndTags(env, id);
  const next = choose(env, head, roster, held);
  if (!next) return false;
  const { owner, recoveries, tags: tried } = next;
  const row = claimedRow({ ...head, recoveries }, owner);
  const write = {
    id,
    expect: { length, epoch },
    entries: [],
    row,
    tags: [...new Set([...held, ...tried])],
    notify: true,
  };
  return withRetry(env, () => env.store.append(write));
}

/** The heads of runs that are in a worker's name and that it does not hold: they were handed over, or a reply was lost. */
export async function headsToAdopt({ store }: Environment, worker: string, runs: readonly Owned[]): Promise<Head[]> {
  const heads = await Promise.all(runs.map(({ id }) => readHead(store, id)));
  return heads.flatMap((head, index) =>
    head?.owner === worker && head.epoch === runs[index]?.epoch ? { ...head, recoveries: onceAdopted(head) } : [],
  );
}

/** They get a new epoch, since a call may have been made at the one that they have. */
export async function adopt(env: Environment, heads: readonly Head[]): Promise<Head[]> {
  const { store } = env;
  const claims = heads.map((head) => {
    const { id, length, epoch, owner } = head;
    const row = claimedRow(head, owner as string);
    const write = { id, expect: { length, epoch }, entries: [], row, notify: false };
    return withRetry(env, async (again) => {
      if (await store.append(write)) return [{ ...head, ...row }];
      const found = again ? await readHead(store, id) : undefined;
      return found?.epoch === row.epoch && found.owner === owner ? [found] : [];
    });
  });
  return (await Promise.all(claims)).flat();
}
