import { expect, test } from "vitest";
import { type Order, planOf } from "./history.js";
import { judgeMemory, judgeOrder } from "./judge.js";

const act = (name: string, token: string) => ({ name, token, key: `${name} ${token}` });
const answer = (token: string, outcome: string, tries = 1) => ({ token, outcome, tries });
const inDoubt = { status: "in-doubt", doubts: [{ name: "pay", key: "k" }] };

const sound: Order = {
  plan: planOf(1),
  acts: [act("reserve", ""), act("pay", "first")],
  answers: [answer("first", "accepted"), answer("second", "conflict")],
  ending: { status: "done", result: "first", doubts: [] },
};

test.each<[string, Partial<Order>]>([
  ["as planned", {}],
  ["whose answer was sent twice", { answers: [answer("first", "duplicate", 2), answer("second", "conflict")] }],
  ["in a doubt that nobody was to resolve", { plan: planOf(11), acts: [act("reserve", "")], ending: inDoubt }],
])("an order %s passes", (_, change) => {
  expect(judgeOrder({ ...sound, ...change })).toEqual([]);
});

test.each<[string, Partial<Order>]>([
  ["doubled effect", { acts: [...sound.acts, act("pay", "first")] }],
  ["stray effect", { acts: [...sound.acts, act("pay", "second")] }],
  ["missing effect", { acts: [act("reserve", "")] }],
  ["lost answer", { ending: { status: "done", result: "second", doubts: [] } }],
  ["not one winner", { answers: [answer("first", "accepted"), answer("second", "accepted")] }],
  ["unfinished", { ending: inDoubt }],
  ["unfinished", { forkToken: "forked" }],
  ["gave up", { failure: "stuck" }],
])("the judge finds: %s", (words, change) => {
  expect(judgeOrder({ ...sound, ...change })).toEqual([expect.stringContaining(words)]);
});

test("memory may swing, and may not climb", () => {
  const samples = (heap: (index: number) => number) =>
    Array.from({ length: 40 }, (_, index) => ({ heap: heap(index), resident: 1e8 }));
  expect(judgeMemory(samples((index) => 1e7 + (index % 3) * 1e7))).toEqual([]);
  expect(judgeMemory(samples((index) => 1e7 + index * 3e5))).toEqual([expect.stringContaining("memory grew: heap")]);
});
