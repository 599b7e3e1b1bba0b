import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasPostgres, usePostgres } from "../support/postgres.js";
import { check } from "./support.js";

const postgres = usePostgres();

describe.runIf(hasPostgres())("--postgres-url", () => {
  const checkOn = (url: URL) =>
    check(["onceward-postgres", "--scenario", "recover-twice", "--postgres-url", url.href], {
      env: { ONCEWARD_INITDB: "/none" },
    });
  const serverUrl = async () => Object.assign(new URL(await postgres.url()), { search: "" });

  test("uses the given server, and leaves no database on it", { timeout: 600_000 }, async () => {
    const url = await serverUrl();
    const client = new pg.Client({ connectionString: url.href });
    await client.connect();
    onTestFinished(() => client.end());
    const databases = async () => (await client.query("SELECT datname FROM pg_database ORDER BY 1")).rows;
    const before = await databases();
    expect((await checkOn(url)).cells["recover-twice"].verdict).toBe("pass");
    expect(await databases()).toEqual(before);
  });

  test("a refusal is unknown, and shows no password", async () => {
    const { code, report } = await checkOn(
      Object.assign(await serverUrl(), { username: "no_one", password: "hunter2" }),
    );
    expect(report.subjects[0].cells[0].observed).toContain("PostgreSQL refused the check");
    expect(JSON.stringify(report)).not.toContain("hunter2");
    expect(code).toBe(2);
  });
});
