import type { Filter } from "../store.js";
import { toText } from "./wire.js";

/**
 * The query for one page of runs, as a JSON array. It always walks the index of the narrowest filter in order, so that
 * a page costs the same in a store of any size.
 */
export function listQuery(s: string, filter: Filter): { expression: string; values: unknown[] } {
  const values: unknown[] = [];
  const parameter = (value: string | number) => `$${values.push(typeof value === "string" ? toText(value) : value)}`;
  const direction = filter.oldestFirst ? "ASC" : "DESC";
  const limit = parameter(filter.limit);

  const page = (status: string | undefined): string => {
    const { tag, parent, base, workflow } = filter;
    const [lead, ...others] = Object.entries({ tag, parent, base, status, workflow }).flatMap(([column, value]) =>
      value === undefined ? [] : [{ column, value: parameter(value) }],
    );
    const serial = tag === undefined ? "serial" : "run";
    const walk = ["true"];
    // Given `=`, the planner may walk all runs by serial in the hope of early matches. A range leaves it one order.
    if (lead) walk.push(`${lead.column} BETWEEN ${lead.value} AND ${lead.value}`);
    if (filter.after !== undefined) walk.push(`${serial} ${filter.oldestFirst ? ">" : "<"} ${parameter(filter.after)}`);
    const checks = others.map(({ column, value }) => ` AND ${column} = ${value}`).join("");
    const source =
      tag === undefined
        ? `${s}.runs r WHERE ${walk.join(" AND ")}${checks}`
        : `${s}.tags, LATERAL (SELECT * FROM ${s}.runs WHERE serial = run${checks} OFFSET 0) r
           WHERE ${walk.join(" AND ")}`;
    const order = `${lead ? `${lead.column} ${direction}, ` : ""}${serial} ${direction}`;
    return `(SELECT r.* FROM ${source} ORDER BY ${order} LIMIT ${limit})`;
  };

  const pages = (filter.status ? [...new Set(filter.status)] : [undefined]).map(page).join(" UNION ALL ");
  const expression = `(SELECT coalesce(json_agg(page ORDER BY serial ${direction}), '[]')
    FROM (SELECT * FROM (${pages}) pages ORDER BY serial ${direction} LIMIT ${limit}) page)`;
  return { expression, values };
}
