import { OncewardError, quote } from "../core/errors.js";
import { openSqlite } from "./sqlite/store.js";
import type { Store } from "./store.js";

export interface StoreOptions {
  /** False refuses a store that does not exist yet. */
  readonly create?: boolean;
}

/** Opens the path of a SQLite file, or a `postgres://` URL. */
export async function openStore(location: string, options: StoreOptions = {}): Promise<Store> {
  if (typeof location !== "string" || location === "") {
    throw new OncewardError("invalid-argument", 'No store was given. Pass a path such as "onceward.db".');
  }
  const scheme = /^([a-z][a-z0-9+.-]+):\/\//i.exec(location)?.[1];
  if (scheme === undefined) return openSqlite(location, options);
  if (/^postgres(ql)?$/i.test(scheme)) return (await import("./postgres/store.js")).openPostgres(location, options);
  throw new OncewardError(
    "invalid-argument",
    `There is no store for ${quote(`${scheme}://`)} URLs. Pass the path of a SQLite file, or a postgres:// URL.`,
  );
}
