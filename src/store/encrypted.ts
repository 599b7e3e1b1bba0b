// All that the runtime knows of encryption. Without this check, it would take every encrypted record for damage.
import { OncewardError } from "../core/errors.js";
import type { Store } from "./store.js";

/** Holds the data keys of an encrypted store. The store that decrypts hides it. */
export const keyringCell = "encryption:keys";

export async function needsKeys(store: Store): Promise<boolean> {
  return (await store.cells([keyringCell]))[0] !== undefined;
}

export async function refuseEncrypted(store: Store): Promise<void> {
  if (!(await needsKeys(store))) return;
  const message =
    "This store is encrypted, and no key was given. Nothing was changed. For the CLI, set ONCEWARD_ENCRYPTION_KEYS. " +
    'In code, open it with encrypted(store, { keys }) from "onceward/encryption".';
  throw new OncewardError("key-missing", message);
}
