import { messageOf, OncewardError, quote } from "../../core/errors.js";
import { pinKey } from "../../core/isolation.js";
import type { Resource } from "../workflow/resource.js";
import type { Callouts } from "./callouts.js";

/** The versions that one stretch of a run has loaded. A resumed run loads them again, and so learns if one is gone. */
export class Versions {
  private readonly loaded = new Map<string, { resource: Resource; version: string; value: Promise<unknown> }>();

  constructor(private readonly callouts?: Callouts) {}

  /** For a call of a resource's own code. */
  awaiting<Result>(call: Promise<Result>): Promise<Result> {
    return this.callouts?.during("resource", call) ?? call;
  }

  /** Loads each version again, as a new replay would. False if one is gone. */
  async reload(): Promise<boolean> {
    const known = [...this.loaded.values()];
    this.loaded.clear();
    const loads = await Promise.allSettled(known.map(({ resource, version }) => this.load(resource, version)));
    return loads.every(({ status }) => status === "fulfilled");
  }

  /** Rejects with `resource-gone`. It never falls back to another version. */
  load(resource: Resource, version: string): Promise<unknown> {
    const known = this.loaded.get(resource.name);
    if (known?.version === version) return known.value;
    const value = this.awaiting(loadVersion(resource, version));
    this.loaded.set(resource.name, { resource, version, value });
    return value;
  }
}

export async function loadVersion(resource: Resource, version: string): Promise<unknown> {
  let why = "is gone";
  try {
    const value = await resource.load(version);
    if (value !== undefined) return value;
  } catch (error) {
    why = `failed to load (${messageOf(error)})`;
  }
  const name = quote(pinKey({ name: resource.name, version }));
  const message = `${name} ${why}. Bring that version back, or rebind the run to another.`;
  throw new OncewardError("resource-gone", message, { resource: resource.name, version });
}
