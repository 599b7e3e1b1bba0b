import { expect, test } from "vitest";
import { startProcess, World } from "../support/processes.js";
import { onEveryStore } from "../support/stores.js";
import { dump } from "./database.js";

onEveryStore((fresh, kind) => {
  test("20: a bearer token that is fetched where it is used never reaches the store", async () => {
    const store = await fresh();
    const world = new World();
    let edition = 1;
    world.replies.vault = (account) => `Bearer-${account}-${edition}`;
    const options = { store, lease: kind === "sqlite" ? "1h" : "1500ms" };
    const worker = () => startProcess(new URL("secret-worker.mjs", import.meta.url), world, options);
    const first = worker();
    await first.call("start", "sync", { account: "acme" }, { id: "run" });
    await first.call("settled", "run");
    await first.kill();

    edition = 2;
    const second = worker();
    await second.call("answer", "run", "approve", true);
    expect((await second.call("settled", "run")).status).toBe("done");
    expect(world.of("api").at(0)).toEqual({ path: "read", token: "Bearer-acme-1" });
    expect(world.of("api").at(-1)).toEqual({ path: "write", token: "Bearer-acme-2" });

    await second.call("start", "slips", undefined, { id: "slips" });
    expect((await second.call("settled", "slips")).result).toEqual(["unstorable-value", { message: "401" }]);
    // These two leaks show that the search below would find one.
    await second.call("start", "careless", { account: "returned" }, { id: "careless" });
    await second.call("settled", "careless");
    await second.kill();
    expect(new Set((await dump(store)).match(/Bearer-[a-z]+/g))).toEqual(new Set(["Bearer-returned", "Bearer-thrown"]));
  });
});
