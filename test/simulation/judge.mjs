// The contract, checked from outside: on what the provider, the clients and the workflow code saw, and the raw logs.
const isRewind = ({ type }) => type === "rebind" || type === "retry";

/** Between an intent and its call: a slow reply, and a freeze. */
const longestDelayMs = 2500;

export class Judge {
  violations = [];
  /** What happened, by name, so that a test can see that the faults were reached. */
  counts = {};
  #rollback;
  #traces = new Map();
  #receipts = [];

  constructor(database) {
    this.database = database;
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  check(holds, property, what) {
    // Until a failover is noticed, workers act on records that are gone, so only the provider and the end are judged.
    if (this.#rollback?.isFailover && !["EO", "LV", "error"].includes(property)) return;
    if (!holds) this.violations.push(`${property} at ${this.database.clock.now}: ${what}`);
  }

  hear(error, expectedCodes) {
    // A late result that finds its run gone is reported with that as its cause.
    const code = error?.cause?.code ?? error?.code;
    // A fork and its parent take two reads, and a rollback can come between them.
    const isGone = code === "invalid-state" && !this.database.runs.has(error.facts.run);
    if (this.#rollback && (isGone || ["rolled-back", "unknown-run", "unknown-doubt"].includes(code))) this.count(code);
    else if (error?.code === "ambiguous-call" && this.database.sabotage) this.count(error.code);
    else this.check(expectedCodes.includes(error?.code), "error", error?.stack);
  }

  /** A finished step goes by its order once a rebind may have changed its input. Nothing else may. */
  result(run, kind, wanted, got) {
    if (got === wanted) return;
    const records = this.database.records(run);
    const mayQuoteResource =
      records.some((record) => record.kind === "use") && records.some(({ type }) => type === "rebind");
    if (kind === "step" && mayQuoteResource) this.count("step matched by order, as documented");
    else this.check(false, "RD", `${run} asked for "${wanted}", got "${got}"`);
  }

  paidTwice(payment, first, second) {
    if (this.#isBeyondPromise(first, second)) this.count("paid twice, as not promised");
    else this.check(false, "EO", `${payment} was paid twice`);
  }

  /**
   * What was seen since the backup binds no one, but what the provider did still stands. Returns the function to call
   * once the operator has declared the rollback.
   */
  rolledBack(terms) {
    const { runs, clock } = this.database;
    this.#rollback = { ...terms, at: clock.now, reviewedAt: Infinity, kept: new Set(runs.keys()) };
    this.#traces.clear();
    this.#receipts = [];
    return () => Object.assign(this.#rollback, { reviewedAt: clock.now });
  }

  #isBeyondPromise(first, second) {
    if (!this.#rollback) return false;
    const { isFailover, coversNewRuns, at, reviewedAt, kept } = this.#rollback;
    // The decline was lost, with the retry that paid under a new key.
    if (second.wasDeclined && first.key !== second.key && first.sentAt <= at) return true;
    // A machine that has seen the lost records must notice. Any other needs the operator's word.
    if (isFailover && first.machine === second.machine) return false;
    if (isFailover && second.sentAt <= reviewedAt + longestDelayMs) return true;
    const { run } = second.request;
    // A child comes from its parent's log. A fork of a child has an id like one, and is a new run.
    const isBelow = (id) => run.startsWith(`${id}/`) && !run.slice(id.length).includes(" fork at ");
    const isNew = ![...kept].some((id) => run === id || isBelow(id));
    return isNew && !coversNewRuns && first.sentAt <= (isFailover ? reviewedAt + longestDelayMs : at);
  }

  attempt({ run, kind, op, key }) {
    const all = this.database.records(run.id);
    const last = all.findLast((record) => record.op === op && record.type !== "end");
    const rewound = last && all.slice(last.position).some(isRewind);
    if (kind === "step")
      this.check(last?.type !== "result" || rewound, "PC", `${run.id} ${op} ran after its result was stored`);
    if (kind !== "effect") return;
    this.check(
      all.some((record) => record.type === "intent" && record.key === key),
      "DD",
      `${run.id} ${op} was called with no intent`,
    );
  }

  /** For one execution of a run's code. Every execution between two rewinds must see the same results in one order. */
  observer(machine, id) {
    const rewinds = (upTo) => this.database.records(id).slice(0, upTo).filter(isRewind).length;
    // The log may have been loaded at any time since the claim, so a rewind after that leaves the round unknown.
    const round = rewinds(this.database.lengthAtClaim.get(`${machine.name} ${id}`));
    const trace = this.#traces.get(`${id} ${round}`) ?? [];
    this.#traces.set(`${id} ${round}`, trace);
    let at = 0;
    return ({ name }, result) => {
      if (rewinds() !== round) return;
      const seen = `${name}: ${JSON.stringify(result)}`;
      trace[at] ??= seen;
      this.check(trace[at] === seen, "RD", `${id} saw ${seen} where it once saw ${trace[at]}`);
      at++;
    };
  }

  receipt(run, ask, value, outcome) {
    this.#receipts.push({ run, ask, value, outcome });
    this.count(outcome);
  }

  /** Once all is healed and has had its time. */
  finish(provider) {
    for (const [id, { head }] of this.database.runs) {
      const records = this.database.records(id);
      const own = records.slice(head.base?.length ?? 0);
      for (const { type } of own) this.count(type);
      this.check(
        ["done", "failed", "cancelled"].includes(head.status) && head.due === null && head.owner === null,
        "LV",
        `${id} is ${head.status} ${head.blocked ?? ""}`,
      );
      this.#checkEffects(id, own, head.status, provider);
      this.#checkPins(id, records, head);
      if (head.base) this.check(own[1].value === JSON.stringify(id), "FD", `${id} did not get its own answer`);
    }
    this.#checkAnswers();
    const { postings } = this.database;
    const recorded = [...this.database.runs.values()].flatMap(({ entries }) =>
      entries.filter(({ record }) => record.acted),
    );
    this.check(
      new Set(postings).size === postings.length && postings.length === recorded.length,
      "EO",
      `the postings are ${postings}`,
    );
  }

  #checkEffects(id, own, status, provider) {
    const succeeded = ({ type, happened }) => type === "result" || (type === "resolution" && happened);
    for (const intent of own.filter(({ type }) => type === "intent")) {
      const about = own.filter(
        ({ op, type, position }) => op === intent.op && type !== "end" && position >= intent.position,
      );
      if (about.slice(1).some(({ type }) => type === "intent")) continue;
      const happened = succeeded(about.at(-1));
      const endedFirst = this.#rollback && status !== "done" && about.at(-1).at <= this.#rollback.at;
      if (endedFirst && !happened && provider.happened(intent.key)) {
        this.count("lost attempt in a run that ended first, as documented");
        continue;
      }
      this.check(
        happened === provider.happened(intent.key),
        "DD",
        `${id} ${intent.op} is recorded as ${about.at(-1).type}, but fired: ${!happened}`,
      );
      const undone = own.some((record) => record.op === `${intent.op}/$undo` && succeeded(record));
      if (intent.undoable)
        this.check(undone === (happened && status !== "done"), "undo", `${id} ${intent.op} in a run that is ${status}`);
    }
  }

  #checkPins(id, records, head) {
    const { runs } = this.database;
    const family = (run) => [run.id, ...(runs.has(run.parent) ? family(runs.get(run.parent).head) : [])];
    // A worker that outlives a failover can start the child of a run that is gone.
    if (this.#rollback && runs.get(family(head).at(-1)).head.parent) return;
    if (family(head).some((run) => this.database.records(run).some(isRewind))) return;
    const first = this.database.records(family(head).at(-1)).find(({ type, inherited }) => type === "pin" || inherited);
    const rootPins = first?.pins ?? first?.inherited;
    for (const { used, op } of records)
      if (used) this.check(used.index === rootPins?.[0].version, "isolation", `${id} ${op} used ${used.index}`);
  }

  #checkAnswers() {
    for (const { run, ask, value, outcome } of this.#receipts) {
      // A receipt can arrive after a failover has lost its run.
      if (this.#rollback && !this.database.runs.has(run)) continue;
      const records = this.database.records(run).slice(this.database.runs.get(run).head.base?.length ?? 0);
      const stored = records.filter((record) => record.type === "answer" && record.value.startsWith(`"${ask} `));
      const accepted = this.#receipts.filter(
        (other) => other.run === run && other.ask === ask && other.outcome === "accepted",
      );
      this.check(stored.length <= 1 && accepted.length <= 1, "CO", `${run} ${ask} was consumed twice`);
      const counted = stored[0]?.value === JSON.stringify(value);
      const withdrawn = outcome === "conflict" && records.some(isRewind);
      this.check(
        counted === (outcome !== "conflict") || withdrawn,
        "AR",
        `${run} ${ask} was told ${outcome}, but the log has ${stored[0]?.value}`,
      );
    }
  }
}
