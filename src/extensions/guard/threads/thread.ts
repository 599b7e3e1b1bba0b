import type { RecordOf } from "../../../core/records.js";
import { noteKey, type RunState } from "../../../core/state.js";
import { checksum } from "../../../engine/hash.js";
import type { RunLog } from "../../../engine/seam.js";
import { type Notes, topicPrefix } from "./notes.js";
import type { Address } from "./protocol.js";

export interface Named extends Address {
  readonly digest: string;
  /** Where its note is. Order is position, never the time in a checkpoint's id. */
  readonly position: number;
}

/** What the notes in a thread's log add up to. Each note is read once, so a long thread costs the same per step. */
class Index {
  /** The id under which the saver has the checkpoints. A fork's are its parent's until they are copied. */
  home = "";
  readonly named = new Map<string, Named>();
  /** Where each checkpoint was first named. It outlasts a fork or an adoption, which name only the heads. */
  readonly firstNamedAt = new Map<string, number>();
  readonly heads = new Map<string, Named>();
  /** For each namespace, its head when the guard took the thread over. Older checkpoints have no notes. */
  readonly adopted = new Map<string, string>();
  /** For each namespace, where its present step began. A fork or an adoption names the same head again later. */
  readonly steppedAt = new Map<string, number>();
  /** Namespaces in which a clock went back, so that ids are out of order. */
  readonly skewed = new Set<string>();
  /** The asks that were put under the graph's present head. */
  readonly asks = new Map<string, Notes["interrupt"]>();
  request?: { readonly key?: string; readonly digest?: string; readonly position: number };
  /** The digest of the input of each request that had an id. */
  readonly requests = new Map<string, string | undefined>();
  command?: unknown;
  /** Where the last turn is that ran to the end, to an interrupt or the end, and to any of these or an error. */
  doneAt = -1;
  restedAt = -1;
  triedAt = -1;
  /** Where the last turn is that returned to its caller, with the interrupts that it stopped at. */
  returnedAt = -1;
  /** Whether a turn that took an answer has not come to its own end: it crashed, or its caller went away. */
  answeringCutOff = false;
  /** The asks that were put at each checkpoint, by its id. */
  readonly asksAt = new Map<string, Set<string>>();
  /** The ids of the effects in each scope, by the path that they start with. */
  readonly effects = new Map<string, Set<string>>();
  readonly keys = new Set<string>();
  /** The id that each call of a task or a subgraph had. */
  readonly callees = new Map<string, { readonly id: string; readonly position: number }>();
  waivedAt = -1;

  addIntent({ op, key }: RecordOf<"intent">): void {
    const path = op.slice(0, op.lastIndexOf("/") + 1);
    this.effects.set(path, (this.effects.get(path) ?? new Set<string>()).add(op));
    this.keys.add(key);
  }

  add({ topic, key, value }: RecordOf<"note">, position: number): void {
    const read = <Topic extends keyof Notes>(_topic: Topic): Notes[Topic] => JSON.parse(value as string);
    switch (topic.slice(topicPrefix.length)) {
      case "checkpoint":
        this.addCheckpoint(key as string, read("checkpoint"), position);
        break;
      case "interrupt":
        this.asks.set(key as string, read("interrupt"));
        for (const { id } of read("interrupt").places)
          this.asksAt.set(id, (this.asksAt.get(id) ?? new Set<string>()).add(key as string));
        break;
      case "request":
        this.request = { key, digest: read("request").digest, position };
        if (key !== undefined) this.requests.set(key, this.request.digest);
        break;
      case "callee":
        this.callees.set(read("callee").call, { id: key as string, position });
        break;
      case "answering":
        this.answeringCutOff = true;
        break;
      case "waiver":
        this.waivedAt = position;
        break;
      case "command":
        this.command = read("command").command;
        break;
      case "rest": {
        const { status, threw, cutOff } = read("rest");
        if (!cutOff) this.answeringCutOff = false;
        if (status === "done") this.doneAt = position;
        if (status === "done" || status === "waiting") this.restedAt = position;
        if (this.restedAt === position && !threw) this.returnedAt = position;
        if (status !== "running" && status !== "blocked") this.triedAt = position;
        break;
      }
      case "home":
        this.home = read("home").thread;
        for (const known of [this.named, this.heads, this.adopted, this.skewed]) known.clear();
        if (!read("home").deleted) break;
        this.requests.clear();
        this.steppedAt.clear();
        this.request = undefined;
    }
  }

  private addCheckpoint(id: string, { ns, digest, adopted }: Notes["checkpoint"], position: number): void {
    const named = { ns, id, digest, position };
    if (id < (this.heads.get(ns)?.id ?? "")) this.skewed.add(ns);
    this.named.set(addressKey(named), named);
    if (!this.firstNamedAt.has(addressKey(named))) this.firstNamedAt.set(addressKey(named), position);
    this.heads.set(ns, named);
    if (adopted) this.adopted.set(ns, id);
    if (!adopted || !this.steppedAt.has(ns)) this.steppedAt.set(ns, position);
    if (ns !== "" || adopted) return;
    this.asks.clear();
    this.command = undefined;
  }
}

export function addressKey({ ns, id }: Address): string {
  return `${id}\n${ns}`;
}

/** A LangGraph thread as its run's log has it. */
export class Thread {
  readonly #index = new Index();
  #indexed = 0;
  /** Stands for its id in stamps. */
  readonly mark: string;

  constructor(readonly log: RunLog) {
    this.mark = checksum(log.id);
  }

  get id(): string {
    return this.log.id;
  }

  get state(): RunState {
    return this.log.state;
  }

  get index(): Readonly<Index> {
    for (const { records } = this.log; this.#indexed < records.length; this.#indexed++) {
      const record = records[this.#indexed];
      if (record?.type === "start") this.#index.home = record.id;
      if (record?.type === "intent") this.#index.addIntent(record);
      if (record?.type === "note" && record.topic.startsWith(topicPrefix)) this.#index.add(record, this.#indexed);
    }
    return this.#index;
  }

  note<Topic extends keyof Notes>(topic: Topic, key?: string): Notes[Topic] | undefined {
    const value = this.state.notes.get(noteKey(topicPrefix + topic, key))?.value;
    return value === undefined ? undefined : JSON.parse(value);
  }

  isHead({ ns, id }: Address): boolean {
    return this.index.heads.get(ns)?.id === id;
  }

  /** Whether the checkpoint is part of the thread. Others were left by owners that died or were replaced. */
  includes(address: Address): boolean {
    const { named, adopted } = this.index;
    return named.has(addressKey(address)) || address.id <= (adopted.get(address.ns) ?? "");
  }

  /** The graph's head, and the heads of the subgraphs that have run under it. */
  liveHeads(): Named[] {
    const { heads } = this.index;
    const since = heads.get("")?.position ?? Infinity;
    return [...heads.values()].filter(({ position }) => position >= since);
  }
}
