// The package as a newcomer gets it, outside the checkout, with the README as the script.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { root } from "../support/cli.js";
import { needs } from "../support/needs.js";
import { hasNewerNode, newerNode } from "../support/newer-node.js";

const folder = mkdtempSync(join(tmpdir(), "onceward-install-"));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

// npm passes its own settings down to scripts, and they would point a nested npm back at the checkout.
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|GIT_|ONCEWARD_STORE)/.test(name))),
  NO_COLOR: "1",
};
const sh = async (cwd: string, command: string) =>
  (await promisify(execFile)("bash", ["--norc", "-c", command], { cwd, env })).stdout;
const readme = readFileSync(join(root, "README.md"), "utf8");
const blocks = (language: string) =>
  [...readme.matchAll(new RegExp(`\`\`\`${language}\\n([\\s\\S]*?)\`\`\``, "g"))].map(([, code]) => code);

describe("from npm pack", () => {
  const app = join(folder, "app");

  beforeAll(async () => {
    // A copy is packed, since packing builds, and other tests are using the checkout's build.
    const copy = join(folder, "copy");
    const { files, scripts: _scripts, ...manifest } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    const filter = (path: string) => !/node_modules$/.test(path);
    for (const part of files.filter((name) => !name.startsWith("!")))
      cpSync(join(root, part), join(copy, part), { recursive: true, filter });
    writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, files }));
    const tarball = (await sh(copy, "npm pack --silent")).trim();
    mkdirSync(app);
    writeFileSync(join(app, "package.json"), '{ "type": "module" }');
    const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
    const pinned = ["better-sqlite3", "zod", "@types/node"].map(
      (name) => `${name}@${packages[`node_modules/${name}`].version}`,
    );
    await sh(app, `npm install --ignore-scripts --prefer-offline ../copy/${tarball} ${pinned.join(" ")}`);
    // The same version is already compiled in the checkout.
    const binary = "node_modules/better-sqlite3/build/Release/better_sqlite3.node";
    cpSync(join(root, binary), join(app, binary));
  });

  test("the README's workflow, commands and program do what it says", async () => {
    const [workflow, program] = blocks("ts");
    expect(workflow).toBe(readFileSync(join(root, "examples/refund/refund.ts"), "utf8"));
    writeFileSync(join(app, "refund.ts"), workflow);
    const outputs = [];
    for (const command of blocks("sh")[2].trim().split("\n")) outputs.push(await sh(app, command));
    expect(outputs).toEqual(
      [/waiting/, /^accepted\nPaying 100 .*\n.*done/, /^duplicate(?![\s\S]*Paying)/, /effect done +pay/].map(
        (pattern) => expect.stringMatching(pattern),
      ),
    );

    writeFileSync(join(app, "main.ts"), program);
    cpSync(join(root, "test/package/types.ts"), join(app, "types.ts"));
    await sh(
      app,
      `node "${join(root, "node_modules/typescript/bin/tsc")}" --strict --module nodenext --target es2022 --types node main.ts types.ts`,
    );
    expect(await sh(app, "node main.js")).toMatch(/^Paying 40 .*\npaid\n$/);
  });

  const tool = (name: string) => `"${join(root, "test/package/tools/node_modules/.bin", name)}"`;
  const hasTools = () =>
    needs(
      "The package's tools",
      existsSync(join(root, "test/package/tools/node_modules")),
      "Run .ci/setup/package-tools.sh.",
    );

  test.runIf(hasTools())("publint and arethetypeswrong find nothing", async () => {
    await sh(
      folder,
      `${tool("publint")} --strict copy/*.tgz && ${tool("attw")} --no-definitely-typed copy/*.tgz`,
    ).catch(({ stdout, stderr }) => expect.fail(stdout + stderr));
  });

  test.runIf(hasTools())("it works under Jest with no configuration, and compiles as CommonJS", async () => {
    const project = join(app, "commonjs");
    cpSync(join(root, "test/package/commonjs"), project, { recursive: true });
    writeFileSync(join(project, "package.json"), "{}");
    const tsc = `node "${join(root, "node_modules/typescript/bin/tsc")}" --strict --target es2022 --types node`;
    await sh(project, `${tsc} --module node16 --noEmit order.ts && ${tsc} --module commonjs order.ts`);
    await sh(project, `${tool("jest")} --no-watchman`);
  });

  test.for(["esm", "cjs"] as const)("it bundles into one %s file, console and all", async (format) => {
    cpSync(join(root, "test/package/bundled.mjs"), join(app, "bundled.mjs"));
    const outfile = join(folder, `deployed-${format}`, format === "esm" ? "app.mjs" : "app.cjs");
    const options = { entryPoints: [join(app, "bundled.mjs")], bundle: true, platform: "node" } as const;
    expect((await build({ ...options, format, outfile })).warnings).toEqual([]);
    await expect(sh(dirname(outfile), `node ${outfile}`)).rejects.toThrow(/A bundle needs that package installed/);
    mkdirSync(join(dirname(outfile), "node_modules"));
    symlinkSync(join(app, "node_modules/better-sqlite3"), join(dirname(outfile), "node_modules/better-sqlite3"));
    expect(await sh(dirname(outfile), `node ${outfile}`)).toBe("paid 200 200\n");
  });

  test.runIf(hasNewerNode())(
    "on a Node with a sound SQLite of its own, it installs and runs with no compiler",
    async () => {
      const bare = join(folder, "no-compiler");
      mkdirSync(bare);
      writeFileSync(join(bare, "package.json"), '{ "type": "module", "allowScripts": { "better-sqlite3": true } }');
      // No prebuilt binary and no headers are downloaded, and the build fails.
      const noBuild = `npm_config_build_from_source=true npm_config_nodedir=${bare} CC=false CXX=false`;
      const path = `export PATH="${dirname(newerNode)}:$PATH"`;
      await sh(bare, `${path}; ${noBuild} npm install --prefer-offline ../copy/*.tgz zod`);
      expect(existsSync(join(bare, "node_modules/better-sqlite3"))).toBe(false);
      cpSync(join(root, "examples/refund/refund.ts"), join(bare, "refund.ts"));
      expect(await sh(bare, `${path}; ${blocks("sh")[2].split("\n")[0]}`)).toMatch(/waiting/);
    },
  );

  test("the check runs, and no integration was installed", async () => {
    const { subjects } = JSON.parse(await sh(app, "npx onceward check onceward --scenario kill-between --json"));
    expect(subjects[0].cells).toMatchObject([{ verdict: "pass" }]);
    expect(["pg", "ai", "@langchain"].filter((name) => existsSync(join(app, "node_modules", name)))).toEqual([]);
  });
});
