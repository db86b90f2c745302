import { readdirSync } from "node:fs";
import type { Installation } from "../core/agent.ts";
import { InputError } from "../core/errors.ts";
import type { Logger } from "../core/logger.ts";
import type { Platform } from "../core/sandbox.ts";
import { digestOf } from "../lib/digest.ts";
import { Memo } from "../lib/memo.ts";
import { cacheArea, cachedFolder } from "../lib/os/cache.ts";

/** A CLI as its maker publishes it. */
export interface PublishedCli {
  name: string;
  /** The version that this release of Holdout was tested with. */
  tested: string;
  /** The exact version that a tag, a range or a version stands for. Throws an `InputError` if there is none. */
  lookUp(wanted: string): Promise<string>;
  /** All that decides the content of a platform's installation. */
  parts(version: string, platform: Platform): string[] | Promise<string[]>;
  /** Installs those parts in an empty folder, which is moved afterwards. */
  fill(folder: string, parts: string[], platform: Platform): Promise<void>;
  /** The folder to mount, within that one. */
  mount(folder: string): string;
  needsNode?: boolean;
  /** What this machine lacks to install or run it, and the system's packages that bring that. */
  missingTool(): Promise<{ message: string; packages: string } | null>;
}

/** One version of a CLI. */
export interface Release {
  version: string;
  install(platform: Platform): Promise<Required<Installation>>;
}

const AREA = "agents";

export function isInstalled({ name }: PublishedCli, version: string): boolean {
  return readdirSync(cacheArea(AREA)).some((entry) => entry.startsWith(`${name}@${version}@`));
}

/** Fixes the version now, so that a misspelt one stops the run and `latest` cannot move during it. */
export async function findRelease(
  cli: PublishedCli,
  wanted: string | undefined,
  log: Logger,
): Promise<Release> {
  const missing = await cli.missingTool();
  if (missing) throw new InputError(`--agent ${cli.name}: ${missing.message}. Install ${missing.packages}.`);
  const version =
    wanted === undefined ? cli.tested : isInstalled(cli, wanted) ? wanted : await cli.lookUp(wanted);
  const folders = new Memo<string>();
  return {
    version,
    async install(platform) {
      const parts = await cli.parts(version, platform);
      const digest = digestOf(parts.join(" "));
      const folder = await folders.get(digest, () =>
        cachedFolder(AREA, `${cli.name}@${version}@${digest.slice(0, 8)}`, (draft) => {
          log.info(`Installing ${cli.name} ${version}, once`);
          return cli.fill(draft, parts, platform);
        }),
      );
      return { version, files: { path: cli.mount(folder), digest }, needsNode: cli.needsNode ?? false };
    },
  };
}
