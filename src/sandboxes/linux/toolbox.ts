import { realpathSync, statSync } from "node:fs";
import { messageOf, SandboxUnavailable } from "../../core/errors.ts";
import type { AgentFiles } from "../../core/sandbox.ts";
import { digestOf } from "../../lib/digest.ts";
import { cachedFolder } from "../../lib/os/cache.ts";
import { run, SYSTEM_PATH, which } from "../../lib/os/programs.ts";
import { scriptText } from "../../lib/text/script-file.ts";
import assembleToolboxSh from "./assemble-toolbox.sh?raw";

/**
 * The toolbox is a few standard programs with their own loader and libraries, mounted read-only. With it
 * Holdout works in any image, and runs nothing that an agent could have replaced.
 */
export const TOOLBOX = "/.holdout";

export const TOOLS = ["sh", "bash", "cat", "rm", "tar", "find", "xargs", "setpriv", "unshare"] as const;
export const DOCKER_TOOLS = [...TOOLS, "nsenter", "mount", "node"] as const;

export type Tool = (typeof DOCKER_TOOLS)[number];

export function tool(name: Tool, ...args: string[]): string[] {
  return [`${TOOLBOX}/loader`, "--library-path", `${TOOLBOX}/lib`, `${TOOLBOX}/bin/${name}`, ...args];
}

/** Puts the toolbox's bash on PATH in an image that has none, such as Alpine. */
export const FIND_BASH = `command -v bash >/dev/null || export PATH="$PATH:${TOOLBOX}/spare"`;

/** A command line that starts with `bash`, for any image. */
export function withBash(argv: string[]): string[] {
  return tool("sh", "-c", `${FIND_BASH}; exec "$@"`, "sh", ...argv);
}

export const ASSEMBLE_TOOLBOX = scriptText(assembleToolboxSh);

/** Assembles the toolbox from this machine's own programs. */
export async function hostToolbox(tools: readonly Tool[]): Promise<AgentFiles> {
  const programs = tools.map((name) => {
    const path = name === "node" ? process.execPath : systemProgram(name);
    return { name, path, mtimeMs: statSync(realpathSync(path)).mtimeMs };
  });
  const digest = digestOf([ASSEMBLE_TOOLBOX, programs]);
  const pairs = programs.map(({ name, path }) => `${name}=${path}`);
  const path = await cachedFolder("toolboxes", digest, (folder) =>
    run(
      "assemble the sandbox's toolbox",
      [systemProgram("sh"), "-c", ASSEMBLE_TOOLBOX, "sh", folder, ...pairs],
      {
        env: { PATH: `${SYSTEM_PATH}:${process.env.PATH}` },
      },
    ).catch((error) => {
      throw new SandboxUnavailable(messageOf(error));
    }),
  );
  return { path, digest };
}

const systemPrograms = new Map<string, string>();

export function systemProgram(name: string): string {
  const path = systemPrograms.get(name) ?? which(name, `${SYSTEM_PATH}:${process.env.PATH}`);
  if (!path)
    throw new SandboxUnavailable(
      `${name} is not installed. Install util-linux, coreutils, findutils and GNU tar.`,
    );
  systemPrograms.set(name, path);
  return path;
}
