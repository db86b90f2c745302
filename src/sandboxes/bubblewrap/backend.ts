import { chmodSync, chownSync, lchownSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { isWithin, type ListedFile } from "../../core/files.ts";
import { PRIVATE_PATHS } from "../../core/paths.ts";
import type { StartOptions } from "../../core/sandbox.ts";
import type { Env, Environment } from "../../core/task.ts";
import { inBackground } from "../../lib/os/background-cleanup.ts";
import { scratchFolder } from "../../lib/os/cache.ts";
import { type Child, run, start } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import {
  type ContainerBackend,
  type ExecHandle,
  OUT_OF_MEMORY,
  SHIELD_CAPABILITY,
} from "../linux/backend.ts";
import { createCgroup } from "../linux/cgroups.ts";
import { SIGNAL_ALL } from "../linux/processes.ts";
import { systemProgram } from "../linux/toolbox.ts";
import { splitVariables } from "../supervise.ts";
import { changesIn, type Layout } from "./changes.ts";
import { type Confinement, capability, confinementOf } from "./confinement.ts";
import { DirectFiles, type DirectFilesOptions, KERNEL_PATHS } from "./direct-files.ts";
import { mountPointsOf, rootMounts, scratchPointsOf } from "./flags.ts";
import { HostFolder, type Readers } from "./host-folder.ts";
import { type Identity, removeAsOwner } from "./identity.ts";
import { type InitProcess, startInitProcess } from "./init-process.ts";
import type { MachineSupport } from "./machine-support.ts";
import type { Network, NetworkPool } from "./network.ts";
import { pipes } from "./pipes.ts";
import type { Root } from "./root.ts";

/**
 * Starts two bubblewraps, one inside the other. The outer one keeps the host's view and assembles the root.
 * The inner one holds the process namespace. Each command is one more bubblewrap, started from the outer
 * one, so nothing that an agent can write ever runs with privileges.
 */
export async function openBackend(
  support: MachineSupport,
  networks: NetworkPool,
  root: Root,
  environment: Environment,
  options: StartOptions,
): Promise<ContainerBackend> {
  const { idOffset } = support.identity;
  const folder = await scratchFolder();
  const limits = createCgroup(support.cgroups, environment.resources);
  const layout: Layout = {
    merged: join(folder, "root"),
    upper: join(folder, "upper"),
    logs: join(folder, "logs"),
    layers: root.layers,
  };
  const mounts = rootMounts(support, root, layout, options);
  const direct = (path: string, access?: Partial<DirectFilesOptions>): DirectFiles =>
    new DirectFiles({ root: () => path, identity: support.identity.kind, idOffset, ...access });
  let network: Network | undefined;
  const discard = async (): Promise<void> => {
    await Promise.allSettled([
      limits.remove(),
      network?.removeFolder(folder) ?? removeAsOwner(support.identity, folder),
    ]);
    if (network) networks.giveBack(network);
  };
  let init: InitProcess;
  let confinement: Confinement;
  let initial: ListedFile[] | undefined;
  try {
    for (const name of ["root", "upper", "work", "logs"]) makeFolder(join(folder, name), idOffset);
    if (!support.overlays) initial = await copyLayers(support.identity, layout);
    network = await networks.take();
    confinement = confinementOf(support, layout, network.shiftedUsers);
    init = await startInitProcess(support, limits, network, confinement, mounts);
  } catch (error) {
    await discard();
    throw error;
  }

  // bubblewrap has made these as the machine's root. No process of the task's has run yet.
  for (const path of idOffset > 0 ? scratchPointsOf(mounts, layout) : [])
    quietly(() => lchownSync(init.root() + path, idOffset, idOffset));
  chmodSync(`${init.root()}/dev/shm`, 0o1777);

  const handle = (flags: string[], directFiles: DirectFiles): ExecHandle => {
    const enter = (argv: string[], env: Env, streams?: number[]): Child => {
      const { inherited, named } = splitVariables(env);
      const variables = Object.entries(named).flatMap(([name, value]) => ["--setenv", name, value]);
      const prefix = [...limits.join, ...init.nsenter("mnt", "net", "ipc", "uts")];
      return confinement.launch(
        { flags: ["--pidns", "3", ...flags, ...variables], argv, firstFree: 4 },
        (command, descriptors) =>
          start([...prefix, ...command], {
            env: inherited,
            streams,
            descriptors: [init.processes(), ...descriptors],
          }),
      );
    };
    return {
      env: { ...root.env, ...environment.env },
      workdir: root.workdir,
      user: root.user,
      shell: "bash",
      forceKillAll: init.forceKillAll,
      singleUser: support.identity.kind === "single",
      enter,
      directFiles,
      enterOnPipes: (argv, env, stdin) => pipes.start(stdin, folder, (streams) => enter(argv, env, streams)),
      isIdle: (ending) => quietly(init.processIds)?.every((pid) => pid === 1 || pid === ending) ?? false,
    };
  };

  const inside = direct("", {
    root: init.root,
    sees: (path) => !KERNEL_PATHS.some((each) => isWithin(path, each)),
    mountPoints: [...KERNEL_PATHS, ...mountPointsOf(mounts, layout)],
  });
  const readers: Readers = {
    prefix: () => init.nsenter("mnt"),
    idOffset,
    direct: (path) => (path === layout.merged ? inside : direct(path)),
  };
  const signalAll = (script: string): string[] => [...init.nsenter("pid"), systemProgram("sh"), "-c", script];
  let views = 0;
  return {
    main: handle([], inside),
    sidecars: new Map(),
    route: network.route,
    async enterPrivately() {
      const view = join(folder, `view-${views++}`);
      const binds = PRIVATE_PATHS.flatMap((path) => ["--bind", makeFolder(view + path, idOffset), path]);
      const own = direct(view, {
        sees: (path) => PRIVATE_PATHS.some((each) => isWithin(path, each)),
        mountPoints: PRIVATE_PATHS,
      });
      return {
        handle: { ...handle([...binds, ...capability(SHIELD_CAPABILITY)], own), shielded: true },
        close: async () => {},
      };
    },
    listen: network.listen,
    suspension: { suspend: signalAll(SIGNAL_ALL.suspend), resume: signalAll(SIGNAL_ALL.resume) },
    disk: folder,
    selfInflictedFault: async () => (limits.hasRunOutOfMemory() ? OUT_OF_MEMORY : null),
    changes: changesIn(readers, layout, initial),
    // Everything is killed at once. Unmounting an overlay then waits for the disk, and no trial need wait for that.
    close: () => inBackground(init.stop().then(discard)),
  };
}

async function copyLayers({ asOwner, idOffset }: Identity, { layers, upper }: Layout): Promise<ListedFile[]> {
  for (const layer of layers)
    await run("copy the sandbox's root", [
      ...asOwner,
      systemProgram("cp"),
      "-a",
      "--reflink=auto",
      `${layer}/.`,
      upper,
    ]);
  return new HostFolder({ prefix: () => asOwner, idOffset }, upper).list();
}

function makeFolder(path: string, idOffset: number): string {
  mkdirSync(path, { recursive: true });
  chmodSync(path, 0o755);
  if (idOffset > 0) chownSync(path, idOffset, idOffset);
  return path;
}
