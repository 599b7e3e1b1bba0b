// An error that is not the workflow's own, such as a plugin's or a failed read, is not recorded. The worker gives the
// run back, tries it ever less often, and says why in the roster.
import { hasCode, messageOf, type Reason } from "../../core/errors.js";
import type { Head } from "../../store/store.js";
import { blockedRow } from "../blocking.js";
import type { Environment } from "../environment.js";
import { giveBack, type Owned } from "../ownership/giving-back.js";
import { mostSetbacks, type Setback } from "../ownership/roster.js";

const retryAfter = { least: 1000, most: 30_000 };
/** After this, another worker has the run, or none has room for it. */
const forgottenAfterMs = 2 * retryAfter.most;
const longestMessage = 200;

export class Setbacks {
  private readonly latest = new Map<string, { setback: Setback; at: number }>();

  constructor(private readonly env: Environment) {}

  /** A damaged run is blocked. Any other is tried again. */
  release(run: Owned, error: unknown): Promise<void> {
    const { env } = this;
    if (hasCode(error, "invalid-state"))
      return giveBack(env, run, (head) => blockedRow(head, error as Reason, env.store.now()));
    env.report(error);
    // A claim leaves the status as it was, and a run that a timer woke is no longer waiting.
    return giveBack(env, run, (head) => ({
      status: head.status === "waiting" ? "running" : head.status,
      due: this.note(head, error),
    }));
  }

  /** Gives the time of the next try: after as long as the run has been failing with no new record. */
  note({ id, length }: Head, error: unknown): number {
    const now = this.env.store.now();
    const before = this.latest.get(id)?.setback;
    // So many runs fail for one cause, which will not pass soon.
    if (!before && this.latest.size >= mostSetbacks) return now + retryAfter.most;
    const since = before?.length === length ? before.since : now;
    const message = messageOf(error).slice(0, longestMessage);
    this.latest.set(id, { setback: { run: id, length, message, since }, at: now });
    return now + Math.min(Math.max(now - since, retryAfter.least), retryAfter.most);
  }

  current(): Setback[] {
    const now = this.env.store.now();
    for (const [id, { at }] of this.latest) if (now - at > forgottenAfterMs) this.latest.delete(id);
    return Array.from(this.latest.values(), ({ setback }) => setback);
  }
}
