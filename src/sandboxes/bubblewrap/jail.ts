import { chmodSync, mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin, type ListedFile } from "../../core/files.ts";
import { PRIVATE_PATHS } from "../../core/paths.ts";
import type { StartOptions } from "../../core/sandbox.ts";
import type { Env, Environment } from "../../core/task.ts";
import { scratchFolder } from "../../machine/cache.ts";
import { inBackground } from "../../machine/chores.ts";
import { quietly } from "../../machine/owner.ts";
import { type Child, run, start } from "../../machine/programs.ts";
import { DirectFiles, KERNEL_PATHS, type Reach } from "../linux/direct-files.ts";
import { type Enclosure, type Entrance, OUT_OF_MEMORY, SHIELD_CAPABILITY } from "../linux/enclosure.ts";
import { find, type Readers, relocate } from "../linux/overlay.ts";
import { SIGNAL_ALL } from "../linux/processes.ts";
import { systemProgram } from "../linux/toolbox.ts";
import { splitVariables } from "../supervise.ts";
import { limit } from "./cgroups.ts";
import { changesIn, type Layout } from "./changes.ts";
import { assembly, capability, confinement, mountPointsOf } from "./flags.ts";
import { type Holder, startHolder } from "./holder.ts";
import { type Identity, removeAsOwner } from "./identity.ts";
import type { Kit } from "./kit.ts";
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
    new DirectFiles({ root: () => path, identity: kit.identity.kind, ...reach });
  const discard = async (): Promise<void> => {
    const isGone = quietly(() => direct(dirname(folder)).remove([`/${basename(folder)}`]) ?? true);
    await Promise.all([limits.remove(), isGone || removeAsOwner(kit.identity, folder)]);
  };
  let holder: Holder;
  let initial: ListedFile[] | undefined;
  try {
    for (const name of ["root", "upper", "work", "logs"]) makeFolder(join(folder, name));
    if (!kit.overlays) initial = await copyLayers(kit.identity, layout);
    holder = await startHolder(kit, limits, layout, mounts);
  } catch (error) {
    await discard();
    throw error;
  }

  const userNamespace = kit.identity.kind === "root" ? [] : ["--user", "--preserve-credentials"];
  const nsenter = (...namespaces: string[]): string[] => [
    systemProgram("nsenter"),
    `--target=${holder.pid}`,
    ...userNamespace,
    ...namespaces,
  ];
  const entrance = (flags: string[], shortcut: DirectFiles): Entrance => {
    const enter = (argv: string[], env: Env, streams?: number[]): Child => {
      const { inherited, named } = splitVariables(env);
      const variables = Object.entries(named).flatMap(([name, value]) => ["--setenv", name, value]);
      const bwrap = [kit.bwrap, ...confinement(layout), "--pidns", "3", ...flags, ...variables, ...argv];
      return start([...limits.join, ...nsenter("--mount", "--net", "--ipc", "--uts"), ...bwrap], {
        ...{ env: inherited, streams },
        descriptors: [holder.processes()],
      });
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
    prefix: nsenter("--mount"),
    direct: (path) => (path === layout.merged ? inside : direct(path)),
  };
  const route = kit.slirp ? slirpRoute(kit.slirp, holder.pid) : null;
  const signalAll = (script: string): string[] => [
    ...nsenter(`--pid=/proc/${process.pid}/fd/${holder.processes()}`),
    ...[systemProgram("sh"), "-c", script],
  ];
  let views = 0;
  return {
    main: entrance([], inside),
    sidecars: new Map(),
    route,
    async enterPrivately() {
      const view = join(folder, `view-${views++}`);
      const binds = PRIVATE_PATHS.flatMap((path) => ["--bind", makeFolder(view + path), path]);
      const own = direct(view, {
        sees: (path) => PRIVATE_PATHS.some((each) => isWithin(path, each)),
        mountPoints: PRIVATE_PATHS,
      });
      return {
        entrance: { ...entrance([...binds, ...capability(SHIELD_CAPABILITY)], own), shielded: true },
        close: async () => {},
      };
    },
    startNode: (program) => start([...nsenter("--net"), process.execPath, "--eval", program], { env: {} }),
    suspension: { suspend: signalAll(SIGNAL_ALL.suspend), resume: signalAll(SIGNAL_ALL.resume) },
    disk: folder,
    selfInflictedFault: async () => (limits.hasRunOutOfMemory() ? OUT_OF_MEMORY : null),
    changes: () => changesIn(readers, layout, initial),
    // Everything is killed at once. Unmounting an overlay then waits for the disk, and no trial need wait for that.
    close: () => inBackground(Promise.all([route?.(false), holder.stop()]).then(discard)),
  };
}

async function copyLayers({ asOwner }: Identity, { layers, upper }: Layout): Promise<ListedFile[]> {
  for (const layer of layers)
    await run("copy the sandbox's root", [
      ...asOwner,
      systemProgram("cp"),
      "-a",
      "--reflink=auto",
      `${layer}/.`,
      upper,
    ]);
  return relocate(await find(asOwner, [upper]), upper, "/");
}

function makeFolder(path: string): string {
  mkdirSync(path, { recursive: true });
  chmodSync(path, 0o755);
  return path;
}
