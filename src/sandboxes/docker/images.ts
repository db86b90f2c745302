import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isStopRun, messageOf } from "../../core/errors.ts";
import { directory, type Folder } from "../../core/files.ts";
import type { Logger } from "../../core/logger.ts";
import { DEFAULT_WORKDIR } from "../../core/paths.ts";
import type { Platform } from "../../core/sandbox.ts";
import type { Env, Environment, System } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { Memo } from "../../lib/memo.ts";
import { withScratch } from "../../lib/os/cache.ts";
import { uploadsOf, writeUploads } from "../../lib/os/folders.ts";
import { architectureOf } from "../../lib/os/platform.ts";
import { outputOf, type ProgramOptions } from "../../lib/os/programs.ts";
import { inventAccounts } from "../linux/users.ts";
import { proxyVariablesForBuild } from "../setup/credentials.ts";
import { type Engine, mayInherit } from "./engine.ts";
import { noteEngineItem } from "./engine-cache.ts";
import { pullLimitReached, registryFault } from "./registry-faults.ts";

const OWN_TAG = "holdout-image:";

/** What an ARM engine emulates, for an image that is published for nothing else. */
const EMULATED = "linux/amd64";

/** Some registries limit pulls by the second. */
const RATE_LIMIT_WAITS_MS = [1000, 4000, 10_000];

export interface Image {
  id: string;
  /** A name that a Dockerfile or a Compose file can use. */
  name: string;
  arch: Platform["arch"];
  /** As `--platform` takes it, if it is not the engine's own. */
  platform?: string;
  env: Env;
  workdir: string;
  user?: string;
  entrypoint: string[];
}

/** The `Config` of an image or a container. */
export interface Config {
  Env?: string[] | null;
  WorkingDir?: string;
  User?: string;
  Entrypoint?: string[] | string | null;
}

export function readConfig(config: Config): Pick<Image, "env" | "workdir" | "user" | "entrypoint"> {
  const pairs = (config.Env ?? []).map((pair) => [
    pair.slice(0, pair.indexOf("=")),
    pair.slice(pair.indexOf("=") + 1),
  ]);
  return {
    env: Object.fromEntries(pairs),
    workdir: config.WorkingDir || "/",
    user: config.User || undefined,
    entrypoint: [config.Entrypoint ?? []].flat(),
  };
}

export interface Build {
  /** What the user is told is being built. */
  label: string;
  context?: Folder;
  /** The text of a Dockerfile, which finds the context under `files/`. Otherwise the context holds its own. */
  dockerfile?: string;
  flags?: string[];
  /** The platform of the image that it is built on, if that is not the engine's own. */
  platform?: string;
  timeoutSec: number;
}

/** Pulls and builds images, each once per content. */
export class Images {
  readonly engine: Engine;
  readonly #log: Logger;
  readonly #images = new Memo<Image>();
  readonly #looksOnly: boolean;
  #hasWarned = false;

  /** Where it may only look, an image that the engine lacks is an error. */
  constructor(engine: Engine, log: Logger, mode?: "look only") {
    this.#looksOnly = mode === "look only";
    this.engine = engine;
    this.#log = log;
  }

  async prepare(environment: Environment): Promise<Image> {
    const { layers = [], buildTimeoutSec: timeoutSec } = environment;
    let image = await this.#withoutLayers(environment);
    for (const context of layers) {
      const dockerfile = `# ${image.id}\nFROM ${image.name}\nCOPY files/ /`;
      image = await this.build({
        label: "what was installed",
        context,
        dockerfile,
        platform: image.platform,
        timeoutSec,
      });
    }
    return image;
  }

