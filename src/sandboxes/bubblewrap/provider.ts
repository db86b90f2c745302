import { realpathSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { messageOf, SandboxUnavailable } from "../../core/errors.ts";
import { isWithin } from "../../core/files.ts";
import { DEFAULT_WORKDIR } from "../../core/paths.ts";
import type {
  AgentFiles,
  Base,
  Preflight,
  ProviderOptions,
  Sandbox,
  SandboxBackend,
  StartOptions,
} from "../../core/sandbox.ts";
import { type Environment, type EnvironmentUse, networksOf } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { Memo, once } from "../../lib/memo.ts";
import { cacheRoot } from "../../lib/os/cache.ts";
import { shellQuote } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import { findEngine } from "../docker/engine.ts";
import { Images } from "../docker/images.ts";
import { linuxSandbox } from "../linux/sandbox.ts";
import { hostToolbox, TOOLS } from "../linux/toolbox.ts";
import { isRoot } from "../linux/users.ts";
import { engineOnlyNeeds, PROXY_ONLY, unenforcedLimits } from "../needs.ts";
import { openBackend } from "./backend.ts";
import { imageRoot, unpackedImage } from "./image-root.ts";
import { type MachineSystem, machineRoot, machineSystem } from "./machine-root.ts";
import { findMachineSupport, type MachineSupport, NAMESPACE_ADVICE } from "./machine-support.ts";
import { withCovers } from "./machine-view.ts";
import { NetworkPool } from "./network.ts";
import type { Root } from "./root.ts";
import { isMachineRoot, readableByAll, shiftOwners } from "./shifted-ids.ts";

export async function openBubblewrap(options: ProviderOptions): Promise<SandboxBackend> {
  const [support, system] = await Promise.all([
    findMachineSupport(),
    machineSystem([...options.hidden, cacheRoot()]),
  ]);
  const provider = new Bubblewrap(support, system, options);
  await tryOut(provider).catch((error) => {
    throw new SandboxUnavailable(`a trial sandbox failed (${messageOf(error)}). ${NAMESPACE_ADVICE}`);
  });
  return provider;
}

async function tryOut(provider: SandboxBackend): Promise<void> {
  const network = { mode: "no-network" } as const;
  const base = await provider.prepare({
    os: "linux",
    system: { kind: "machine" },
    users: [],
    env: {},
    network,
    resources: {},
    buildTimeoutSec: 60,
  });
  const sandbox = await base.start({ networks: [network], privatePaths: true });
  try {
    await sandbox.run({ script: ":", timeoutSec: 30 });
  } finally {
    await sandbox.close();
  }
}

class Bubblewrap implements SandboxBackend {
  readonly #support: MachineSupport;
  readonly #system: MachineSystem;
  readonly #networks: NetworkPool;
  readonly #roots = new Memo<Root>();
  readonly #shifted = new Memo<void>();
  readonly #agentFiles = new Memo<AgentFiles>();
  readonly #toolboxWithNode = once(() => hostToolbox([...TOOLS, "node"]));
  /** Or why there is no engine to build them. */
  readonly #images: () => Promise<Images | string>;

  constructor(support: MachineSupport, system: MachineSystem, options: ProviderOptions) {
    this.#support = support;
    this.#system = system;
    this.#networks = new NetworkPool(support);
    this.#images = once(() => findEngine().then((engine) => new Images(engine, options.log), messageOf));
  }

  async preflight(use: EnvironmentUse): Promise<Preflight> {
    const { environment, phases } = use;
    const { cgroups, slirp, identity } = this.#support;
    const refusals = engineOnlyNeeds(environment).map(
      (need) => `bubblewrap cannot give it ${need}. Use --sandbox docker.`,
    );
    if (environment.system.kind === "machine") {
      const workdir = environment.workdir ?? DEFAULT_WORKDIR;
      const shown = this.#system.mounts.find(({ path }) => isWithin(workdir, path));
      if (shown)
        refusals.push(
          `its workdir ${workdir} is in ${shown.path}, which is read-only without an image. Choose another, such as /app.`,
        );
    } else if (refusals.length === 0 && !unpackedImage(environment, identity)) {
      const images = await this.#images();
      if (typeof images === "string")
        refusals.push(`Docker must build or pull its image once, but ${images}`);
    }

    const enforces = {
      cpus: Boolean(cgroups.parents.cpu),
      memory: Boolean(cgroups.parents.memory),
      storage: true,
    };
    const warnings = unenforcedLimits(environment, enforces, availableParallelism());
    if (!slirp && networksOf(use).some(({ mode }) => mode === "public"))
      warnings.push(
        `${PROXY_ONLY} (slirp4netns and iproute2, with access to /dev/net/tun, gives a full one)`,
      );
    if (isMachineRoot() && identity.idOffset === 0)
      warnings.push(
        "the sandbox's root is the machine's (allow user namespaces, or run as an ordinary user)",
      );
    if (identity.kind === "single" && phases.some(({ user }) => !isRoot(user))) {
      warnings.push(
        "the task's users all own the same files (uidmap and a line in /etc/subuid keep them apart)",
      );
    }
    return { refusals, warnings };
  }

  async prepare(environment: Environment): Promise<Base> {
    const { system, files, layers = [], workdir, users } = environment;
    const bare = await this.#roots.get(digestOf({ system, files, workdir, users }), async () => {
      if (system.kind === "machine") return machineRoot(environment, this.#system, this.#support.identity);
      const images = await this.#images();
      return imageRoot(environment, typeof images === "string" ? null : images, this.#support.identity);
    });
    const root = {
      ...bare,
      mounts: withCovers(bare.mounts, environment.hidden ?? []),
      digest: layers.reduce((below, layer) => digestOf([below, layer]), bare.digest),
      layers: [...bare.layers, ...layers.map(({ path }) => path)],
    };
    for (const layer of this.#support.identity.idOffset > 0 ? root.layers : [])
      await this.#shifted.get(layer, () => shiftOwners(Buffer.from(layer)));
    return {
      digest: root.digest,
      platform: async () => root.platform,
      start: (options) => this.#start(root, environment, options),
    };
  }

  async #start(root: Root, environment: Environment, options: StartOptions): Promise<Sandbox> {
    const toolbox = options.withNode ? (await this.#toolboxWithNode()).path : this.#support.toolbox;
    const given = options.agentFiles;
    const agentFiles =
      given && this.#support.identity.idOffset > 0
        ? await this.#agentFiles.get(given.path, () => readableByAll(given))
        : given;
    const sandbox = await linuxSandbox(
      await openBackend({ ...this.#support, toolbox }, this.#networks, root, environment, {
        ...options,
        agentFiles,
      }),
      environment,
    );
    try {
      if (environment.system.kind !== "machine") await actAsDockerWould(sandbox, root);
      return sandbox;
    } catch (error) {
      await sandbox.close();
      throw error;
    }
  }
}

/** Creates the working directory if the image lacks it, and starts the image's ENTRYPOINT. */
async function actAsDockerWould(sandbox: Sandbox, { workdir, entrypoint, layers }: Root): Promise<void> {
  const hasWorkdir = layers.some((layer) =>
    quietly(() => realpathSync(layer + workdir) === resolve(realpathSync(layer) + workdir)),
  );
  if (!hasWorkdir) await sandbox.run({ script: `mkdir -p ${shellQuote(workdir)}`, user: "root" });
  if (entrypoint.length === 0) return;
  const command = [...entrypoint, "sleep", "infinity"].map(shellQuote).join(" ");
  await sandbox.run({ script: `${command} </dev/null >/dev/null 2>&1 &` });
}
