import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { ListedFile } from "../../core/files.ts";
import { PRIVATE_PATHS } from "../../core/paths.ts";
import type { StartOptions } from "../../core/sandbox.ts";
import type { Env, Environment } from "../../core/task.ts";
import { scratchFolder } from "../../machine/cache.ts";
import { type Child, run, start } from "../../machine/programs.ts";
import { type Enclosure, type Entrance, SHIELD_CAPABILITY } from "../linux/enclosure.ts";
import { systemProgram } from "../linux/toolbox.ts";
import { limit } from "./cgroups.ts";
import { copyChanges, find, type Layout, overlayChanges, relocate } from "./changes.ts";
import { assembly, capability, confinement } from "./flags.ts";
import { type Holder, startHolder } from "./holder.ts";
import { type Identity, removeAsOwner } from "./identity.ts";
import type { Kit } from "./kit.ts";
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
  const discard = async (): Promise<void> =>
    void (await Promise.all([limits.remove(), removeAsOwner(kit.identity, folder)]));
  let holder: Holder;
  let initial: ListedFile[] | undefined;
  try {
    for (const name of ["root", "upper", "work", "logs"]) makeFolder(join(folder, name));
    if (!kit.overlays) initial = await copyLayers(kit.identity, layout);
    holder = await startHolder(kit, limits, layout, assembly(kit, root, layout, options));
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
  const entrance = (flags: string[]): Entrance => ({
    env: { ...root.env, ...environment.env },
    workdir: root.workdir,
    user: root.user,
    shell: "bash",
    quell: holder.quell,
    singleUser: kit.identity.kind === "single",
    enter(argv: string[], env: Env): Child {
      const variables = Object.entries(env).flatMap(([name, value]) => ["--setenv", name, value]);
      const bwrap = [kit.bwrap, ...confinement(layout), "--pidns", "3", ...flags, ...variables, ...argv];
      return start([...limits.join, ...nsenter("--mount", "--net", "--ipc", "--uts"), ...bwrap], {
        env: {},
        descriptors: [holder.processes()],
      });
    },
  });

  const route = kit.slirp ? slirpRoute(kit.slirp, holder.pid) : null;
  let views = 0;
  return {
    main: entrance([]),
    sidecars: new Map(),
    route,
    async enterPrivately() {
      const view = makeFolder(join(folder, `view-${views++}`));
      const binds = PRIVATE_PATHS.flatMap((path, index) => [
        "--bind",
        makeFolder(join(view, String(index))),
        path,
      ]);
      return {
        entrance: { ...entrance([...binds, ...capability(SHIELD_CAPABILITY)]), shielded: true },
        close: async () => {},
      };
    },
    startNode: (program) => start([...nsenter("--net"), process.execPath, "--eval", program], { env: {} }),
    changes: () =>
      initial ? copyChanges(nsenter("--mount"), layout, initial) : overlayChanges(nsenter("--mount"), layout),
    async close() {
      await Promise.all([route?.(false), holder.stop()]);
      await discard();
    },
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
  mkdirSync(path);
  chmodSync(path, 0o755);
  return path;
}
