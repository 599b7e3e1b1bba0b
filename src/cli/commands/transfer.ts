import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { OncewardError } from "../../core/errors.js";
import type { ExportSummary } from "../../extensions/transfer/index.js";
import type { Store } from "../../store/store.js";

import { defaultStore, type StoreFlags, withStore, withStoreOptions } from "../session.js";

interface Flags extends StoreFlags {
  out?: string;
  decrypt?: boolean;
  keepCells?: boolean;
}

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const contents = ({ runs, records, cells }: { runs: number; records: number; cells: number }) =>
  `${counted(runs, "run")}, ${counted(records, "record")} and ${counted(cells, "cell")}`;

export function addTransferCommands(program: Command): void {
  withStoreOptions(program.command("export"))
    .description("write a store's runs as JSON lines, to move them to another store")
    .argument("[ids...]", "only these runs, with their parents, children, generations and forks")
    .option("-o, --out <file>", "write to this new file, not to standard output")
    .option("--decrypt", "allow it for an encrypted store: an export is always plain text")
    .action(exportCommand);
  withStoreOptions(program.command("import"))
    .description("add the runs of an export to a store, all or none")
    .argument("[file]", "the export; by default, standard input")
    .option("--keep-cells", "where the store has another value for a cell, keep it")
    .action(importCommand);
}

async function exportCommand(
  ids: string[],
  { store: location = defaultStore, out, json, decrypt }: Flags,
): Promise<void> {
  if (out === undefined && process.stdout.isTTY) {
    throw new OncewardError("invalid-argument", "An export is not for a terminal. Pass --out FILE, or pipe it.");
  }
  const { exportRuns } = await import("../../extensions/transfer/index.js");
  const { writeNewFile } = await import("../../extensions/transfer/file.js");
  const { isEncrypting, openWithKeys } = await import("../../extensions/encryption/environment.js");
  let summary!: ExportSummary;
  async function* lines() {
    const store = await openWithKeys(location, { create: false });
    try {
      if (isEncrypting(store) && !decrypt) {
        const message = "This store is encrypted, and an export is plain text. Pass --decrypt to write one anyway.";
        throw new OncewardError("invalid-argument", message);
      }
      summary = yield* exportRuns(store, { ids: ids.length > 0 ? ids : undefined });
    } finally {
      await store.close();
    }
  }
  if (out === undefined) await pipeline(lines(), process.stdout, { end: false });
  else await writeNewFile(out, lines());
  const print = out === undefined ? console.error : console.log;
  print(json ? JSON.stringify(summary) : `Exported ${contents(summary)}.`);
  if (summary.owned > 0 && !json) {
    console.error(`A worker held ${counted(summary.owned, "run")}. Make sure that it has stopped before you import.`);
  }
}

async function importCommand(
  file: string | undefined,
  { store = defaultStore, keepCells, json }: Flags,
): Promise<void> {
  const piped = file === undefined || file === "-";
  if (piped && process.stdin.isTTY) {
    throw new OncewardError("invalid-argument", "Name the file to import, or pipe an export in.");
  }
  const { importRuns } = await import("../../extensions/transfer/index.js");
  const { readFileChunks } = await import("../../extensions/transfer/file.js");
  const into = (target: string | Store) =>
    importRuns(target, piped ? process.stdin : readFileChunks(file), { keepCells });
  // Given a location, the import makes no store for what is no export.
  const plain = process.env.ONCEWARD_ENCRYPTION_KEYS === undefined;
  const summary = await (plain ? into(store) : withStore({ store }, { create: true }, into));
  const present = summary.present > 0 ? ` The store already had ${counted(summary.present, "run")}.` : "";
  console.log(json ? JSON.stringify(summary) : `Imported ${contents(summary)}.${present}`);
}
