// One owner's stretch on a thread: from a call's admission to where its graph stops.
import type { CommandOf } from "../../../core/commands.js";
import { hasCode, type Reason } from "../../../core/errors.js";
import { heldDoubts } from "../../../core/waiting.js";
import { blockedRow, type HeldRun, type JointRequest, type ParkedRow, submitAsClient } from "../../../engine/seam.js";
import type { Admitted } from "./admission.js";
import { byAdoption } from "./adoption.js";
import { answeredSince, asksFor, asksUnder, openAskIds, shownIds, withdrawal } from "./asks.js";
import { load, outputsOf } from "./checkpoints.js";
import { Effects } from "./effects.js";
import { note } from "./notes.js";
import type { Address, Ending, Plan, Saver, ShownIds, StoredCheckpoint } from "./protocol.js";
import { misfit, unfinished } from "./refusals.js";
import type { Settings } from "./settings.js";
import { stampOf } from "./stamps.js";
import type { Thread } from "./thread.js";

const nothingRan: Ending = { stops: [], written: [], commandStored: false };

export class Turn {
  readonly plan: Plan;
  readonly effects: Effects;
  /** For the interrupts that it stopped at, once it has finished. */
  shownIds: ShownIds = {};
  /** About what the call found as it began. */
  warning?: Error;
  /** The ids of the checkpoints that it has named. */
  readonly named = new Set<string>();
  private next: readonly string[];
  private request?: CommandOf<"note">;
  /** Notes that wait for the turn's next write, since no node acts on them before it. */
  private unwritten: JointRequest[] = [];
  private readonly withdrawn = new Set<string>();
  private readonly heads = new Map<string, string>();
  private readonly requestDigest?: string;
  private readonly beganAt: number;
  private ending?: Promise<void>;

  constructor(
    readonly thread: Thread,
    readonly owner: HeldRun,
    admitted: Admitted,
    private readonly settings: Settings,
    private readonly onOver: () => void,
  ) {
    ({ plan: this.plan, next: this.next, request: this.request } = admitted);
    this.requestDigest = this.request ? JSON.parse(this.request.value as string).digest : thread.index.request?.digest;
    this.beganAt = thread.state.length - 1;
    this.effects = new Effects(thread, owner, settings, (notes) => {
      this.unwritten.push(...notes);
      return this.flush();
    });
  }

  /** For the checkpoint that is stored next. */
  get stamp(): string {
    return stampOf(this.thread, this.requestDigest);
  }

  /** The id of the checkpoint that LangGraph may load. With no id, the head's. */
  async load(saver: Saver, ns: string, id?: string, forRunning = true): Promise<string | undefined> {
    if (this.heads.has(ns)) await this.flush();
    try {
      const stored = await load(this.thread, saver, ns, id);
      if (stored?.misfit && forRunning) throw misfit(this.thread.id, stored, stored.misfit);
      return stored?.id;
    } catch (error) {
      if (hasCode(error, "invalid-state")) this.owner.block(error as Reason);
      throw error;
    }
  }

  /** Makes a checkpoint the head, after the saver has stored it. The write is fenced: a replaced owner stops here. */
  async name({ ns, id, digest, next }: Pick<StoredCheckpoint, "ns" | "id" | "digest" | "next">): Promise<void> {
    this.owner.throwIfStopped();
    const left = this.heads.has(ns) ? [] : asksUnder(this.thread, ns);
    for (const ask of left) {
      if (!this.withdrawn.has(ask)) this.unwritten.push(withdrawal(this.thread, ask));
      this.withdrawn.add(ask);
    }
    this.unwritten.push(note("checkpoint", { ns, digest }, id));
    this.heads.set(ns, id);
    this.named.add(id);
    if (ns === "") {
      if (this.request) this.unwritten.push(this.request);
      this.request = undefined;
      this.next = next;
      if (left.length === 0 && next.every((node) => node === "__start__")) return;
    }
    await this.flush();
    // The step that was under way when the thread was adopted is over, and no later one can have run unseen.
    if (ns === "" && this.plan.input === "none" && this.thread.state.rollback?.by === byAdoption) {
      await submitAsClient(this.owner.env, this.thread.id, { type: "rollback", stage: "cleared", by: byAdoption });
      await this.owner.journal.refresh();
    }
  }

