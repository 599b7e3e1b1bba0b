// One simulated process: its host and its connection to the database, which can be slow, fail, freeze and die.
export class Machine {
  dead = false;
  #thawsAt = 0;
  #ids = 0;
  #rollbacksAtAppend;

  /** `weather.faults` is the odds that a call to the store goes wrong. */
  constructor(name, { build, clock, random, database, weather }) {
    Object.assign(this, { name, build, clock, random, database, weather, release: weather.releases.current });
    this.host = {
      elapsed: () => clock.now,
      after: (ms, then) => this.after(ms, then),
      uuid: () => `${name}-${++this.#ids}`,
      random: random.next,
    };
    this.store = {
      now: () => clock.now,
      watch: (listener) => this.#watch(listener),
      transaction: (work) => this.#transaction(work),
    };
    this.#rollbacksAtAppend = database.rollbacks;
    this.store.append = (write) => this.#append(write);
    for (const method of ["read", "list", "tags", "renew", "claim", "owned", "retire", "cells", "swap"]) {
      this.store[method] = (...args) => this.#call(() => database[method](...args));
    }
  }

  freeze(ms) {
    this.#thawsAt = this.clock.now + ms;
  }

  after(ms, then) {
    const fire = () => {
      if (this.dead) return;
      // What was waiting comes in no particular order after a thaw.
      if (this.clock.now < this.#thawsAt)
        callOff = this.clock.after(this.#thawsAt - this.clock.now + this.random.below(3), fire);
      else then();
    };
    let callOff = this.clock.after(ms, fire);
    return () => callOff();
  }

  sleep(ms) {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Like PostgreSQL's store, it fails the first append that comes to another server. */
  #append(write) {
    const meantFor = this.#rollbacksAtAppend;
    return this.#call(() => {
      if (meantFor === this.database.rollbacks) return this.database.append(write);
      throw new this.build.OncewardError("store-unavailable", "Simulated: another server.");
    }).catch((error) => {
      if (error.code === "store-unavailable") this.#rollbacksAtAppend = this.database.rollbacks;
      throw error;
    });
  }

  #call(work) {
    const { random, clock, database } = this;
    const { rollbacks } = database;
    const fault =
      random.chance(this.weather.faults) && random.pick(["failed", "full", "lost reply", "lands late", "slow reply"]);
    return new Promise((resolve, reject) => {
      if (this.dead) return;
      const fail = () =>
        reject(
          new this.build.OncewardError(fault === "full" ? "store-full" : "store-unavailable", `Simulated: ${fault}.`),
        );
      if (fault && fault !== "slow reply") this.after(5, fail);
      if (fault === "failed" || fault === "full") return;
      // A request that was sent arrives, even if its sender has died.
      clock.after(random.below(fault === "lands late" ? 200 : 3), () => {
        // A rollback cuts the connections, and what was on its way is lost.
        if (database.rollbacks !== rollbacks) return void this.after(5, fail);
        try {
          const result = work();
          if (!fault || fault === "slow reply") this.after(random.below(fault ? 700 : 3), () => resolve(result));
        } catch (error) {
          this.after(0, () => reject(error));
        }
      });
    });
  }

  /** Where a real store would have made others wait for the lock, this one fails the commit. */
  async #transaction(work) {
    const [writes, postings] = [[], []];
    const { rollbacks } = this.database;
    const result = await work({
      read: this.store.read,
      append: async (write) => writes.push(write) > 0,
      query: async (_text, [posting]) => [postings.push(posting)],
    });
    await this.#call(() => {
      if (this.database.rollbacks !== rollbacks || !writes.every((write) => this.database.accepts(write)))
        throw new this.build.OncewardError("store-unavailable", "Simulated: aborted.");
      for (const write of writes) this.database.append(write);
      this.database.postings.push(...postings);
    });
    return result;
  }

  #watch(listener) {
    const hear = (id) =>
      this.dead || this.random.chance(this.weather.faults * 3) || this.after(this.random.below(4), () => listener(id));
    this.database.listeners.add(hear);
    return () => this.database.listeners.delete(hear);
  }
}
