import { messageOf, SandboxUnavailable } from "../../core/errors.ts";
import { DEFAULT_WORKDIR, PATHS, PRIVATE_PATHS } from "../../core/paths.ts";
import type {
  Base,
  Capacity,
  Preflight,
  ProviderOptions,
  Sandbox,
  SandboxBackend,
  StartOptions,
} from "../../core/sandbox.ts";
import { type Environment, type EnvironmentUse, networksOf } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { Memo, once } from "../../lib/memo.ts";
import { SYSTEM_PATH } from "../../lib/os/programs.ts";
import type { ExecHandle } from "../linux/backend.ts";
import { MOST_PROCESSES } from "../linux/processes.ts";
import { linuxSandbox } from "../linux/sandbox.ts";
import { TOOLBOX } from "../linux/toolbox.ts";
import { PROXY_ONLY, unenforcedLimits } from "../needs.ts";
import { containerChanges } from "./changes.ts";
import { deployCompose } from "./compose.ts";
import { type ComposeModel, findCompose, readCompose } from "./compose-model.ts";
import { type ContainerSpec, type Deployment, enterMain, inspectContainer } from "./container.ts";
import { type Engine, findEngine } from "./engine.ts";
import { type Image, Images } from "./images.ts";
import { enterPrivately } from "./private-view.ts";
import { deploySingle } from "./single.ts";
import { UntouchedImages } from "./untouched-images.ts";
import { OwnVolumes, type Toolbox } from "./volumes.ts";

export async function openDocker(options: ProviderOptions): Promise<SandboxBackend> {
  const engine = await findEngine();
  const images = new Images(engine, options.log);
  const ownVolumes = new OwnVolumes(images);
  try {
    const [toolbox] = await Promise.all([ownVolumes.toolbox(), engine.removeAbandoned()]);
    return new Docker(images, ownVolumes, toolbox, options);
  } catch (error) {
    throw new SandboxUnavailable(`${engine.program} answers, but cannot run containers. ${messageOf(error)}`);
  }
}

class Docker implements SandboxBackend {
  readonly capacity: Capacity;
  readonly #engine: Engine;
  readonly #images: Images;
  readonly #ownVolumes: OwnVolumes;
  readonly #toolbox: Toolbox;
  readonly #options: ProviderOptions;
  readonly #models = new Memo<ComposeModel>();
  readonly #untouched: UntouchedImages;
  readonly #compose = once(() => findCompose(this.#engine));

  constructor(images: Images, ownVolumes: OwnVolumes, toolbox: Toolbox, options: ProviderOptions) {
    this.#engine = images.engine;
    this.capacity = { cpus: images.engine.facts.cores, memoryMb: images.engine.facts.memoryMb };
    this.#images = images;
    this.#ownVolumes = ownVolumes;
    this.#toolbox = toolbox;
    this.#options = options;
    this.#untouched = new UntouchedImages(images.engine, toolbox.volume);
  }

