import { afterAll } from "vitest";
import { Cluster, postgresBin } from "./cluster.js";
import { needs } from "./needs.js";

export const hasPostgres = () =>
  needs("PostgreSQL", postgresBin !== undefined, "Install it (apt-get install postgresql) or set POSTGRES_BIN.");

/** Call it at the top of a test file. One cluster serves the file: it starts at first use, and ends with the file. */
export function usePostgres(settings: Record<string, string | number> = {}) {
  let started: Promise<Cluster> | undefined;
  afterAll(async () => (await started)?.destroy());
  const cluster = () => {
    started ??= Cluster.create(settings);
    return started;
  };
  /** `url()` gives a new, empty store each time. */
  return { cluster, url: async () => (await cluster()).freshUrl() };
}
