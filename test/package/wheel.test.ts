// The wheel as a Python team gets it: from a git URL, with no checkout or npm package to fall back on.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { locate } from "../../src/tools/check/subjects/programs.js";
import { cli, root } from "../support/cli.js";
import { needs } from "../support/needs.js";
import { hasNewerNode, newerNode } from "../support/newer-node.js";
import { hasPostgres, usePostgres } from "../support/postgres.js";

const [uv] = locate(["uv"]);
const postgres = usePostgres();
const folder = mkdtempSync(join(tmpdir(), "onceward-wheel-test-"));
const [clone, app, venv] = ["clone", "app", "venv"].map((name) => join(folder, name));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(npm_|GIT_|ONCEWARD_|NODE_PATH|PYTHONPATH)/.test(name),
);
const envWith = (node: string, more = {}) => ({
  ...Object.fromEntries(inherited),
  PATH: [join(venv, "bin"), dirname(node), process.env.PATH].join(":"),
  NO_COLOR: "1",
  ...more,
});
const sh = async (command: string, env: NodeJS.ProcessEnv = envWith(newerNode)) =>
  (await promisify(execFile)("/bin/bash", ["--norc", "-c", command], { cwd: app, env })).stdout;

const program = `
import sys
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from onceward.langgraph import effect, guard

def refund(state):
    if interrupt("Refund?"):
        effect("pay", lambda _: print("paying"))
    return {}

with SqliteSaver.from_conn_string(":memory:") as saver:
    builder = StateGraph(dict).add_node(refund).add_edge(START, "refund")
    graph = guard(builder.compile(checkpointer=saver), store=sys.argv[1])
    config = {"configurable": {"thread_id": "t"}}
    ask = graph.invoke({}, config)["__interrupt__"][0].id
    graph.invoke(Command(resume={ask: True}), config)
`;

describe.runIf(hasNewerNode() && needs("uv", uv !== undefined, "Source .ci/setup/uv.sh."))("the wheel", () => {
  beforeAll(async () => {
    mkdirSync(app);
    const filter = (path: string) => !/(node_modules|__pycache__|_cache)$/.test(path);
    for (const part of [
      "src",
      "scripts",
      "subjects",
      "python",
      "package.json",
      "package-lock.json",
      "tsconfig.json",
      ".gitignore",
    ])
      cpSync(join(root, part), join(clone, part), { recursive: true, filter });
    await sh(`cd ../clone && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm t`);
    await sh(`${uv} venv -q --python python3 ../venv`);
    const packages = `"onceward[langgraph] @ git+file://localhost${clone}#subdirectory=python" langgraph-checkpoint-sqlite`;
    await sh(
      `${uv} pip install -q --python ../venv ${packages}`,
      envWith(newerNode, { npm_config_prefer_offline: "true" }),
    );
    rmSync(clone, { recursive: true });
    writeFileSync(join(app, "refund.py"), program);
  });

  test("has no native module, and guards a graph on SQLite", async () => {
    const bundle = (await sh("python -c 'import onceward._node as node; print(node.BUNDLE)'")).trim();
    const files = readdirSync(bundle, { recursive: true }) as string[];
    expect(files).toContain("sequencer.mjs");
    expect(files.filter((file) => /\.(node|so)$|node_modules/.test(file))).toEqual([]);
    expect(await sh("python refund.py guard.db")).toBe("paying\n");
    expect(await sh("onceward show t --store guard.db")).toMatch(/effect done/);
  });

  test.runIf(hasPostgres())("guards a graph on PostgreSQL, on any Node", async () => {
    expect(await sh(`python refund.py '${await postgres.url()}'`, envWith(process.execPath))).toBe("paying\n");
  });

  test("with no Node, or no sound SQLite, it names the way out", async () => {
    const noNode = { ...envWith(newerNode), PATH: join(venv, "bin") };
    for (const command of ["onceward runs", "python refund.py none.db"])
      await expect(sh(command, noNode)).rejects.toThrow("onceward[node]");
    const noDriver = envWith(newerNode, { NODE_OPTIONS: "--no-experimental-sqlite" });
    await expect(sh("python refund.py none.db", noDriver)).rejects.toThrow("onceward[node]");
  });

  test("has the whole CLI: it runs TypeScript, serves the console, checks and audits", async () => {
    expect(await sh("onceward --help")).toBe((await cli(["--help"])).stdout);
    const source = `import { workflow } from "onceward";
      export const pay = workflow("pay", {}, (ctx) => ctx.effect("pay", (): string => "paid"));`;
    writeFileSync(join(app, "pay.ts"), source);
    expect(await sh("onceward run pay.ts")).toMatch(/done[\s\S]*paid/);

    const server = spawn("onceward", ["serve", "--port", "0", "--json"], { cwd: app, env: envWith(newerNode) });
    onTestFinished(() => void server.kill("SIGKILL"));
    const { url, token } = JSON.parse(String((await once(server.stdout, "data"))[0]));
    const runs = await fetch(`${url}/api/v1/runs`, { headers: { authorization: `Bearer ${token}` } });
    expect([(await fetch(`${url}/console/main.js`)).status, (await runs.json()).runs.length]).toEqual([200, 1]);
    server.kill("SIGTERM");
    expect(await once(server, "exit")).toEqual([0, null]);

    const { subjects } = JSON.parse(await sh("onceward check onceward --scenario kill-between --json"));
    expect(subjects[0].cells).toMatchObject([{ verdict: "pass" }]);
    const audit = "audit . --fail-on never";
    expect(await sh(`onceward ${audit}`)).toBe((await cli(audit.split(" "), { cwd: app })).stdout);
  });
});
