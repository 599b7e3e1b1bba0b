import type { Isolation, Pin } from "../../core/records.js";
import type { Versions } from "../replay/versions.js";
import type { Resource } from "../workflow/resource.js";
import type { Operation } from "./operation.js";

/** A use in workflow code is recorded, so that replay gets the same version at the same point. */
export function use(versions: Versions, resource: Resource, onDelivered: (value: unknown) => void): Operation {
  const { name } = resource;
  return {
    kind: "use",
    async perform(owner, op) {
      const pin = await owner.pins.bind(resource);
      if (!pin) return;
      const { version } = pin;
      return owner.submit({
        type: "complete",
        op,
        kind: "use",
        value: JSON.stringify(version),
        used: { [name]: version },
      });
    },
    async deliver({ outcome, position }, state) {
      const rebound = (state.reboundAt.get(name) ?? -1) > position;
      const version = rebound
        ? (state.pins.get(name) as Pin).version
        : JSON.parse((outcome as { value: string }).value);
      const value = await versions.load(resource, version);
      onDelivered(value);
      return { value };
    },
  };
}

export function merge(pins: readonly Pin[], isolation: Isolation): Operation {
  return {
    kind: "merge",
    async perform(owner, op) {
      await owner.submit({ type: "merge", op, value: "null", pins, isolation });
    },
    deliver: () => ({ value: undefined }),
  };
}
