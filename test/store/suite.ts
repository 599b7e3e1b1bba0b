// Every store is held to src/store/store.ts by these tests.
import { describe, onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.js";
import type { Subject } from "./fixtures.js";
import { cellTests } from "./parts/cells.js";
import { leaseTests } from "./parts/leases.js";
import { listTests } from "./parts/lists.js";
import { logTests } from "./parts/logs.js";
import { pruneTests } from "./parts/pruning.js";
import { sharingTests } from "./parts/sharing.js";
import { transactionTests } from "./parts/transactions.js";

export async function openForTest(location: string) {
  const store = await openStore(location);
  onTestFinished(() => store.close());
  return store;
}

export function storeSuite(kind: Omit<Subject, "open" | "fresh">): void {
  const subject = { ...kind, open: openForTest, fresh: async () => openForTest(await kind.location()) };
  describe("logs", () => logTests(subject));
  describe("lists", () => listTests(subject));
  describe("transactions", () => transactionTests(subject));
  describe("leases", () => leaseTests(subject));
  describe("cells", () => cellTests(subject));
  describe("pruning", () => pruneTests(subject));
  describe("several connections", () => sharingTests(subject));
}