  /** Rejects unless the thread is still this turn's. */
  async hold(): Promise<void> {
    await this.owner.holdsRun();
    this.owner.throwIfStopped();
  }

  /** Gives the thread up. It rejects with what stopped the turn, if something did. */
  finish(saver: Saver, ending: Ending = nothingRan): Promise<void> {
    this.ending ??= this.rest(saver, ending).finally(this.onOver);
    return this.ending;
  }

  /** Gives the thread up as a crash would: effects in flight are in doubt, and it is due at once. */
  async abandon(): Promise<void> {
    const { journal, env } = this.owner;
    const rest: ParkedRow = { status: "running", due: env.store.now(), recoveries: journal.log.head.recoveries + 1 };
    await journal.together(() => ({ requests: [], rest }));
    this.onOver();
  }

  private async flush(): Promise<void> {
    const requests = this.unwritten.splice(0);
    if (requests.length > 0) {
      const decision = await this.owner.journal.together(() => ({ requests }));
      this.owner.handleRefusal(decision);
      if (decision.refused === "conflict") {
        this.owner.stop(unfinished(this.thread.id, "was answered while this call was about to replace its interrupt"));
      }
    }
    this.owner.throwIfStopped();
  }

  private async rest(saver: Saver, ending: Ending): Promise<void> {
    const { owner, thread } = this;
    let failure = owner.stopped;
    await owner.drain();
    const isHead = ({ ns, id }: Address) => (this.heads.get(ns) ?? thread.index.heads.get(ns)?.id) === id;
    const notes = this.unwritten.splice(0);
    if (ending.commandStored && thread.index.command !== undefined) notes.push(note("command", {}));
    if (this.request && ending.commandStored) notes.push(this.request);
    let asks: JointRequest[] = [];
    try {
      asks = asksFor(thread, owner.env.codec, ending.stops.filter(isHead), this.settings.audience);
      for (const { ns, id } of ending.written.filter(isHead)) {
        const stored = await saver.inspect(thread.id, ns, id);
        if (stored) notes.push(note("outputs", { ...outputsOf(stored), ...thread.note("outputs", id) }, id));
      }
    } catch (error) {
      failure ??= error as Error;
    }

    // The thread is given up whatever the sequencer refuses: with its asks, else without, else with no record at all.
    for (const requests of [[...notes, ...asks], notes, undefined]) {
      const decision = await owner.journal.together(() => {
        const error = failure ?? ending.error;
        const rest = this.restFor(requests?.some(({ type }) => type === "ask") ?? false, error);
        const failed = rest.status === "failed" && error;
        const shown = failed ? { code: codeOf(failed), name: failed.name, message: failed.message } : undefined;
        const status = rest.status as Exclude<ParkedRow["status"], "pruned">;
        const end = note("rest", {
          status,
          error: shown,
          threw: error ? true : undefined,
          cutOff: ending.cutOff || undefined,
        });
        return { requests: requests ? [...requests, end] : [], rest };
      });
      if (!decision.refused) break;
      owner.handleRefusal(decision);
      failure ??= owner.stopped;
    }
    if (failure) throw failure;
    this.shownIds = shownIds(thread);
  }

  private restFor(asks: boolean, error: object | undefined): ParkedRow {
    const failed = error !== undefined;
    const { thread, owner } = this;
    const { state } = thread;
    const now = owner.env.store.now();
    const blocked = state.obstacle ?? owner.blocked;
    if (state.end) return { status: state.end.status, due: null };
    if (blocked) return { ...blockedRow(thread.log.head, blocked, now), due: null };
    if (heldDoubts(state).length > 0) return { status: "in-doubt", due: null };
    // An operator may have been quicker than this turn.
    const resolved = hasCode(error, "in-doubt");
    if (resolved || state.round !== owner.journal.round || answeredSince(thread, this.beganAt)) {
      return { status: "running", due: now };
    }
    if (asks || openAskIds(thread).length > 0) return { status: "waiting", due: null };
    const ended = this.next.length === 0 && (this.heads.has("") || thread.index.heads.has("") || !failed);
    return { status: ended ? "done" : failed ? "failed" : "waiting", due: null };
  }
}

function codeOf(error: object): string {
  return "code" in error && typeof error.code === "string" ? error.code : "workflow-error";
}
