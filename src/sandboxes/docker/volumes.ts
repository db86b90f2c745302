import { messageOf, SandboxUnavailable } from "../../core/errors.ts";
import type { AgentFiles } from "../../core/sandbox.ts";
import { digestOf } from "../../lib/digest.ts";
import { Memo, once } from "../../lib/memo.ts";
import { cachedFolder } from "../../lib/os/cache.ts";
import { hostPlatform } from "../../lib/os/platform.ts";
import { ASSEMBLE_TOOLBOX, DOCKER_TOOLS, hostToolbox, TOOLBOX, tool } from "../linux/toolbox.ts";
import { ifSupported, Unsupported } from "../linux/unsupported.ts";
import type { Engine } from "./engine.ts";
import { noteEngineItem } from "./engine-cache.ts";
import type { Images } from "./images.ts";
import { HELPER_FLAGS } from "./private-view.ts";

const TIMEOUT_SEC = 900;

export interface Toolbox {
  /** Holds the toolbox and nothing else, for helpers that must not trust a task's image. */
  image: string;
  volume: string;
}

/**
 * Brings Holdout's own files into the engine as volumes, once per content. A bind mount would need the engine
 * to share this machine's disk, which one in a VM or on another host does not.
 */
export class OwnVolumes {
  readonly #engine: Engine;
  readonly #images: Images;
  readonly #volumes = new Memo<string>();

  constructor(images: Images) {
    this.#engine = images.engine;
    this.#images = images;
  }

  readonly toolbox: () => Promise<Toolbox> = once(async () => {
    const { os, arch } = hostPlatform();
    const fits = os === "linux" && arch === this.#engine.facts.arch && !process.env.HOLDOUT_TOOLBOX_IMAGE;
    const own = fits
      ? await ifSupported(async () => this.#install(await this.#toolboxFromHost()))
      : undefined;
    return own ?? this.#install(await this.#toolboxFromImage());
  });

  async volume(files: AgentFiles): Promise<string> {
    return this.#fill(files, (await this.toolbox()).image);
  }

  async #install(files: AgentFiles): Promise<Toolbox> {
    const dockerfile = `FROM scratch\nCOPY files/ ${TOOLBOX}/`;
    const { name: image } = await this.#images.build({
      label: "Holdout's toolbox",
      context: files,
      dockerfile,
      timeoutSec: TIMEOUT_SEC,
    });
    // An engine may deny a shared verifier its own mounts, and a distribution's Node may need files that are not here.
    const prove = (): Promise<unknown> =>
      this.#engine
        .run("start a container", [
          "run",
          "--rm",
          "--name",
          this.#engine.newName(),
          "--network",
          "none",
          ...HELPER_FLAGS,
          image,
          ...tool("unshare", "--mount", ...tool("node", "-e", "require('http2')")),
        ])
        .catch((error) => {
          throw new Unsupported(messageOf(error), { cause: error });
        });
    return { image, volume: await this.#fill(files, image, prove) };
  }

  #toolboxFromHost(): Promise<AgentFiles> {
    return hostToolbox(DOCKER_TOOLS).catch((error) => {
      throw error instanceof SandboxUnavailable ? new Unsupported(error.message) : error;
    });
  }

  /** Where this machine's programs do not run in the engine's containers, as on a Mac. */
  async #toolboxFromImage(): Promise<AgentFiles> {
    const source = await this.#images.pull(
      process.env.HOLDOUT_TOOLBOX_IMAGE || "node:22-bookworm-slim",
      TIMEOUT_SEC,
    );
    const digest = digestOf([ASSEMBLE_TOOLBOX, DOCKER_TOOLS, source.id]);
    const assemble = [
      "--entrypoint",
      "sh",
      source.name,
      "-c",
      ASSEMBLE_TOOLBOX,
      "sh",
      "/toolbox",
      ...DOCKER_TOOLS.map((name) => `${name}=${name}`),
    ];
    const path = await cachedFolder("toolboxes", digest, (folder) =>
      this.#engine.withContainer(assemble, async (container) => {
        await this.#engine.run(`assemble the toolbox in ${source.name}`, ["start", "--attach", container]);
        await this.#engine.run("copy the toolbox", ["cp", `${container}:/toolbox/.`, folder]);
      }),
    );
    return { path, digest };
  }

  #fill({ path, digest }: AgentFiles, image: string, prove?: () => Promise<unknown>): Promise<string> {
    const volume = `holdout-files-${digest.slice(0, 32)}`;
    // A second, empty volume says that the first was filled to the end.
    const seal = `${volume}-whole`;
    return this.#volumes.get(volume, async () => {
      noteEngineItem(this.#engine, { kind: "volume", names: [seal, volume] }, true);
      if ((await this.#engine.attempt(["volume", "inspect", volume, seal])).code === 0) return volume;
      await prove?.();
      await this.#engine.withContainer(["--volume", `${volume}:/files`, image, "none"], (container) =>
        this.#engine.run(`copy ${path} into the engine`, ["cp", `${path}/.`, `${container}:/files`]),
      );
      await this.#engine.attempt(["volume", "create", seal]);
      return volume;
    });
  }
}
