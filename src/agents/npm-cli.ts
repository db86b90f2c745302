import { readdirSync } from "node:fs";
import { rename } from "node:fs/promises";
import { join } from "node:path";
import type { Installation } from "../core/agent.ts";
import { digestOf } from "../core/digest.ts";
import { InputError } from "../core/errors.ts";
import { Memo } from "../core/memo.ts";
import type { Platform } from "../core/sandbox.ts";
import { parseJson } from "../core/streams.ts";
import { cachedFolder, cacheShelf, withScratch } from "../machine/cache.ts";
import { attempt, run } from "../machine/programs.ts";

/** A CLI whose maker publishes a self-contained build for each platform on npm. */
export interface NpmCli {
  name: string;
  package: string;
  /** The version that this release of Holdout was tested with. */
  tested: string;
  /** The package that holds a platform's build, as npm names it. */
  build(version: string, platform: Platform): string;
  /** The folder to mount, within that package. */
  folder(unpacked: string): string;
}

export interface ResolvedCli {
  version: string;
  install(platform: Platform): Promise<Installation>;
}

/** Fixes the version now, so that a misspelt one stops the run and `latest` cannot move during it. */
export async function resolveCli(
  cli: NpmCli,
  wanted: string | undefined,
  notify: (message: string) => void,
): Promise<ResolvedCli> {
  const version = wanted === undefined ? cli.tested : await exactVersion(cli, wanted);
  const installations = new Memo<Installation>();
  const install = async (platform: Platform): Promise<Installation> => {
    const spec = cli.build(version, platform);
    const key = `${cli.name}@${version}@${digestOf(spec).slice(0, 8)}`;
    return installations.get(key, async () => {
      const folder = await cachedFolder("agents", key, (draft) => {
        notify(`Installing ${cli.name} ${version} for ${platform.os}-${platform.arch}, once`);
        return download(spec, join(draft, "package"));
      });
      return { version, files: { path: cli.folder(join(folder, "package")), digest: digestOf(spec) } };
    });
  };
  return { version, install };
}

async function exactVersion(cli: NpmCli, wanted: string): Promise<string> {
  if (readdirSync(cacheShelf("agents")).some((entry) => entry.startsWith(`${cli.name}@${wanted}@`)))
    return wanted;
  const { stdout, stderr } = await attempt(["npm", "view", "--json", `${cli.package}@${wanted}`, "version"], {
    timeoutSec: 120,
  });
  const found = [parseJson(stdout.toString())].flat().at(-1);
  if (typeof found === "string") return found;
  const reason = /E404|^$/.test(stderr)
    ? "there is no such version"
    : `npm could not look it up (${stderr.split("\n")[0]})`;
  throw new InputError(`--agent ${cli.name}@${wanted}: ${reason}. See: npm view ${cli.package} versions`);
}

/** Through npm itself, which knows the user's registry and checks the download. No install script runs. */
function download(spec: string, destination: string): Promise<void> {
  return withScratch(async (folder) => {
    await run(`download ${spec}`, ["npm", "pack", "--silent", "--loglevel=error", "--ignore-scripts", spec], {
      cwd: folder,
      timeoutSec: 1800,
    });
    const [archive = ""] = readdirSync(folder);
    await run(`unpack ${spec}`, ["tar", "-xzf", archive, "--no-same-owner"], { cwd: folder });
    await run(`unpack ${spec}`, ["chmod", "-R", "a+rX", "package"], { cwd: folder });
    await rename(join(folder, "package"), destination);
  });
}
