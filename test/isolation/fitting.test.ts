import fc from "fast-check";
import { expect, test } from "vitest";
import { apply } from "../../src/core/fold.js";
import { findMisfit } from "../../src/core/isolation.js";
import { copyState, emptyState } from "../../src/core/state.js";

const [name, version] = [fc.constantFrom("a", "b", "c", "d"), fc.constantFrom("1", "2")];
const requires = fc.dictionary(name, fc.array(version, { minLength: 1, maxLength: 2 }), { maxKeys: 2 });
const pins = fc.array(fc.record({ name, version, requires }, { requiredKeys: ["name", "version"] }), { maxLength: 3 });
const change = fc.record({ type: fc.constantFrom("pin", "join", "rebind"), pins, compatibility: fc.boolean() });

test("the sequencer's shortcut finds the same misfit as a look at every pin", () => {
  const agrees = fc.property(fc.array(change), (changes) => {
    let state = emptyState();
    for (const [at, { type, pins, compatibility }] of changes.entries()) {
      const isolation = { stability: false, compatibility, inheritance: false };
      state = copyState(state);
      apply(state, { type, at, op: `${at}`, ok: true, value: "null", pins, isolation });
      const probed = copyState(state);
      apply(probed, { type: "pin", at, pins: [], isolation: { ...isolation, compatibility: true } });
      expect(probed.obstacle).toEqual(findMisfit(state.pins));
    }
  });
  fc.assert(agrees, { seed: 5, numRuns: 1000 });
});
