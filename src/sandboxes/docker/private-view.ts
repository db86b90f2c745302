import { PRIVATE_PATHS } from "../../core/paths.ts";
import { start, whenEnded } from "../../lib/os/programs.ts";
import { type ContainerBackend, SHIELD_CAPABILITY } from "../linux/backend.ts";
import { LinuxShell } from "../linux/shell.ts";
import { tool } from "../linux/toolbox.ts";
import { type Container, type ContainerSpec, execIn, limitFlags } from "./container.ts";
import type { Engine } from "./engine.ts";

export const HELPER_FLAGS = [
  ...["sys_admin", "sys_ptrace", "sys_chroot", SHIELD_CAPABILITY].flatMap((each) => [
    "--cap-add",
    each.toUpperCase(),
  ]),
  "--security-opt",
  "apparmor=unconfined",
  "--security-opt",
  "label=disable",
];

const DROP = "-sys_admin,-sys_ptrace";

/** Enters a mount namespace while programs still load from the helper's own root, which no agent can write. */
function enterMounts(pid: string, folder: "root" | "cwd"): string[] {
  return tool(
    "nsenter",
    `--target=${pid}`,
    "--mount",
    "--uts",
    "--ipc",
    "--root=/",
    `--wd=/proc/${pid}/${folder}`,
  );
}

/** If the agent has left no process, nothing needs hiding, so the private paths are only emptied. */
export async function enterPrivately(
  engine: Engine,
  main: Container,
  spec: ContainerSpec,
  toolboxImage: string,
): ReturnType<ContainerBackend["enterPrivately"]> {
  const { handle } = main;
  if (!(await handle.isIdle?.(undefined))) return enterByHelper(engine, main, spec, toolboxImage);
  const empty = (): Promise<void> => new LinuxShell(handle).remove([...PRIVATE_PATHS]);
  await empty();
  return { handle, close: empty };
}

/**
 * A helper container on the agent's processes and network makes a copy of the agent's mounts and adds its own.
 * Commands enter that copy, and give up the helper's privileges before they touch the agent's files.
 */
async function enterByHelper(
  engine: Engine,
  main: Container,
  spec: ContainerSpec,
  toolboxImage: string,
): ReturnType<ContainerBackend["enterPrivately"]> {
  const name = engine.newName();
  const mounts = PRIVATE_PATHS.map(
    (path) => `${tool("mount").join(" ")} -n -c -t tmpfs -o mode=755,nodev private .${path}`,
  );
  // The helper ends when its input closes, so it cannot outlive Holdout.
  const hold = `set -e; ${mounts.join("; ")}; echo $$; read -r _`;
  const helper = start([
    engine.program,
    "run",
    "--rm",
    "--interactive",
    "--name",
    name,
    "--pid",
    `container:${main.name}`,
    "--network",
    `container:${main.name}`,
    ...HELPER_FLAGS,
    ...limitFlags(spec),
    ...(spec.gpus ? ["--gpus", String(spec.gpus)] : []),
    toolboxImage,
    ...enterMounts("1", "root"),
    ...tool("unshare", "--mount", "--propagation", "unchanged", ...tool("sh", "-c", hold)),
  ]);
  const result = whenEnded(helper);
  const init = await Promise.race([
    new Promise<string>((resolve) => helper.stdout.on("data", (line) => resolve(String(line).trim()))),
    result,
  ]);
  if (typeof init !== "string")
    throw new Error(`Could not give the verifier mounts of its own: ${init.stderr}`);

  const descend = [
    ...enterMounts(init, "cwd"),
    ...tool("setpriv", `--bounding-set=${DROP}`, `--inh-caps=${DROP}`),
    ...tool("unshare", "--root=.", "--wd=/"),
  ];
  return {
    handle: {
      ...main.handle,
      shielded: true,
      isIdle: undefined,
      enter: (argv, env) => execIn(engine, name, [...descend, ...argv], env),
    },
    async close() {
      helper.stdin.end();
      await Promise.race([result, engine.removeContainers([name])]);
    },
  };
}
