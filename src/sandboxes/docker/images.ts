import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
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
import { inventAccounts } from "../linux/users.ts";
import { type Engine, mayInherit } from "./engine.ts";
import { noteEngineItem } from "./engine-cache.ts";

const OWN_TAG = "holdout-image:";

export interface Image {
  id: string;
  /** A name that a Dockerfile or a Compose file can use. */
  name: string;
  arch: Platform["arch"];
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
  timeoutSec: number;
}

/** Pulls and builds images, each once per content. */
export class Images {
  readonly engine: Engine;
  readonly #log: Logger;
  readonly #images = new Memo<Image>();
  readonly #looksOnly: boolean;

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
      image = await this.build({ label: "what was installed", context, dockerfile, timeoutSec });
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
    return this.build({ label: files?.path ?? parent.name, context: files, dockerfile, timeoutSec });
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
    return this.build({ label: image.name, dockerfile, timeoutSec });
  }

  /** Docker creates a working directory that is missing. Podman does so only for the image's own. */
  async withWorkdir(image: Image, workdir: string | undefined, timeoutSec: number): Promise<Image> {
    if (!this.engine.facts.podman || !workdir || workdir === image.workdir) return image;
    return this.build({
      label: image.name,
      dockerfile: `# ${image.id}\nFROM ${image.name}\nWORKDIR ${workdir}`,
      timeoutSec,
    });
  }

  pull(name: string, timeoutSec: number): Promise<Image> {
    return this.#obtain(name, async () => {
      this.#log.info(`Pulling ${name}`);
      await this.engine.run(`pull the image ${name}`, ["pull", "--quiet", name], { timeoutSec });
    });
  }

  build({ label, context, dockerfile, flags = [], timeoutSec }: Build): Promise<Image> {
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
        const args = ["build", "--force-rm", "--tag", tag, ...network, ...shown, "."];
        await this.engine.run(`build the image of ${label}`, args, { cwd: copy, timeoutSec, env });
      }),
    );
  }

  #defaultImage(timeoutSec: number): Promise<Image> {
    return this.pull(process.env.HOLDOUT_STOCK_IMAGE || "debian:bookworm-slim", timeoutSec).catch((error) => {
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
      const [{ Id, Architecture, Config }] = JSON.parse(json);
      return { id: Id, name, arch: architectureOf(Architecture), ...readConfig(Config ?? {}) };
    });
  }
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
