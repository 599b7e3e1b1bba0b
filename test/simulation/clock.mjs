// Virtual time and seeded randomness. Nothing else in a simulation may differ between two runs of one seed.
export function randomFrom(seed) {
  let state = seed >>> 0;
  const next = () => {
    state = (state + 0x9e3779b9) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
  const below = (bound) => Math.floor(next() * bound);
  return { next, below, chance: (odds) => next() < odds, pick: (items) => items[below(items.length)] };
}

export class Clock {
  now = 1_000_000;
  /** Latest first, so that the next one is popped. */
  #timers = [];

  after(ms, action) {
    const timer = { at: this.now + Math.max(0, Math.ceil(ms)), action };
    let index = this.#timers.length;
    while (index > 0 && this.#timers[index - 1].at <= timer.at) index--;
    this.#timers.splice(index, 0, timer);
    return () => {
      timer.action = undefined;
    };
  }

  sleep(ms) {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Runs timers one by one, each with all the microtasks and ticks that follow from it, until `done` says so. */
  run(done) {
    return new Promise((resolve) => {
      const turn = () => {
        if (done() || this.#timers.length === 0) return resolve();
        let timer = this.#timers.pop();
        while (!timer.action && this.#timers.length > 0) timer = this.#timers.pop();
        this.now = Math.max(this.now, timer.at);
        setImmediate(turn);
        timer.action?.();
      };
      setImmediate(turn);
    });
  }
}
