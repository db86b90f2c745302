import type { SandboxDefinition } from "../core/sandbox.ts";

/** In the order in which `auto` tries them. Each loads its code when it is opened, so that help is quick. */
export const SANDBOXES: readonly SandboxDefinition[] = [
  {
    name: "bubblewrap",
    capabilities: { isolated: true, hostSystem: true, containerEngine: false },
    platforms: ["linux"],
    open: async (options) => (await import("./bubblewrap/provider.ts")).openBubblewrap(options),
  },
  {
    name: "docker",
    capabilities: { isolated: true, hostSystem: false, containerEngine: true },
    open: async (options) => (await import("./docker/provider.ts")).openDocker(options),
  },
  {
    name: "host",
    capabilities: { isolated: false, hostSystem: true, containerEngine: false },
    open: async () => (await import("./host/provider.ts")).openHost(),
  },
];

/** The capabilities of a built-in sandbox, by the name that a stored trial has. */
export function capabilitiesOf(name: string): SandboxDefinition["capabilities"] | undefined {
  return SANDBOXES.find((each) => each.name === name)?.capabilities;
}
