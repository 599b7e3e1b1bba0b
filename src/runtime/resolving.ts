// Finding out what resource names mean now.
import { messageOf, OncewardError, quote } from "../core/errors.js";
import { findMisfit, withPins } from "../core/isolation.js";
import type { Pin } from "../core/records.js";
import { type Host, pause } from "./host.js";
import { type Resource, toPin } from "./workflow/resource.js";

/** Rejects with `resource-gone`. */
export async function resolveNow(resource: Resource): Promise<Pin> {
  try {
    return toPin(resource.name, await resource.resolve());
  } catch (error) {
    const message = `${quote(resource.name)} cannot be resolved (${messageOf(error)}). Publish it, or mend its resolver.`;
    throw new OncewardError("resource-gone", message, { resource: resource.name }, { cause: error });
  }
}

const mostReadings = 8;

/**
 * Names are read one by one, so a publish can land between two of them. Two equal readings in a row show a set that
 * was current at one instant. If publishing never rests, the last reading that fits together is taken.
 */
export async function resolveTogether(host: Host, resources: readonly Resource[], mustFit: boolean): Promise<Pin[]> {
  const read = () => Promise.all(resources.map(resolveNow));
  const fits = (pins: Pin[]) => !mustFit || findMisfit(withPins(new Map(), pins)) === undefined;
  let last = await read();
  let lastThatFits = fits(last) ? last : undefined;
  for (let readings = 1; resources.length > 1 && readings < mostReadings; readings++) {
    if (!fits(last)) await pause(host, 2 ** readings);
    const next = await read();
    if (fits(next) && next.every(({ version }, index) => version === last[index]?.version)) return next;
    last = next;
    if (fits(next)) lastThatFits = next;
  }
  return lastThatFits ?? last;
}
