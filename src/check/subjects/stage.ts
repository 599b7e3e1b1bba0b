import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { packageRoot } from "../workspace.js";
import { builtInFolder } from "./manifest.js";

/**
 * Lays out a Node subject so that plain module resolution finds the right things, without writing to the package:
 *
 *     node_modules/                    the subject's installed packages
 *     subjects/NAME/                   the adapter, and its siblings
 *     subjects/node_modules/onceward/  a copy, since a link would look for its optional peers beside the original
 */
export function stage(into: string, folder: string, installed: string): { folder: string; onceward: string } {
  const subjects = join(into, "subjects");
  const staged = join(subjects, basename(folder));
  const filter = (path: string) => !["node_modules", ".git"].includes(basename(path));
  if (dirname(folder) === builtInFolder) cpSync(builtInFolder, subjects, { recursive: true, filter });
  else cpSync(folder, staged, { recursive: true, filter });
  writeFileSync(join(subjects, "package.json"), '{ "type": "module" }');
  symlinkSync(join(installed, "node_modules"), join(into, "node_modules"));

  const onceward = join(subjects, "node_modules", "onceward");
  const manifest = join(packageRoot, "package.json");
  cpSync(manifest, join(onceward, "package.json"));
  cpSync(join(packageRoot, "dist"), join(onceward, "dist"), {
    recursive: true,
    filter: (path) => !path.endsWith(".d.ts"),
  });
  const require = createRequire(manifest);
  for (const name of Object.keys(JSON.parse(readFileSync(manifest, "utf8")).dependencies)) {
    const found = (require.resolve.paths(name) ?? [])
      .map((modules) => join(modules, name))
      .find((path) => existsSync(path));
    if (!found) continue;
    const link = join(onceward, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(realpathSync(found), link);
  }
  return { folder: staged, onceward };
}
