import { readdirSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import type { Logger } from "../core/logger.ts";
import type { Platform } from "../core/sandbox.ts";
import { withScratch } from "../lib/os/cache.ts";
import { run, runUnchecked, which } from "../lib/os/programs.ts";
import { parseJson } from "../lib/parse/json.ts";
import { findRelease, type PublishedCli, type Release } from "./release.ts";

const TIMEOUT_SEC = 1800;

/** A CLI whose packages need no install script and no dependency. */
export interface NpmCli extends Pick<PublishedCli, "name" | "tested" | "needsNode"> {
  /** The package whose versions are the CLI's. */
  package: string;
  /** The packages that make up a platform's build. They are unpacked over each other. */
  parts(version: string, platform: Platform): string[];
  /** The folder to mount, within them. All of it when absent. */
  folder?(unpacked: string): string;
}

export function onNpm({ package: name, folder = (unpacked) => unpacked, ...cli }: NpmCli): PublishedCli {
  return {
    ...cli,
    missingTool: missingNpm,
    lookUp: (wanted) => lookUp(cli.name, name, wanted),
    mount: (root) => folder(join(root, "package")),
    async fill(root, parts) {
      await mkdir(join(root, "package"));
      for (const spec of parts) await unpack(spec, join(root, "package"));
    },
  };
}

/** The search program that some CLIs would otherwise download in the middle of a turn. It comes as bin/rg. */
export function ripgrep({ os, arch }: Platform): string {
  return `@vscode/ripgrep-${os}-${arch}@1.18.0`;
}

/** A user's package. Node finds its dependencies only in a folder that is still named `node_modules`. */
export function npmProgram(agent: string, spec: string, log: Logger): Promise<Release> {
  const [name = "", wanted = "latest"] = spec.split(/(?<=.)@/);
  const published: PublishedCli = {
    name: name.replace(/^@/, "").replace(/\W+/g, "-"),
    tested: wanted,
    needsNode: true,
    missingTool: missingNpm,
    lookUp: () => lookUp(agent, name, wanted),
    parts: (version, { os, arch, libc }) => [
      `${name}@${version}`,
      `--os=${os}`,
      `--cpu=${arch}`,
      `--libc=${libc}`,
    ],
    mount: (root) => root,
    async fill(root, parts) {
      const install = [
        "npm",
        "install",
        "--prefix",
        root,
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        ...parts,
      ];
      await run(`install ${spec}`, install, { cwd: root, timeoutSec: TIMEOUT_SEC });
      await run(`install ${spec}`, ["chmod", "-R", "a+rX", root]);
    },
  };
  return findRelease(published, wanted, log);
}

const missingNpm: PublishedCli["missingTool"] = async () =>
  which("npm") ? null : { message: "it is fetched with npm, which is not on PATH", packages: "npm" };

async function lookUp(agent: string, name: string, wanted: string): Promise<string> {
  const { stdout, stderr } = await runUnchecked(["npm", "view", "--json", `${name}@${wanted}`, "version"], {
    timeoutSec: 120,
  });
  const found = [parseJson(stdout.toString())].flat().at(-1);
  if (typeof found === "string") return found;
  const reason = /E404|^$/.test(stderr)
    ? "there is no such version"
    : `npm could not look it up (${stderr.split("\n")[0]})`;
  throw new InputError(`--agent ${agent.split("@")[0]}@${wanted}: ${reason}. See: npm view ${name} versions`);
}

/** Through npm itself, which knows the user's registry and checks the download. No install script runs. */
function unpack(spec: string, destination: string): Promise<void> {
  return withScratch(async (folder) => {
    await run(`download ${spec}`, ["npm", "pack", "--silent", "--loglevel=error", "--ignore-scripts", spec], {
      cwd: folder,
      timeoutSec: TIMEOUT_SEC,
    });
    const [archive = ""] = readdirSync(folder);
    const tar = ["tar", "-xzf", archive, "--no-same-owner", "--strip-components=1", "-C", destination];
    await run(`unpack ${spec}`, tar, { cwd: folder });
    await run(`unpack ${spec}`, ["chmod", "-R", "a+rX", destination]);
  });
}
