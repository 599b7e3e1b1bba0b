import type { Flow } from "../flow/flow.js";
import { limits } from "../limits.js";
import type { SourceFile } from "../source/files.js";

const testPath =
  /(^|\/)(tests?|__tests__|__mocks__|e2e|evals?)\/|(^|\/)(test_[^/]*|conftest|[^/]*_test)\.py$|\.(test|spec)\.\w+$/;
const telltale = /langgraph|onceward|deepagents|create_?agent|checkpointer/i;
const graphWork =
  /\b(State|Message|)Graph\b|\bcreate_?(([rR]eact|[dD]eep)?_?[aA]gent|[sS]upervisor|[sS]warm|[cC]odeact)\b|\bentrypoint\b|heckpointer["']?\s*[=:,}]|Saver\s*[(.]|\.compile\(|\bresume\s*[=:,}]|durability\s*[=:]|checkpoint_?[dD]uring|\bworkflow\s*[(<,}]|\bworkflow as /;

export const isTest = (file: SourceFile): boolean => testPath.test(file.path);

/** Files that may build or run a graph, and those that import them. Other files are followed only when they are used. */
export function startingFiles(flow: Flow): Set<SourceFile> {
  const files = [...flow.project.files.values()].filter((file) => !isTest(file));
  const found = new Set(files.filter(({ text }) => telltale.test(text) && graphWork.test(text)));
  if (found.size === 0) return found;
  const importers = new Map<SourceFile | undefined, SourceFile[]>();
  for (const file of files) {
    if (found.has(file)) continue;
    for (const target of flow[file.language].mentioned(file)) {
      const known = importers.get(target);
      if (known) known.push(file);
      else importers.set(target, [file]);
    }
  }
  for (let hop = 0; hop < limits.importerHops; hop++) {
    for (const file of [...found]) for (const importer of importers.get(file) ?? []) found.add(importer);
  }
  return found;
}
