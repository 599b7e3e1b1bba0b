/** Every stated limit. Past one, Onceward refuses at once with the code `limit-exceeded`. */
export const limits = {
  /** One encoded input, result, question, answer or signal, in UTF-8 bytes. */
  valueBytes: 32 * 1024 * 1024,
  /** How deeply a value may nest. */
  valueDepth: 500,
  /** Records in one run. Those that settle started work or end the run are still accepted past it. */
  recordsPerRun: 500_000,
  /** Characters in all the values of one run, since replay holds them in memory. */
  charactersPerRun: 1024 * 1024 * 1024,
  /** A run id or a signal key. */
  idLength: 512,
  /** The name of a workflow, step, effect, ask, signal, branch or resource, and a resource's version. */
  nameLength: 256,
  /** Generations of children under one run. */
  childDepth: 64,
  /** A sleep, timeout or delay: a hundred years. */
  durationMs: 100 * 365.25 * 86_400_000,
  /** Takeovers in a row with no progress before a run is blocked as `crash-loop`. */
  recoveries: 20,
  /** Runs in one page of `list`. */
  pageSize: 10_000,
} as const;
