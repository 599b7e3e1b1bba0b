import { expect, test } from "vitest";
import { hasPostgres } from "../support/postgres.js";
import { check, notPassed } from "./support.js";

test.for(["onceward", ...(hasPostgres() ? ["onceward-postgres"] : [])])(
  "%s passes all 22 scenarios",
  { timeout: 600_000 },
  async (name) => {
    const { code, cells } = await check([name]);
    expect(notPassed(cells)).toEqual({});
    expect(Object.keys(cells)).toHaveLength(22);
    expect(code).toBe(0);
  },
);
