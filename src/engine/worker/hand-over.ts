// In a deploy, old and new workers share a store. One whose code does not fit a run puts the run in another's name,
// and blocks it only when none is left to try. The run's tags say who has been tried.
import type { Head } from "../../store/store.js";
import type { Environment } from "../environment.js";
import type { ParkedRow } from "../log/journal.js";
import { claimedRow, triedPrefix } from "../log/rows.js";
import { readHead } from "../log/run-log.js";
import { withRetry } from "../log/submit.js";
import { type RosterEntry, readRoster, workersWith } from "../ownership/roster.js";

type Owned = Pick<Head, "id" | "epoch">;

/** So that a run which fits no code shows as blocked soon. Each retry of the block tries others. */
const mostTried = 8;

/** Who is to have the run next. Undefined if no one is left. */
export async function nextOwner(env: Environment, head: Head): Promise<Pick<ParkedRow, "owner" | "tags"> | undefined> {
  const { store, host } = env;
  const [roster, [tags = []]] = await withRetry(env, () => Promise.all([readRoster(store), store.tags([head.id])]));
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
  return next && tried.size < mostTried ? { owner: next.owner, tags: [...tried, triedPrefix + next.owner] } : undefined;
}

/**
 * Claims runs that are in a worker's name and that it does not hold: they were handed over, or a reply was lost. They
 * get a new epoch, since a call may have been made at the one that they have.
 */
export async function adopt(env: Environment, worker: string, runs: readonly Owned[]): Promise<Head[]> {
  const { store } = env;
  const claims = runs.map(async ({ id, epoch }) => {
    const head = await readHead(store, id);
    if (head?.epoch !== epoch || head.owner !== worker) return [];
    const row = claimedRow(head, worker);
    const write = { id, expect: { length: head.length, epoch }, entries: [], row, notify: false };
    return withRetry(env, async (again) => {
      if (await store.append(write)) return [{ ...head, ...row }];
      const found = again ? await readHead(store, id) : undefined;
      return found?.epoch === row.epoch && found.owner === worker ? [found] : [];
    });
  });
  return (await Promise.all(claims)).flat();
}
