// Seeded properties of the sequencer, over command sequences that no sane runtime would send as well as those it does.
import fc from "fast-check";
import { expect, test } from "vitest";
import { forkPoint } from "../../src/core/asks.js";
import { apply, fold } from "../../src/core/fold.js";
import { levels } from "../../src/core/isolation.js";
import { limits } from "../../src/core/limits.js";
import { confinedTo, decide } from "../../src/core/sequencer.js";
import { copyState } from "../../src/core/state.js";

const settings = { seed: 20_260_803, numRuns: 1000 };
const start = { type: "start", at: 0, id: "run", workflow: "w", nonce: "n", value: "0", digest: "0" };
const is = fc.constant;
const of = fc.constantFrom;
const value = of("1", "2");
const effect = of("pay", "mail");
const retryAt = of(undefined, 0);
const pins = of("v1", "v2").map((version) => [{ name: "index", version }]);
const record = (shape) => fc.record(shape, { noNullPrototype: true });

const ownerRequest = fc.oneof(
  is({ type: "advance" }),
  {
    weight: 4,
    arbitrary: record({ type: is("admit"), op: effect, key: of("k1", "k2"), recovery: of("hold", "retry", "lookup") }),
  },
  record({ type: is("complete"), op: effect, kind: is("effect"), value }),
  record({ type: is("fail"), op: effect, kind: is("effect"), value, retryAt }),
  record({ type: is("doubt"), op: effect, cause: of("threw", "invalid-result"), retryAt }),
  record({ type: of("complete", "fail"), op: is("step"), kind: is("step"), value }),
  {
    weight: 2,
    arbitrary: record({ type: is("ask"), op: of("a", "b"), value, digest: value, timeout: of(undefined, 3) }),
  },
  record({ type: is("wait"), op: of("w", "w#2"), name: is("w") }),
  record({ type: is("pin"), pins, isolation: is(levels.snapshot) }),
);
const move = fc.oneof(
  { weight: 30, arbitrary: record({ request: ownerRequest, stale: of(false, false, false, false, true) }) },
  {
    weight: 8,
    arbitrary: value.chain((v) =>
      record({ command: record({ type: is("answer"), ask: of("a", "b", "a~1"), value: is(v), digest: is(v) }) }),
    ),
  },
  { weight: 5, arbitrary: record({ resolve: effect, happened: fc.boolean() }) },
  {
    weight: 2,
    arbitrary: record({ command: record({ type: is("signal"), name: is("w"), value, key: of(undefined, "k") }) }),
  },
  { weight: 4, arbitrary: is({ takeover: true }) },
  { weight: 1, arbitrary: record({ command: record({ type: is("rebind"), pins, reason: is("why") }) }) },
  {
    weight: 1,
    arbitrary: of(
      { command: { type: "cancel" } },
      { command: { type: "retry" } },
      { request: { type: "finish", status: "failed", value: "0" } },
    ),
  },
);
const moves = fc.array(move, { minLength: 10, maxLength: 60 });

/** Plays the moves, and calls `each` with every decision before it is applied. */
function play(sequence, each = (_step) => {}) {
  const log = [start];
  const state = fold(log);
  let epoch = 1;
  for (const [now, next] of sequence.entries()) {
    if (next.takeover) epoch++;
    const doubt = state.ops.get(next.resolve)?.handle ?? "none";
    const command = next.request
      ? { ...next.request, fence: { epoch: next.stale ? epoch - 1 : epoch, round: state.round } }
      : next.resolve
        ? { type: "resolve", doubt, happened: next.happened, value: "1", digest: `${next.happened}` }
        : next.command;
    if (!command) continue;
    const decision = decide(state, command, { now, epoch });
    each({ state, command, decision, moment: { now, epoch }, stale: next.stale });
    for (const made of decision.records ?? []) apply(state, log[log.push(made) - 1]);
  }
  return { log, state };
}

const holds = (check) =>
  fc.assert(
    fc.property(moves, (sequence) => void check(sequence)),
    settings,
  );

test("RD: the state is a function of the log, also as it is stored, and deciding changes nothing", () =>
  holds((sequence) => {
    const { log, state } = play(sequence);
    expect(fold(JSON.parse(JSON.stringify(log)))).toEqual(state);
  }));