  async #withoutLayers(environment: Environment): Promise<Image> {
    const { system, files, buildTimeoutSec: timeoutSec } = environment;
    if (system.kind === "dockerfile")
      return this.build({ label: system.context.path, context: system.context, timeoutSec });
    const parent = await (system.kind === "image"
      ? this.#prepared(await this.pull(system.name, timeoutSec), system, timeoutSec)
      : this.#defaultImage(timeoutSec));
    const accounts = system.kind === "machine" ? inventAccounts(environment.users) : [];
    if (!files && accounts.length === 0) return parent;

    const workdir = environment.workdir ?? (system.kind === "machine" ? DEFAULT_WORKDIR : parent.workdir);
    const dockerfile = [
      `# ${parent.id}`,
      `FROM ${parent.name}`,
      ...accounts.map(
        ({ name, uid }) => `RUN id ${name} || useradd --create-home --non-unique --uid ${uid} ${name}`,
      ),
      `COPY ${JSON.stringify(["files/", `${workdir}/`])}`,
      ...accounts
        .slice(0, 1)
        .map(({ name }) => `RUN ${JSON.stringify(["chown", "-R", `${name}:`, workdir])}`),
    ].join("\n");
    return this.build({
      label: files?.path ?? parent.name,
      context: files,
      dockerfile,
      platform: parent.platform,
      timeoutSec,
    });
  }