  async preflight(use: EnvironmentUse): Promise<Preflight> {
    const { compose, resources } = use.environment;
    const { hasGpus, limitsCpus, limitsMemory, cores, bridge } = this.#engine.facts;
    const refusals: string[] = [];
    if (resources.gpus && !hasGpus)
      refusals.push(
        "it needs a GPU, and the engine has none. Install the NVIDIA Container Toolkit, or leave the task out with --exclude.",
      );
    if (compose && !(await this.#compose()))
      refusals.push(
        `its ${compose.file} needs Docker Compose 2 or later. Install the docker-compose plugin.`,
      );
    const warnings = unenforcedLimits(
      use.environment,
      { cpus: limitsCpus, memory: limitsMemory, storage: true },
      cores,
    );
    if (!bridge && networksOf(use).some(({ mode }) => mode === "public"))
      warnings.push(`${PROXY_ONLY} (the engine has no bridge network)`);
    return { refusals, warnings };
  }

  async prepare(environment: Environment): Promise<Base> {
    const { compose, buildTimeoutSec } = environment;
    const model =
      compose &&
      (await this.#models.get(digestOf(environment), async () =>
        readCompose((await this.#compose()) ?? [], this.#images, environment, compose, this.#options.hostEnv),
      ));
    const image = await (model
      ? this.#images.pull(model.services.main.image, buildTimeoutSec)
      : this.#images.prepare(environment));
    return {
      digest: image.id,
      platform: () => this.#untouched.platformOf(image),
      start: async (options) => {
        const spec = await this.#specOf(environment, image, options);
        this.#untouched.readAhead(spec.image, spec.workdir ?? spec.image.workdir);
        return this.#enter(await this.#deploy(environment, spec, model, options), environment, spec);
      },
    };
  }

  async #specOf(
    environment: Environment,
    image: Image,
    { agentFiles, privatePaths }: StartOptions,
  ): Promise<ContainerSpec> {
    const { limitsCpus, limitsMemory, limitsProcesses, cores } = this.#engine.facts;
    const { cpus, memoryMb, gpus } = environment.resources;
    const isDefaultImage = environment.system.kind === "machine" && !environment.compose?.definesMain;
    // Wherever Holdout runs there is Node, so a task that names no image may count on it.
    const defaultImageEnv = isDefaultImage
      ? { PATH: `${image.env.PATH ?? SYSTEM_PATH}:${TOOLBOX}/node`, LANG: "C.UTF-8" }
      : undefined;
    const workdir = environment.workdir ?? (isDefaultImage ? DEFAULT_WORKDIR : undefined);
    const placed = await this.#images.withWorkdir(image, workdir, environment.buildTimeoutSec);
    return {
      image: placed,
      workdir: workdir === placed.workdir ? undefined : workdir,
      env: { ...defaultImageEnv, ...environment.env },
      volumes: {
        [TOOLBOX]: this.#toolbox.volume,
        ...(agentFiles && { [PATHS.agentFiles]: await this.#ownVolumes.volume(agentFiles) }),
      },
      tmpfs: privatePaths ? PRIVATE_PATHS : [],
      isPlain: !environment.compose && image.entrypoint.length === 0,
      user: image.user,
      cpus: limitsCpus && cpus ? Math.min(cpus, cores) : undefined,
      memoryMb: limitsMemory ? memoryMb : undefined,
      processes: limitsProcesses ? MOST_PROCESSES : undefined,
      gpus,
    };
  }

  async #deploy(
    environment: Environment,
    spec: ContainerSpec,
    model: ComposeModel | undefined,
    options: StartOptions,
  ): Promise<Deployment> {
    const publics = [environment.network, ...options.networks].map(({ mode }) => mode === "public");
    if (model)
      return deployCompose(this.#engine, spec, {
        command: (await this.#compose()) ?? [],
        model,
        publics,
        timeoutSec: environment.buildTimeoutSec,
      });
    const outside = publics.some(Boolean) ? await this.#sharedNetwork() : undefined;
    return deploySingle(this.#engine, spec, { outside, startsOpen: publics[0] === true });
  }

  /** One network for all public trials, on which they cannot reach each other. Where it cannot be made, the default. */
  readonly #sharedNetwork = once(async (): Promise<string | undefined> => {
    const { bridge, podman } = this.#engine.facts;
    if (!bridge || podman) return bridge;
    const name = "holdout-public";
    const exists = async (): Promise<boolean> =>
      (await this.#engine.attempt(["network", "inspect", name])).code === 0;
    if (await exists()) return name;
    await this.#engine.attempt([
      "network",
      "create",
      "--opt",
      "com.docker.network.bridge.enable_icc=false",
      name,
    ]);
    return (await exists()) ? name : bridge;
  });

  async #enter(deployment: Deployment, environment: Environment, spec: ContainerSpec): Promise<Sandbox> {
    const engine = this.#engine;
    try {
      const main = await enterMain(engine, deployment.main, spec);
      const sidecars = new Map<string, ExecHandle>();
      for (const [service, name] of deployment.sidecars)
        sidecars.set(service, (await inspectContainer(engine, name, "sh")).handle);
      return await linuxSandbox(
        {
          main: main.handle,
          sidecars,
          route: deployment.route,
          close: () => deployment.close().finally(main.release),
          changes: containerChanges(engine, main, this.#untouched.foldersOf(spec.image)),
          suspension: main.suspension,
          disk: engine.facts.dataFolder,
          selfInflictedFault: main.selfInflictedFault,
          listen: main.listen,
          enterPrivately: () => enterPrivately(engine, main, spec, this.#toolbox.image),
        },
        environment,
      );
    } catch (error) {
      await deployment.close();
      throw error;
    }
  }
}
