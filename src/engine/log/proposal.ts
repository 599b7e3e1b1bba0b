// The one way in which commands become a write, for owners, clients and new runs alike. It does no I/O.
import { acceptsAnswer } from "../../core/asks.js";
import type { Command, Decision, Moment } from "../../core/commands.js";
import { apply } from "../../core/fold.js";
import { nextRow, type RunEvent } from "../../core/lifecycle.js";
import { decide } from "../../core/sequencer.js";
import type { RunState } from "../../core/state.js";
import type { Origin, Row, Write } from "../../store/store.js";
import { type StoredRecord, seal } from "./entries.js";
import type { ParkedRow } from "./journal.js";
import { overlayOn } from "./overlay.js";
import { claimedRow, leavesTags, tagsOf } from "./rows.js";
import type { RunLog } from "./run-log.js";

const commandsPerWrite = 512;
const charactersPerWrite = 8 * 1024 * 1024;

/** Add the commands and take the write in one go, before the log can move. */
export class Proposal {
  readonly records: StoredRecord[] = [];
  readonly decisions: Decision[] = [];
  private readonly position: number;
  private readonly previousSum: string;
  private characters = 0;
  /** How many of the records the log has taken in ahead of the write. */
  private inLog = 0;
  private overlay?: RunState;
  private write?: Write;

  /** A client gives a `token`, so that its records differ from those of another who sends the same. */
  constructor(
    private readonly log: RunLog,
    private readonly moment: Moment,
    private readonly token?: string,
  ) {
    this.position = log.state.length;
    this.previousSum = log.sum;
  }

  /** The run's state with the proposed records in it. */
  get state(): RunState {
    if (this.records.length === this.inLog) return this.log.state;
    this.overlay ??= overlayOn(this.log.state);
    const { overlay, records, position } = this;
    while (overlay.length < position + records.length)
      apply(overlay, records[overlay.length - position] as StoredRecord);
    return overlay;
  }

  get isFull(): boolean {
    return this.decisions.length >= commandsPerWrite || this.characters >= charactersPerWrite;
  }

  add(command: Command): Decision {
    const decision = decide(this.state, command, this.moment);
    const { token } = this;
    for (const record of decision.records ?? []) {
      this.records.push(token === undefined ? record : { ...record, token });
      if ("value" in record) this.characters += record.value?.length ?? 0;
    }
    this.decisions.push(decision);
    return decision;
  }

  /** For a log that no one else uses. It takes the records in before they are stored. */
  addToLog(command: Command): Decision {
    const decision = this.add(command);
    for (const record of this.records.slice(this.inLog)) this.log.add(record);
    this.inLog = this.records.length;
    return decision;
  }

  /** The commands were decided at the epoch that this write begins. */
  asTakenBy(owner: string): Write {
    const expect = { length: this.position, epoch: this.log.head.epoch };
    return this.toWrite(this.rowAfter({ type: "taken", owner }), this.tags(), false, expect);
  }

  asNewRun(origin: Origin, owner: string | null): Write {
    return this.toWrite(
      this.rowAfter({ type: "created", state: this.state, owner }),
      this.tags(),
      owner === null,
      origin,
    );
  }

  asClient(): Write {
    const row = this.rowAfter({ type: "client-wrote", state: this.state, records: this.records });
    // A signal changes no tag, and steady signals must not wipe those of a hand-over.
    return this.toWrite(row, this.records.every(({ type }) => type === "signal") ? undefined : this.tags(), true);
  }

  asRestated(tags: readonly string[]): Write {
    const row = this.rowAfter({ type: "owner-wrote", state: this.state, records: this.records });
    return this.toWrite(row, [...this.tags(), ...tags], true);
  }

  /** With `parked`, the owner gives the run up. */
  asOwner(parked?: ParkedRow): Write {
    const { records, log } = this;
    if (parked) {
      const { owner, tags = [], recoveries = log.head.recoveries } = parked;
      const row =
        owner === undefined
          ? this.rowAfter({ type: "released", parked, records })
          : claimedRow({ ...log.head, recoveries }, owner);
      return this.toWrite(row, [...this.tags(), ...tags], true);
    }
    if (!leavesTags(log.state, records))
      return this.toWrite(this.rowAfter({ type: "owner-wrote", state: this.state, records }), this.tags(), true);
    // Most writes end here, with no look at the state that they lead to.
    const streams = records.some((record) => record.type === "chunk" || ("kind" in record && record.kind === "emit"));
    return this.toWrite(this.rowAfter({ type: "owner-wrote", state: log.state, records }), undefined, streams);
  }

  /** Call it once the store has accepted the write. */
  landed(): void {
    const { log, records, moment } = this;
    log.landed(
      records.slice(this.inLog),
      this.write as Write,
      records.length > 0 || !log.head ? moment.now : log.head.updatedAt,
    );
  }

  /** After a lost reply: whether the log, now up to date, has this very write. */
  isInLog(): boolean {
    const found = this.log.records.slice(this.position, this.position + this.records.length);
    return found.length > 0 && seal(found, this.previousSum).at(-1)?.sum === this.write?.entries.at(-1)?.sum;
  }

  private tags(): string[] {
    const { state, log, records, moment } = this;
    if (state.timed.size === 0) return tagsOf(state, moment.now, []);
    const asks = records.flatMap((record) => (record.type === "ask" && state.ops.get(record.op)) || []);
    for (const { id } of log.timers.inOrder("askDeadline")) {
      const ask = state.ops.get(id);
      if (ask && acceptsAnswer(state, ask, moment.now)) return tagsOf(state, moment.now, [ask, ...asks]);
    }
    return tagsOf(state, moment.now, asks);
  }

  private rowAfter(event: RunEvent): Row {
    return nextRow(this.log.head, event, this.moment.now);
  }

  private toWrite(
    row: Row,
    tags: string[] | undefined,
    notify: boolean,
    expect: Write["expect"] = { length: this.position, epoch: this.moment.epoch },
  ): Write {
    const entries = seal(this.records, this.previousSum);
    this.write = { id: this.log.id, expect, entries, row, tags, notify };
    return this.write;
  }
}
