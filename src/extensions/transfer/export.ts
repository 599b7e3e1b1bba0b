import { createHash } from "node:crypto";
import { OncewardError } from "../../core/errors.js";
import { refuseEncrypted } from "../../store/encrypted.js";
import { openStore } from "../../store/open.js";
import type { Head, Store } from "../../store/store.js";
import { ArchiveWriter } from "./archive.js";
import { allCells, headPages } from "./selection.js";

export interface ExportOptions {
  /** Only these runs, with their parents, children, generations, forks and bases. By default, every run. */
  readonly ids?: readonly string[];
}

export interface ExportSummary {
  readonly runs: number;
  readonly records: number;
  readonly cells: number;
  /** Runs that a worker held. If that worker is alive, it goes on with them in the source. */
  readonly owned: number;
}

const headMark = ({ id, length, epoch }: Head) => JSON.stringify([id, length, epoch]);
const cellMark = ({ key, version }: { key: string; version: number }) => JSON.stringify([key, version]);

/**
 * Yields a store's runs and cells as lines of text for `importRuns`, and changes nothing. If they change meanwhile, it
 * fails with `store-changed` before the last line, without which no import succeeds.
 */
export async function* exportRuns(
  from: string | Store,
  options: ExportOptions = {},
): AsyncGenerator<string, ExportSummary> {
  const store = typeof from === "string" ? await openStore(from, { create: false }) : from;
  try {
    await refuseEncrypted(store);
    return yield* write(store, options.ids);
  } finally {
    if (store !== from) await store.close();
  }
}

async function* write(store: Store, ids: ExportOptions["ids"]): AsyncGenerator<string, ExportSummary> {
  const archive = new ArchiveWriter();
  const summary = { runs: 0, records: 0, cells: 0, owned: 0 };
  const seen = createHash("sha256");
  yield archive.header();
  for await (const cell of allCells(store)) {
    seen.update(cellMark(cell));
    summary.cells++;
    yield archive.line({ type: "cell", key: cell.key, value: cell.value });
  }
  for await (const page of headPages(store, ids)) {
    const tags = await store.tags(page.map(({ id }) => id));
    for (const [index, head] of page.entries()) {
      seen.update(headMark(head));
      const entries = (await store.read(head.id, 0))?.entries ?? [];
      yield archive.line(runItem(head, tags[index] ?? []));
      for (const { body, sum } of entries) yield archive.line({ type: "entry", body, sum });
      summary.runs++;
      summary.records += entries.length;
      if (head.owner !== null) summary.owned++;
    }
  }
  if (seen.digest("hex") !== (await marks(store, ids))) {
    const message = "The store changed during the export, which is therefore void. Stop its workers and clients first.";
    throw new OncewardError("store-changed", message);
  }
  yield archive.trailer();
  return summary;
}

/** The fields have one order, so that equal stores of any kind give equal exports. */
function runItem(head: Head, tags: string[]) {
  const { id, workflow, parent, base, length, sum, status, owner, epoch, due, recoveries, blocked } = head;
  const row = { status, owner, epoch, due, recoveries, blocked };
  const { createdAt, updatedAt } = head;
  return { type: "run", id, workflow, parent, base, length, sum, ...row, createdAt, updatedAt, tags } as const;
}

/** Lengths, epochs and versions only rise. If a second look finds them the same, the first saw one instant. */
async function marks(store: Store, ids: ExportOptions["ids"]): Promise<string> {
  const hash = createHash("sha256");
  for await (const cell of allCells(store)) hash.update(cellMark(cell));
  for await (const page of headPages(store, ids)) for (const head of page) hash.update(headMark(head));
  return hash.digest("hex");
}
