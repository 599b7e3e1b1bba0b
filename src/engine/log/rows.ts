// The tags by which runs are listed, and the reason for a block, which the run's row keeps.
import { acceptsAnswer, noticeId } from "../../core/asks.js";
import type { Reason } from "../../core/errors.js";
import { nextRow } from "../../core/lifecycle.js";
import type { LogRecord } from "../../core/records.js";
import { findOpen, noteKey, type Op, type RunState } from "../../core/state.js";
import { heldDoubts } from "../../core/waiting.js";
import type { Head, Row } from "../../store/store.js";
import { labelsTopic, listingTags } from "../labels.js";

export const tags = {
  /** The run itself has an open ask. */
  ask: "ask",
  /** It has an open ask with no note on the topic `announced`. */
  unannounced: "unannounced",
  /** It has a doubt that is held for an operator. Its status does not say so once it has ended. */
  doubt: "doubt",
  /** It was ever bound to `name@version`. */
  pin: (nameAtVersion: string): string => `pin:${nameAtVersion}`,
  /** It has pins, and has not ended. */
  pinned: "pinned",
} as const;

/** Starts the tag of each worker that a run was handed to, or whose code did not fit it. */
export const triedPrefix = "tried:";

export const announcedTopic = "announced";

/** `timedAsks` must have the open ask whose deadline is first. */
export function tagsOf(state: RunState, now: number, timedAsks: readonly Op[]): string[] {
  const all = Array.from(state.touched, tags.pin);
  if (state.pins.size > 0 && !state.end) all.push(tags.pinned);
  if (heldDoubts(state).length > 0) all.push(tags.doubt);
  const isOpen = (op: Op) => acceptsAnswer(state, op, now);
  const ask = state.end ? undefined : findOpen(state, "asking", isOpen);
  if (!ask) return [...all, ...listingTags(state, [])];
  // The note names its run, since a fork shares its parent's notes and must be announced by itself.
  const isAnnounced = (op: Op) =>
    state.notes.get(noteKey(announcedTopic, noticeId(op)))?.value === JSON.stringify(state.id);
  if (findOpen(state, "asking", (op) => isOpen(op) && !isAnnounced(op))) all.push(tags.unannounced);
  return [...all, tags.ask, ...listingTags(state, [ask, ...timedAsks.filter(isOpen)])];
}

const untaggedTypes = new Set(["result", "failure", "chunk", "intent", "doubt", "sleep", "wait", "child"]);

function isUntagged(record: LogRecord): boolean {
  if (record.type !== "note") return untaggedTypes.has(record.type);
  return record.topic !== announcedTopic && record.topic !== labelsTopic;
}

/** Whether an owner's records are sure to leave the tags and the status as they are. */
export function leavesTags(state: RunState, records: readonly LogRecord[]): boolean {
  return !state.end && records.length > 0 && records.every(isUntagged);
}

/** What the store's `claim` makes of a row: a new owner, with the status and the block as they are. */
export function claimedRow(head: Head, owner: string): Row {
  const { status, blocked, updatedAt } = head;
  const taken = nextRow(head, { type: "taken", owner }, updatedAt);
  return nextRow(taken, { type: "rescheduled", change: { status, blocked } }, updatedAt);
}

export interface Block extends Reason {
  readonly since: number;
  /** For `crash-loop`: the workflow's code when it was blocked. Other code gets a new chance. */
  readonly fingerprint?: string;
}

export function blockOf(head: Head): Block | undefined {
  if (head.blocked === null) return undefined;
  try {
    return JSON.parse(head.blocked);
  } catch {
    const message = "The reason for this block is damaged. Resume the run to learn it again.";
    return { code: "invalid-state", message, facts: {}, since: head.updatedAt };
  }
}
