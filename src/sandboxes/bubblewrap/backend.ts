import { chmodSync, chownSync, lchownSync, mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin, type ListedFile } from "../../core/files.ts";
import { PRIVATE_PATHS } from "../../core/paths.ts";
import type { StartOptions } from "../../core/sandbox.ts";
import type { Env, Environment } from "../../core/task.ts";
import { inBackground } from "../../lib/os/background-cleanup.ts";
import { scratchFolder } from "../../lib/os/cache.ts";
import { type Child, run, start } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import { type Enclosure, type Entrance, OUT_OF_MEMORY, SHIELD_CAPABILITY } from "../linux/backend.ts";
import { limit } from "../linux/cgroups.ts";
import { DirectFiles, KERNEL_PATHS, type Reach } from "../linux/direct-files.ts";
import { find, type Readers, relocate } from "../linux/overlay.ts";
import { SIGNAL_ALL } from "../linux/processes.ts";
import { systemProgram } from "../linux/toolbox.ts";
import { ifSupported } from "../linux/unsupported.ts";
import { splitVariables } from "../supervise.ts";
import { changesIn, type Layout } from "./changes.ts";
import { type Confinement, capability, openConfinement } from "./confinement.ts";
import { assembly, mountPointsOf, scratchPointsOf } from "./flags.ts";
import { type Identity, removeAsOwner } from "./identity.ts";
import type { Holder } from "./init-process.ts";
import type { Kit } from "./machine-support.ts";
import { startHolder } from "./namespaces.ts";
import { pipes } from "./pipes.ts";
import type { Root } from "./root.ts";
import { slirpRoute } from "./slirp.ts";

/**
 * Two bubblewraps, one inside the other. The outer one, the holder, keeps the host's view, assembles the root
 * and owns the network. The inner one holds the process namespace. Each command is one more bubblewrap, started
 * from the holder's side, so nothing that an agent can write ever runs with privileges.
 */
export async function openJail(
  kit: Kit,
  root: Root,
  environment: Environment,
  options: StartOptions,
): Promise<Enclosure> {
  const { idOffset } = kit.identity;
  const folder = await scratchFolder();
  const limits = limit(kit.cgroups, environment.resources);
  const layout: Layout = {
    merged: join(folder, "root"),
    upper: join(folder, "upper"),
    logs: join(folder, "logs"),
    layers: root.layers,
  };
  const mounts = assembly(kit, root, layout, options);
  const direct = (path: string, reach?: Partial<Reach>): DirectFiles =>
    new DirectFiles({ root: () => path, identity: kit.identity.kind, idOffset, ...reach });
  const discard = async (): Promise<void> => {
    const isGone = await ifSupported(() => direct(dirname(folder)).remove([`/${basename(folder)}`]) ?? true);
    await Promise.all([limits.remove(), isGone || removeAsOwner(kit.identity, folder)]);
  };
  let holder: Holder;
  let confinement: Confinement;
  let initial: ListedFile[] | undefined;
  try {
    for (const name of ["root", "upper", "work", "logs"]) makeFolder(join(folder, name), idOffset);
    if (!kit.overlays) initial = await copyLayers(kit.identity, layout);
    confinement = await openConfinement(kit, layout, folder);
    holder = await startHolder(kit, limits, confinement, mounts).catch((error) => {
      confinement.close();
      throw error;
    });
  } catch (error) {
    await discard();
    throw error;
  }

  // bubblewrap has made these as the machine's root. No process of the task's has run yet.
  for (const path of idOffset > 0 ? scratchPointsOf(mounts, layout) : [])
    quietly(() => lchownSync(holder.root() + path, idOffset, idOffset));
  chmodSync(`${holder.root()}/dev/shm`, 0o1777);

  const entrance = (flags: string[], shortcut: DirectFiles): Entrance => {
    const enter = (argv: string[], env: Env, streams?: number[]): Child => {
      const { inherited, named } = splitVariables(env);
      const variables = Object.entries(named).flatMap(([name, value]) => ["--setenv", name, value]);
      const prefix = [...limits.join, ...holder.nsenter("mnt", "net", "ipc", "uts")];
      return confinement.launch(
        { flags: ["--pidns", "3", ...flags, ...variables], argv, firstFree: 4 },
        (command, descriptors) =>
          start([...prefix, ...command], {
            env: inherited,
            streams,
            descriptors: [holder.processes(), ...descriptors],
          }),
      );
    };
    return {
      env: { ...root.env, ...environment.env },
      workdir: root.workdir,
      user: root.user,
      shell: "bash",
      quell: holder.quell,
      singleUser: kit.identity.kind === "single",
      ...{ enter, shortcut },
      enterOnPipes: (argv, env, stdin) => pipes.start(stdin, folder, (streams) => enter(argv, env, streams)),
      isIdle: (ending) => quietly(holder.processIds)?.every((pid) => pid === 1 || pid === ending) ?? false,
    };
  };

  const inside = direct("", {
    root: holder.root,
    sees: (path) => !KERNEL_PATHS.some((each) => isWithin(path, each)),
    mountPoints: [...KERNEL_PATHS, ...mountPointsOf(mounts, layout)],
  });
  const readers: Readers = {
    prefix: holder.nsenter("mnt"),
    idOffset,
    direct: (path) => (path === layout.merged ? inside : direct(path)),
  };
  const route = kit.slirp ? slirpRoute(kit.slirp, holder) : null;
  const signalAll = (script: string): string[] => [
    ...holder.nsenter("pid"),
    ...[systemProgram("sh"), "-c", script],
  ];
  let views = 0;
  return {
    main: entrance([], inside),
    sidecars: new Map(),
    route,
    async enterPrivately() {
      const view = join(folder, `view-${views++}`);
      const binds = PRIVATE_PATHS.flatMap((path) => ["--bind", makeFolder(view + path, idOffset), path]);
      const own = direct(view, {
        sees: (path) => PRIVATE_PATHS.some((each) => isWithin(path, each)),
        mountPoints: PRIVATE_PATHS,
      });
      return {
        entrance: { ...entrance([...binds, ...capability(SHIELD_CAPABILITY)], own), shielded: true },
        close: async () => {},
      };
    },
    startNode: (program) =>
      start([...holder.nsenter("net"), process.execPath, "--eval", program], { env: {} }),
    suspension: { suspend: signalAll(SIGNAL_ALL.suspend), resume: signalAll(SIGNAL_ALL.resume) },
    disk: folder,
    selfInflictedFault: async () => (limits.hasRunOutOfMemory() ? OUT_OF_MEMORY : null),
    changes: () => changesIn(readers, layout, initial),
    // Everything is killed at once. Unmounting an overlay then waits for the disk, and no trial need wait for that.
    close: () =>
      inBackground(
        Promise.all([route?.(false), holder.stop()])
          .finally(confinement.close)
          .then(discard),
      ),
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
  return relocate(await find({ prefix: asOwner, idOffset }, [upper]), upper, "/");
}

function makeFolder(path: string, idOffset: number): string {
  mkdirSync(path, { recursive: true });
  chmodSync(path, 0o755);
  if (idOffset > 0) chownSync(path, idOffset, idOffset);
  return path;
}