  async #prepared(
    image: Image,
    { preparation, dropsEntrypoint }: System & { kind: "image" },
    timeoutSec: number,
  ): Promise<Image> {
    if (!preparation && !dropsEntrypoint) return image;
    const dockerfile = [
      `# ${image.id}`,
      `FROM ${image.name}`,
      ...(dropsEntrypoint ? ["ENTRYPOINT []"] : []),
      ...(preparation ? ["USER root", `RUN ${JSON.stringify(["bash", "-c", preparation])}`] : []),
      ...(image.user ? [`USER ${image.user}`] : []),
    ].join("\n");
    return this.build({ label: image.name, dockerfile, platform: image.platform, timeoutSec });
  }

  /** Docker creates a working directory that is missing. Podman does so only for the image's own. */
  async withWorkdir(image: Image, workdir: string | undefined, timeoutSec: number): Promise<Image> {
    if (!this.engine.facts.podman || !workdir || workdir === image.workdir) return image;
    return this.build({
      label: image.name,
      dockerfile: `# ${image.id}\nFROM ${image.name}\nWORKDIR ${workdir}`,
      platform: image.platform,
      timeoutSec,
    });
  }

  pull(name: string, timeoutSec: number, platform?: string): Promise<Image> {
    return this.#obtain(name, async () => {
      this.#log.info(`Pulling ${name}`);
      await this.#fetch(`pull the image ${name}`, ["pull", "--quiet", name], platform, { timeoutSec });
    });
  }

  build({ label, context, dockerfile, flags = [], platform, timeoutSec }: Build): Promise<Image> {
    const tag = `${OWN_TAG}${digestOf({ context, dockerfile, flags }).slice(0, 32)}`;
    // From a copy: BuildKit takes two contexts for one when their files match in name, size and time.
    return this.#obtain(tag, () =>
      withScratch(async (copy) => {
        this.#log.info(`Building the image of ${label}`);
        const place = dockerfile ? "/files" : "/";
        await writeUploads(copy, [directory(place), ...(context ? uploadsOf(context, place) : [])]);
        if (dockerfile) await writeFile(join(copy, "Dockerfile"), dockerfile);
        const network = this.engine.facts.bridge ? [] : ["--network", "host"];
        const { shown, env } = withoutBuildValues(flags);
        // The engines keep these arguments out of the image and of their cache's keys.
        const proxy = proxyVariablesForBuild(env, network.length > 0).flatMap((name) => [
          "--build-arg",
          name,
        ]);
        const args = ["build", "--force-rm", "--tag", tag, ...network, ...proxy, ...shown, "."];
        await this.#fetch(`build the image of ${label}`, args, platform, { cwd: copy, timeoutSec, env });
      }),
    );
  }

  /** Runs a pull or a build, and again if a registry's answer has a remedy. Returns the platform that worked. */
  async #fetch(
    doing: string,
    [verb = "", ...args]: string[],
    platform: string | undefined,
    options: ProgramOptions,
  ): Promise<string | undefined> {
    const waits = [...RATE_LIMIT_WAITS_MS];
    const qualified = new Set<string>();
    for (;;) {
      const result = await this.engine.attempt([verb, ...platformFlags(platform), ...args], options);
      if (result.code === 0) return platform;
      const fault = registryFault(result.stderr);
      const shortName = fault?.kind === "short name" && (fault.name ?? (verb === "pull" && args.at(-1)));
      if (fault?.kind === "rate limit") {
        if (fault.isLasting || waits.length === 0)
          throw pullLimitReached(this.engine.program, doing, result.stderr);
        await sleep(waits.shift());
      } else if (fault?.kind === "no such platform" && !platform && this.engine.facts.arch === "arm64") {
        platform = EMULATED;
      } else if (shortName && !qualified.has(shortName)) {
        // Tasks are written for Docker, where a name with no registry means Docker Hub. Podman then finds it locally.
        qualified.add(shortName);
        const pull = ["pull", "--quiet", `docker.io/${shortName}`];
        platform = await this.#fetch(`pull the image ${shortName}`, pull, platform, options);
        if (verb === "pull") return platform;
      } else outputOf(result, doing);
    }
  }

  #defaultImage(timeoutSec: number): Promise<Image> {
    return this.pull(process.env.HOLDOUT_STOCK_IMAGE || "debian:bookworm-slim", timeoutSec).catch((error) => {
      if (isStopRun(error)) throw error;
      throw new Error(
        `${messageOf(error)}\nThat is the image for tasks that name none. HOLDOUT_STOCK_IMAGE chooses another.`,
      );
    });
  }

  #obtain(name: string, make: () => Promise<void>): Promise<Image> {
    const inspect = ["image", "inspect", name];
    return this.#images.get(name, async () => {
      const known = await this.engine.attempt(inspect);
      if (!this.#looksOnly) {
        noteEngineItem(
          this.engine,
          { kind: "image", names: [name] },
          known.code !== 0 || name.startsWith(OWN_TAG),
        );
        if (known.code !== 0) await make();
      }
      const json =
        known.code === 0
          ? known.stdout.toString()
          : await this.engine.run(`inspect the image ${name}`, inspect);
      return this.#describe(name, json);
    });
  }

  async #describe(name: string, json: string): Promise<Image> {
    let [{ Id, Architecture, Config }] = JSON.parse(json);
    if (!Architecture) {
      // Docker's containerd store describes only the engine's own platform, unless it is asked for another.
      const inspect = ["image", "inspect", "--platform", EMULATED, name];
      const doing = `inspect the image ${name} as ${EMULATED}, which needs Docker 28.1 or later`;
      [{ Architecture, Config }] = JSON.parse(await this.engine.run(doing, inspect));
    }
    const arch = architectureOf(Architecture);
    const platform = arch === this.engine.facts.arch ? undefined : `linux/${Architecture}`;
    if (platform && !this.#hasWarned) {
      this.#hasWarned = true;
      this.#log.warn(
        `${name} is for ${platform}, so the engine must emulate it. That is slower, and may cost an agent its time limit. Docker Desktop has an emulator; on Linux, install qemu-user-static.`,
      );
    }
    return { id: Id, name, arch, platform, ...readConfig(Config ?? {}) };
  }
}

export function platformFlags(platform: string | undefined): string[] {
  return platform ? ["--platform", platform] : [];
}

/** A build argument may be a secret. The client takes one that is only named from its environment. */
function withoutBuildValues(flags: string[]): { shown: string[]; env: NodeJS.ProcessEnv } {
  const env = { ...process.env };
  const shown = flags.map((flag, index) => {
    const [name = "", value] = flag.split(/=(.*)/s);
    if (flags[index - 1] !== "--build-arg" || !mayInherit(name)) return flag;
    env[name] = value;
    return name;
  });
  return { shown, env };
}
