// Shared reads: the heads that are asked for in one turn of the event loop are fetched by one statement.
import type { Head } from "../store.js";

const headsPerRead = 256;

interface Group {
  readonly ids: string[];
  readonly heads: Promise<(Head | undefined)[]>;
}

export class Heads {
  private group?: Group;

  constructor(private readonly fetch: (ids: readonly string[]) => Promise<(Head | undefined)[]>) {}

  async read(id: string): Promise<Head | undefined> {
    if (!this.group || this.group.ids.length >= headsPerRead) this.group = this.gather();
    const { ids, heads } = this.group;
    const place = ids.push(id) - 1;
    return (await heads)[place];
  }

  private gather(): Group {
    const ids: string[] = [];
    const heads = new Promise((resolve) => setImmediate(resolve)).then(() => {
      if (this.group?.ids === ids) this.group = undefined;
      return this.fetch(ids);
    });
    return { ids, heads };
  }
}
