// Gives each call its id. Calls of one name in one branch form a series, `pay`, `pay#2` and so on, and each must find
// its own record in it: by its input if it declares one, and otherwise by its order.
import { nameOf, opId, splitOpId } from "../../core/ids.js";
import type { Digest } from "../../core/records.js";
import type { Op, RunState } from "../../core/state.js";
import type { Operation, Subject } from "../operations/operation.js";

export interface Occurrence {
  readonly id: string;
  /** The record that fits this call, if an earlier call took it by order. Going on would do its work twice. */
  readonly takenByAnother?: string;
}

export class Occurrences {
  private readonly series = new Map<string, Series>();
  /** Uses in workflow code that replay answers with another version than they first got. */
  private readonly rebinds: { usedAt: number; reboundAt: number }[] = [];

  constructor(private readonly state: RunState) {}

  /** Takes note of a recorded operation whose call is still to come. */
  expect(op: Op): void {
    const reboundAt = op.kind === "use" ? this.state.reboundAt.get(nameOf(op.id).slice("$use:".length)) : undefined;
    if (reboundAt !== undefined) this.rebinds.push({ usedAt: op.position, reboundAt });
    const digest = op.digest ?? subjectOf(op);
    if (digest === undefined) return;
    const [name, occurrence] = splitOpId(op.id);
    this.seriesOf(name).index(digest, occurrence);
  }

  /** `name` is the branch's path and the escaped name. */
  take(name: string, { input, subject, acts }: Pick<Operation, "input" | "subject" | "acts"> = {}): Occurrence {
    const series = this.seriesOf(name);
    if (input) input.digest = series.amongEquals(input.digest);
    if (subject) subject.uniqueDigest = series.amongEqualsLater(subject);
    const digest = series.hasRecords ? (input ?? subject)?.digest : undefined;
    const inOrder = series.firstFree((op) => this.isReserved(op, acts));
    const match = digest === undefined ? undefined : series.find(digest);
    if (!match) return { id: series.claim(inOrder, digest) };
    // The records of equal questions and equal children look alike, so their order decides wherever it can.
    const recorded = this.state.ops.get(series.idOf(inOrder));
    if (match.free) {
      const orderHolds = subject && (!recorded || subjectOf(recorded) === digest);
      return { id: series.claim(orderHolds ? inOrder : match.occurrence, digest) };
    }
    return { id: series.claim(inOrder, digest), takenByAnother: series.idOf(match.occurrence) };
  }

  /**
   * Whether only a call with the recorded input may take this record. A rebind keeps finished steps, though it changes
   * an input that quotes the resource, so those go by their order. What changed the world never does.
   */
  private isReserved(op: Op, acts = false): boolean {
    if (op.digest === undefined) return false;
    return (
      acts ||
      op.kind !== "step" ||
      !this.rebinds.some(({ usedAt, reboundAt }) => usedAt < op.position && op.position < reboundAt)
    );
  }

  private seriesOf(name: string): Series {
    const known = this.series.get(name);
    if (known) return known;
    const series = new Series(name, this.state);
    this.series.set(name, series);
    return series;
  }
}

function subjectOf({ opening }: Op): Digest | undefined {
  return opening?.type === "ask" || opening?.type === "child" ? opening.digest : undefined;
}

class Series {
  /** Every occurrence before this one is claimed, or reserved. */
  private next = 1;
  private claimed?: Set<number>;
  /** The occurrences in the log that no call with their digest has claimed, for each digest. */
  private recorded?: Map<Digest, Set<number>>;
  private equals?: Map<Digest, number>;
  /** Calls that are still to be counted among their equals, from `counted` on. */
  private readonly uncounted: ({ subject: Subject; unique?: Digest } | undefined)[] = [];
  private counted = 0;

  constructor(
    private readonly name: string,
    private readonly state: RunState,
  ) {}

  get hasRecords(): boolean {
    return this.recorded !== undefined;
  }

  idOf(occurrence: number): string {
    return opId("", this.name, occurrence);
  }

  index(digest: Digest, occurrence: number): void {
    this.recorded ??= new Map();
    this.claimed ??= new Set();
    this.recorded.set(digest, (this.recorded.get(digest) ?? new Set<number>()).add(occurrence));
  }

  /** Equal calls can be recorded in any order, so each one's digest also says which of them it is. */
  amongEquals(digest: Digest): Digest {
    this.countUpTo(this.uncounted.length);
    return this.count(digest);
  }

  /** Gives what `amongEquals` would give now, and reads no digest until it is called. */
  amongEqualsLater(subject: Subject): () => Digest {
    const call: Series["uncounted"][number] = { subject };
    const end = this.uncounted.push(call);
    return () => {
      this.countUpTo(end);
      return call.unique as Digest;
    };
  }

  private countUpTo(end: number): void {
    for (; this.counted < end; this.counted++) {
      const call = this.uncounted[this.counted];
      if (call) call.unique = this.count(call.subject.digest);
      this.uncounted[this.counted] = undefined;
    }
  }

  private count(digest: Digest): Digest {
    this.equals ??= new Map();
    const count = (this.equals.get(digest) ?? 0) + 1;
    this.equals.set(digest, count);
    return opId("", digest, count);
  }

  firstFree(isReserved: (op: Op) => boolean): number {
    for (; this.claimed; this.next++) {
      const op = this.state.ops.get(this.idOf(this.next));
      if (!this.claimed.has(this.next) && !(op && isReserved(op))) break;
    }
    return this.next;
  }

  find(digest: Digest): { occurrence: number; free: boolean } | undefined {
    let taken: number | undefined;
    for (const occurrence of this.recorded?.get(digest) ?? []) {
      if (!this.claimed?.has(occurrence)) return { occurrence, free: true };
      taken ??= occurrence;
    }
    return taken === undefined ? undefined : { occurrence: taken, free: false };
  }

  claim(occurrence: number, digest: Digest | undefined): string {
    this.claimed?.add(occurrence);
    if (occurrence === this.next) this.next++;
    if (digest !== undefined) this.recorded?.get(digest)?.delete(occurrence);
    return this.idOf(occurrence);
  }
}
