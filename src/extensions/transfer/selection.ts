// Which runs and cells an export holds, a page at a time. Runs come oldest first, so a base is before its forks.
import { OncewardError, quote } from "../../core/errors.js";
import { stemsOf } from "../../engine/seam.js";
import type { Cell, Filter, Head, Store } from "../../store/store.js";

const pageSize = 500;

export async function* headPages(store: Store, ids: readonly string[] | undefined): AsyncGenerator<Head[]> {
  if (ids) yield await family(store, ids);
  else yield* pages(store, {});
}

async function* pages(store: Store, filter: Pick<Filter, "parent" | "base" | "idPrefix">): AsyncGenerator<Head[]> {
  for (let after: number | undefined; ; ) {
    const page = await store.list({ ...filter, oldestFirst: true, after, limit: pageSize });
    if (page.length === 0) return;
    yield page;
    after = page.at(-1)?.serial;
  }
}

/** These runs and all that are tied to them. One that moved without its child or successor would start that again. */
async function family(store: Store, ids: readonly string[]): Promise<Head[]> {
  const heads: Head[] = [];
  const wanted = new Set(ids);
  const stems = new Set<string>();
  for (const id of wanted) {
    const head = (await store.read(id, 0, 0))?.head;
    if (!head && ids.includes(id)) {
      const message = `There is no run ${quote(id)} in this store. Check the id and the store, or list the runs.`;
      throw new OncewardError("unknown-run", message, { run: id });
    }
    if (!head) continue;
    heads.push(head);
    if (head.parent !== null) wanted.add(head.parent);
    if (head.base) wanted.add(head.base.id);
    for (const filter of [{ parent: id }, { base: id }]) {
      for await (const page of pages(store, filter)) for (const relative of page) wanted.add(relative.id);
    }
    for (const stem of stemsOf(id).filter((one) => !stems.has(one))) {
      stems.add(stem);
      for (const generation of await generations(store, stem, head.workflow)) wanted.add(generation);
    }
  }
  return heads.sort((a, b) => a.serial - b.serial);
}

/** By their ids alone, so that a damaged or pruned log hides none. */
async function generations(store: Store, stem: string, workflow: string): Promise<string[]> {
  const first = (await store.read(stem, 0, 0))?.head;
  const found = first ? [first] : [];
  for await (const page of pages(store, { idPrefix: `${stem}~` })) found.push(...page);
  return found.filter((head) => head.workflow === workflow && stemsOf(head.id).includes(stem)).map(({ id }) => id);
}

export async function* allCells(store: Store): AsyncGenerator<Cell & { key: string }> {
  for (let after: string | undefined; ; ) {
    const keys = await store.cellKeys(after, pageSize);
    if (keys.length === 0) return;
    const cells = await store.cells(keys);
    for (const [index, key] of keys.entries()) yield { ...(cells[index] as Cell), key };
    after = keys.at(-1);
  }
}
