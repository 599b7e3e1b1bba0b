// An operator's hand on pins: finding drift, revoking a version, and moving a run to another.
import { hasCode, messageOf, OncewardError, quote } from "../../core/errors.js";
import { revokedReason } from "../../core/isolation.js";
import type { Pin } from "../../core/records.js";
import type { RunState } from "../../core/state.js";
import { openChildren } from "../../core/waiting.js";
import { checkName, invalidArgument } from "../arguments.js";
import { loadOrBlock } from "../blocking.js";
import { loadLatest } from "../family.js";
import { tags } from "../log/rows.js";
import { type RunLog, readHead } from "../log/run-log.js";
import { patiently, submit } from "../log/submit.js";
import { loadVersion } from "../replay/versions.js";
import { resolveNow, resolveTogether } from "../resolving.js";
import { revocationCell, revokedAmong } from "../revocations.js";
import { checkResource, type Resource, toPin } from "../workflow/resource.js";
import type { ByOptions, Client } from "./client.js";
import { eachHead } from "./listing.js";
import { checkBy } from "./messages.js";
import { type RunView, viewOf } from "./views.js";

/** A resource or its name, for what it means now; `"name@version"` or `{ resource, version }` for that version. */
export type Target = Resource | string | { readonly resource: Resource | string; readonly version: string };

export interface RebindOptions extends ByOptions {
  /** All of the run's pins, at what they mean now, unless given. */
  readonly to?: readonly Target[];
  readonly reason: string;
}

export interface Drift {
  readonly run: string;
  readonly workflow: string;
  readonly status: string;
  readonly resource: string;
  readonly pinned: string;
  /** What the name means now. Absent, with `problem`, if that could not be found out. */
  readonly current?: string;
  readonly problem?: string;
}

const live = ["running", "waiting", "in-doubt", "blocked"] as const;

function checkReason(reason: unknown): string {
  if (typeof reason === "string" && reason.trim() !== "" && reason.length <= 2000 && !reason.includes("\0"))
    return reason;
  throw invalidArgument("reason", "text of up to 2,000 characters that says why, for the record", reason);
}

function findResource(client: Client, name: string, workflow: string | undefined): Resource {
  const listed = client.workflows.get(workflow ?? "")?.resources.find((resource) => resource.name === name);
  const found = listed ?? client.resources.get(name);
  if (found) return found;
  const message = `This engine does not know the resource ${quote(name)}. Pass the resource itself, or add it to open({ resources }).`;
  throw new OncewardError("unknown-resource", message, { resource: name });
}

/** Checks that each version can be loaded and is not revoked. The sequencer checks that they fit together. */
export async function targetPins(client: Client, targets: readonly Target[], state: RunState): Promise<Pin[]> {
  if (!Array.isArray(targets)) throw invalidArgument("The resources to bind", "an array", targets);
  const wanted = targets.map((target: Target) => {
    const [name, ...rest] = typeof target === "string" ? target.split("@") : [];
    const { resource, version } =
      name !== undefined
        ? { resource: name, version: rest.length > 0 ? rest.join("@") : undefined }
        : "resource" in (target as object)
          ? (target as Extract<Target, { version: string }>)
          : { resource: target as Resource, version: undefined };
    const found = typeof resource === "string" ? findResource(client, resource, state.start?.workflow) : resource;
    return { resource: checkResource("Each resource to bind", found), version };
  });
  const latest = wanted.filter(({ version }) => version === undefined).map(({ resource }) => resource);
  const pins = await resolveTogether(client.host, latest, state.isolation.compatibility);
  for (const { resource, version } of wanted) {
    if (version === undefined) continue;
    const current = await resolveNow(resource).catch(() => undefined);
    pins.push(
      current?.version === version
        ? current
        : toPin(resource.name, { version, requires: await resource.requires?.(version) }),
    );
  }
  const [revoked] = await revokedAmong(client.store, pins);
  if (revoked) throw OncewardError.from(revokedReason(revoked, revoked.reason));
  for (const { resource } of wanted)
    await loadVersion(resource, (pins.find(({ name }) => name === resource.name) as Pin).version);
  return pins;
}

export async function rebind(client: Client, id: string, options: RebindOptions): Promise<RunView> {
  const reason = checkReason(options?.reason);
  const by = checkBy(options);
  const log = await loadLatest(client, id);
  const ended = () =>
    new OncewardError("run-ended", `Run ${quote(log.id)} has ended. Fork it onto the new versions instead.`, {
      run: log.id,
    });
  if (log.state.end) throw ended();
  const pins = await targetPins(client, options.to ?? [...log.state.pins.keys()], log.state);

  // Descendants move too, or their return would be merge skew.
  async function move(run: RunLog, moved: readonly Pin[]): Promise<void> {
    const { refused, reason: misfit } = await submit(client, run, { type: "rebind", pins: moved, reason, by });
    if (misfit) throw OncewardError.from(misfit);
    if (refused === "ended" && run === log) throw ended();
    for (const child of openChildren(run.state)) {
      const below = (await readHead(client.store, child.id))?.parent === run.id && (await loadLatest(client, child.id));
      if (below)
        await move(
          below,
          pins.filter(({ name }) => below.state.pins.has(name)),
        );
    }
  }
  await move(log, pins);
  return viewOf(client, log.id);
}

/** Resolves to the ids of the runs that it stopped. Sending it again finishes one that was cut short. */
export async function revoke(
  client: Client,
  resource: Resource | string,
  version: string,
  options: { reason: string },
) {
  const name = checkName("A resource's name", typeof resource === "string" ? resource : resource?.name);
  const revocation = { name, version: checkName("The version", version), reason: checkReason(options?.reason) };
  await patiently(client, () => client.store.swap(revocationCell(revocation), 0, revocation.reason));
  const runs: string[] = [];
  for await (const head of eachHead(client, { tag: tags.pin(`${name}@${version}`) })) {
    if (!(live as readonly string[]).includes(head.status)) continue;
    try {
      const log = await loadOrBlock(client, head.id);
      const { refused } = await submit(client, log, { type: "revoke", ...revocation });
      if (refused !== "ended" && log.state.pins.get(name)?.version === version) runs.push(head.id);
    } catch (error) {
      // A damaged run checks the revocations itself, if it ever resumes.
      if (!hasCode(error, "invalid-state", "run-pruned")) throw error;
    }
  }
  return { runs };
}

export async function drift(client: Client): Promise<Drift[]> {
  const meanings = new Map<Resource, Promise<Pin>>();
  const found: Drift[] = [];
  for await (const head of eachHead(client, { tag: tags.pinned })) {
    const { id: run, workflow, status, pins } = await viewOf(client, head.id);
    for (const [resource, pinned] of Object.entries(pins)) {
      try {
        const known = findResource(client, resource, workflow);
        if (!meanings.has(known)) meanings.set(known, resolveNow(known));
        const { version: current } = await (meanings.get(known) as Promise<Pin>);
        if (current !== pinned) found.push({ run, workflow, status, resource, pinned, current });
      } catch (error) {
        found.push({ run, workflow, status, resource, pinned, problem: messageOf(error) });
      }
    }
  }
  return found;
}