test("a stale epoch appends nothing", () =>
  holds((sequence) =>
    play(sequence, ({ stale, decision }) => stale && expect(decision).toEqual({ refused: "stale-epoch" })),
  ));

test("CO and AR: an ask takes one answer, in time, and every other answerer is told the truth", () => {
  let accepted = 0;
  holds((sequence) => {
    const winners = new Map();
    play(sequence, ({ state, command, decision, moment }) => {
      if (command.type !== "answer") return;
      if (decision.refused === "duplicate") expect(winners.get(command.ask)).toBe(command.value);
      if (!decision.records) return;
      expect([winners.has(command.ask), state.end]).toEqual([false, undefined]);
      expect(moment.now).toBeLessThan(state.ops.get(decision.records[0].op).deadline ?? Infinity);
      winners.set(command.ask, command.value);
      accepted++;
    });
  });
  expect(accepted).toBeGreaterThan(100);
});

test("EO and DD: an effect is called again only if it is known not to have happened, or under its key with leave", () => {
  let repeats = 0;
  holds((sequence) => {
    const { log } = play(sequence);
    for (const op of ["pay", "mail"]) {
      const own = log.filter((made) => made.op === op);
      for (const [at, made] of own.entries()) {
        if (made.type !== "intent" || at === 0) continue;
        const before = own[at - 1];
        const intent = own.slice(0, at).findLast(({ type }) => type === "intent");
        const didNotHappen = before.type === "failure" || (before.type === "resolution" && !before.happened);
        const mayRepeat = before.type === "doubt" && intent.recovery === "retry" && before.cause !== "invalid-result";
        expect([didNotHappen || mayRepeat, made.key]).toEqual([true, intent.key]);
        repeats++;
      }
    }
  });
  expect(repeats).toBeGreaterThan(50);
});

test("FD: a fork gets its own answer, unless an effect is unsettled at the cut", () =>
  holds((sequence) => {
    const { log, state } = play(sequence);
    const cut = forkPoint(state, "a");
    if (cut === undefined) return;
    const prefix = fold(log.slice(0, cut));
    const decision = decide(
      prefix,
      { type: "fork", id: "fork", nonce: "m", ask: "a", value: "3", digest: "3" },
      { now: 99, epoch: 0 },
    );
    const unsettled = [...prefix.ops.values()].some(({ kind, phase }) => kind === "effect" && phase !== "settled");
    expect(decision.refused).toBe(unsettled ? "unsettled" : undefined);
    if (!unsettled) expect(fold([...log.slice(0, cut), ...decision.records]).ops.get("a").outcome.value).toBe("3");
  }));

test("commands that are confined to different operations can be decided on one state", () =>
  holds((sequence) => {
    let last: { before; command; moment } | undefined;
    play(sequence, ({ state, command, decision, moment }) => {
      const [mine, theirs] = [confinedTo(command), last && confinedTo(last.command)];
      if (mine && theirs && mine !== theirs && last.moment.epoch === moment.epoch)
        expect(decide(last.before, command, moment)).toEqual(decision);
      last = { before: copyState(state), command, moment };
    });
  }));

test("a full run takes no new work, and still settles its effects and ends", () => {
  const state = fold([start, { type: "intent", at: 0, op: "pay", key: "k", epoch: 1, recovery: "hold" }]);
  const refusal = (request) =>
    decide(state, { ...request, fence: { epoch: 1, round: 0 } }, { now: 0, epoch: 1 }).refused;
  state.length = limits.recordsPerRun - 1;
  expect(refusal({ type: "sleep", op: "s", duration: 1 })).toBeUndefined();
  state.length++;
  expect(refusal({ type: "sleep", op: "s", duration: 1 })).toBe("limit-exceeded");
  expect(refusal({ type: "complete", op: "s", kind: "step", value: "1" })).toBe("limit-exceeded");
  expect(refusal({ type: "complete", op: "pay", kind: "effect", value: "1" })).toBeUndefined();
  apply(state, { type: "result", at: 0, op: "pay", kind: "effect", value: "1" });
  expect(refusal({ type: "finish", status: "failed", value: "1" })).toBeUndefined();
});
