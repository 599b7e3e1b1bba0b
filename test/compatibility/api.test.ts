import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { surface } from "./surface.js";

test("nothing that was released is gone or changed, and all that is new is on record", async () => {
  const today = surface();
  const released = readFileSync(new URL("api.txt", import.meta.url), "utf8")
    .split("\n")
    .filter(Boolean);
  expect(
    released.filter((line) => !today.includes(line)),
    "Users' programs may rest on these. If every such program still works, edit the line in api.txt.",
  ).toEqual([]);
  await expect(
    `${today.join("\n")}\n`,
    "Record additions with: npx vitest run test/compatibility -u",
  ).toMatchFileSnapshot("api.txt");
});
