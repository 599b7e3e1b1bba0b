// An owner's work with resources: a pin is committed before its first use, and is never swapped for the latest.
import { hasCode, type Reason } from "../../core/errors.js";
import { heldPin, pinKey, revokedReason } from "../../core/isolation.js";
import type { Pin } from "../../core/records.js";
import { withRetry } from "../log/submit.js";
import type { Owner } from "../operations/operation.js";
import type { Versions } from "../replay/versions.js";
import { resolveNow, resolveTogether } from "../resolving.js";
import { revokedAmong } from "../revocations.js";
import type { Resource } from "../workflow/resource.js";

interface Loaded {
  readonly version: string;
  readonly value: Promise<unknown>;
}

/** Methods give undefined when the run has to stop instead. They have then blocked it, if that is the cause. */
export class Pins {
  private readonly ready = new Map<string, Loaded>();
  private readonly binding = new Map<string, Promise<Pin | undefined>>();
  /** Each `name@version` that `check` or `commit` has seen to. */
  private readonly checked = new Set<string>();
  private touchedWhenChecked = 0;

  constructor(
    private readonly owner: Omit<Owner, "pins">,
    private readonly versions: Versions,
  ) {}

  /** Whether a join has brought in a version that nothing here has checked. */
  get unchecked(): boolean {
    const { touched } = this.owner.journal.state;
    if (touched.size === this.touchedWhenChecked) return false;
    if ([...touched].some((key) => !this.checked.has(key))) return true;
    this.touchedWhenChecked = touched.size;
    return false;
  }

  /** Before a run goes on: binds its listed resources, and makes sure that no pin is revoked or gone. */
  async check(known: ReadonlyMap<string, Resource>): Promise<void> {
    const { env, workflow, journal } = this.owner;
    const { state } = journal;
    for (const key of state.touched) this.checked.add(key);
    await this.recordRevocations([...state.pins.values()]);
    await this.orBlock(async () => {
      const unbound = workflow.resources.filter(({ name }) => !state.pins.has(name));
      if (unbound.length > 0) {
        const resolving = resolveTogether(env.host, unbound, workflow.isolation.compatibility);
        await this.commit(await this.versions.awaiting(resolving));
      }
      const listed = new Map(workflow.resources.map((resource) => [resource.name, resource]));
      const loads = [...state.pins.keys()].map((name) => {
        const resource = listed.get(name) ?? known.get(name);
        return resource && !state.obstacle && heldPin(state, name, workflow.isolation) && this.use(resource);
      });
      await Promise.all(loads);
    });
  }

  /** A version that is pinned for good and already loaded. */
  held(name: string): Loaded | undefined {
    return this.ready.get(name);
  }

  async use(resource: Resource): Promise<Loaded | undefined> {
    const pin = await this.bind(resource);
    if (!pin) return undefined;
    const loaded = { version: pin.version, value: this.versions.load(resource, pin.version) };
    if (!(await this.orBlock(() => loaded.value.then(() => true)))) return undefined;
    if (heldPin(this.owner.journal.state, pin.name, this.owner.workflow.isolation)) this.ready.set(pin.name, loaded);
    return loaded;
  }

  bind(resource: Resource): Promise<Pin | undefined> {
    const { name } = resource;
    const { journal, workflow } = this.owner;
    const held = () => heldPin(journal.state, name, workflow.isolation);
    const underWay = workflow.isolation.stability && this.binding.get(name);
    if (underWay) return underWay;
    if (held()) return Promise.resolve(journal.state.obstacle ? undefined : held());
    const binding = this.orBlock(async () => {
      const pin = await resolveNow(resource);
      return (await this.commit([pin])) ? (held() ?? pin) : undefined;
    });
    this.binding.set(name, binding);
    return binding.finally(() => this.binding.delete(name));
  }

  /** A revoke marks the version and then looks for pins. We pin and then look for marks, so one of us sees the other. */
  async recordRevocations(pins: readonly Pin[]): Promise<void> {
    for (const revocation of await this.revoked(pins)) await this.owner.submit({ type: "revoke", ...revocation });
  }

  private async commit(pins: readonly Pin[]): Promise<boolean> {
    const { journal, workflow } = this.owner;
    // A run that has not pinned a revoked version yet needs no rebind: it goes on once another is published.
    const [revoked] = await this.revoked(pins);
    if (revoked) {
      this.owner.block(revokedReason(revoked, revoked.reason));
      return false;
    }
    for (const pin of pins) this.checked.add(pinKey(pin));
    const { refused } = await this.owner.submit({ type: "pin", pins, isolation: workflow.isolation });
    if (!refused) await this.recordRevocations(pins);
    return (!refused || refused === "duplicate") && !journal.state.obstacle;
  }

  private revoked(pins: readonly Pin[]) {
    return withRetry(this.owner.env, () => revokedAmong(this.owner.env.store, pins));
  }

  private async orBlock<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!hasCode(error, "resource-gone")) throw error;
      this.owner.block(error as Reason);
      return undefined;
    }
  }
}
