import type {
  Base,
  Capabilities,
  ProviderOptions,
  Sandbox,
  SandboxBackend,
  SandboxDefinition,
  StartOptions,
} from "../core/sandbox.ts";
import type { Environment } from "../core/task.ts";

/** What a sandbox does that has no network policies, sidecars or limits. */
const OPTIONAL = {
  setNetwork: async () => {},
  lendNetwork: async () => {},
  takeBlockedHosts: () => [],
  openFiles: async () => [],
  selfInflictedFault: async () => null,
  takeDiskWasFull: () => false,
  sidecar(service) {
    throw new Error(`The task has no sidecar "${service}".`);
  },
} satisfies Partial<Sandbox>;

/** The parts that every sandbox must have. */
export type BasicSandbox = Omit<Sandbox, keyof typeof OPTIONAL> & Partial<Sandbox>;

export interface BasicBackend extends Partial<Omit<SandboxBackend, "prepare">> {
  prepare(
    environment: Environment,
  ): Promise<Omit<Base, "start"> & { start(options: StartOptions): Promise<BasicSandbox> }>;
}

/** A sandbox for `run`. Unless it says otherwise, it refuses no task, and is taken to isolate nothing. */
export function defineSandbox(definition: {
  name: string;
  capabilities?: Partial<Capabilities>;
  open(options: ProviderOptions): Promise<BasicBackend>;
}): SandboxDefinition {
  return {
    name: definition.name,
    capabilities: { isolated: false, hostSystem: false, containerEngine: false, ...definition.capabilities },
    open: async (options) => completeBackend(await definition.open(options)),
  };
}

export function completeBackend(backend: BasicBackend): SandboxBackend {
  return {
    capacity: backend.capacity,
    preflight: async (use) => backend.preflight?.(use) ?? { refusals: [], warnings: [] },
    async prepare(environment) {
      const base = await backend.prepare(environment);
      return {
        digest: base.digest,
        platform: () => base.platform(),
        async start(options) {
          const sandbox = await base.start(options);
          const lacking = Object.entries(OPTIONAL).filter(([method]) => !(method in sandbox));
          return Object.assign(sandbox, Object.fromEntries(lacking)) as Sandbox;
        },
      };
    },
  };
}
