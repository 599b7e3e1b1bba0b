// The same tests on the oldest LangGraph that the guard supports.
import { createRequire } from "node:module";
import { StateGraph } from "@langchain/langgraph";
import * as oldest from "langgraph-oldest";
import { expect, test, vi } from "vitest";
import "./answers.test.js";
import "./effects.test.js";
import "./state.test.js";

vi.mock("@langchain/langgraph", () => import("langgraph-oldest"));

test("these ran on the first version of the peer range", () => {
  const require = createRequire(import.meta.url);
  const range = require("../../package.json").peerDependencies["@langchain/langgraph"];
  expect(range).toBe(`^${require("langgraph-oldest/package.json").version}`);
  expect(StateGraph).toBe(oldest.StateGraph);
});
