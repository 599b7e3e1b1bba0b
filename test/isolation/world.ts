import { resource } from "../../src/index.js";

/** A resource that a test can republish and delete. Its value is `name@version`. */
export function published(name: string, first = "v1", firstRequires?: Record<string, string[]>) {
  const versions = new Map([[first, firstRequires]]);
  let current = first;
  return {
    resource: resource(name, {
      resolve: () => ({ version: current, requires: versions.get(current) }),
      load: (version) => (versions.has(version) ? `${name}@${version}` : undefined),
      requires: (version) => versions.get(version),
    }),
    versions,
    publish(version: string, requires?: Record<string, string[]>) {
      versions.set(version, requires);
      current = version;
    },
  };
}
