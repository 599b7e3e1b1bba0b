import { describe } from "vitest";
import { hasPostgres, usePostgres } from "../support/postgres.js";
import { storeSuite } from "./suite.js";

// With no autovacuum, only the store under test uses up transaction ids.
const postgres = usePostgres({ autovacuum: "off" });

describe.runIf(hasPostgres())("PostgreSQL", () => {
  storeSuite({
    location: postgres.url,
    placeholder: "$1",
    async tamper(url, text) {
      const schema = new URL(url).searchParams.get("schema");
      await (await postgres.cluster()).sql(text.replace("RECORDS", `${schema}.records`));
    },
    async commits() {
      const [{ next }] = await (await postgres.cluster()).sql(
        "SELECT txid_snapshot_xmax(txid_current_snapshot()) AS next",
      );
      return Number(next);
    },
  });
});
