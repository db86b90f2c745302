import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { isWithin } from "../../core/files.ts";
import type { Env } from "../../core/task.ts";
import { realPath } from "../../lib/os/folders.ts";
import { SYSTEM_PATH } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import type { Root } from "./root.ts";
import { installationAt, namesIn, systemPrefix, type Toolchain, toolchainsOf } from "./toolchains.ts";

export const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];

/** Variables by which toolchains find their files, and where they look otherwise, in the home. */
const HOMES: Record<string, string | null> = {
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  JAVA_HOME: null,
  GOROOT: null,
  VIRTUAL_ENV: null,
};

/** Package managers keep a registry's credentials in these, which lie among their own files. */
const SETTINGS_IN_PARTS = ["npmrc", "lib/node_modules/npm/npmrc", "conf/settings.xml", "init.d"];

type Mount = Root["mounts"][number];

export interface MachineView extends Pick<Root, "mounts" | "env"> {
  /** The targets of the links that lead from PATH into a toolchain, by their paths. */
  links: Map<string, string>;
}

/** What a sandbox on the machine's own system sees of it: the system, and the toolchains that PATH leads to. */
export function machineView(hidden: string[]): MachineView {
  const home = realPath(homedir());
  const places = hidden.map(realPath);
  const hiddenPaths = [...new Set([...places, ...places.flatMap(historyOf)])].filter((path) => path !== "/");
  const isAllowed = (path: string): boolean =>
    existsSync(path) &&
    !isWithin(home, realPath(path)) &&
    !hiddenPaths.some((each) => isWithin(realPath(path), each));

  const system = withoutRedundant([
    ...SYSTEM_FOLDERS.filter((path) => existsSync(path) && realPath(path) === path).map(show),
    ...["/usr", "/usr/local"].flatMap((prefix) => othersIn(systemPrefix(prefix)).map(cover)),
    ...(home === "/" ? [] : [cover(home)]),
  ]);
  const isInSystem = (path: string): boolean => isShownBy(system, realPath(path));

  const listed = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((entry) => isAbsolute(entry) && !entry.includes("node_modules"));
  const entries = [
    ...new Set([
      ...listed.map((entry) => resolve(entry)),
      dirname(process.execPath),
      ...SYSTEM_PATH.split(":"),
    ]),
  ].filter(isAllowed);
  const links = new Map([...new Set(entries.map(realPath))].flatMap(linksIn));
  const linked = [...new Set([...links.values()].map(dirname))];
  const homes = Object.entries(HOMES).flatMap(([variable, usual]) => {
    const folder = process.env[variable] ?? (usual && join(home, usual));
    return folder && isAllowed(folder) ? [[variable, folder] as const] : [];
  });
  const toolchains = [
    ...[...entries, ...linked]
      .filter((folder) => !isInSystem(folder))
      .flatMap((folder) => packagesAbove(folder) ?? toolchainsOf(folder, home)),
    ...homes
      .filter(([, folder]) => !isInSystem(folder))
      .flatMap(([, folder]) => installationAt(folder, home)),
  ];

  const shown = toolchains.flatMap(underEachName).flatMap((each) => mountsOf(each, isAllowed));
  const settings = [...linked.map(dirname), ...toolchains.map(({ folder }) => folder), "/usr", "/usr/local"]
    .flatMap((folder) => SETTINGS_IN_PARTS.map((name) => join(folder, name)))
    .filter((path) => existsSync(path))
    .flatMap((path) =>
      lstatSync(path).isSymbolicLink()
        ? []
        : [
            join(realPath(dirname(path)), basename(path)),
            ...(isInSystem(path) || realPath(dirname(path)).startsWith("/etc/") ? [] : [path]),
          ],
    );
  const mounts = withoutRedundant([...system, ...shown, ...[...settings, ...hiddenPaths].map(cover)]);

  const kept = new Map(
    [...links].filter(([path, target]) => !isShownBy(mounts, path) && isShownBy(mounts, target)),
  );
  const leadsSomewhere = (entry: string): boolean =>
    isShownBy(mounts, realPath(entry)) ||
    [...kept.keys(), ...mounts.map(({ path }) => path)].some((path) => dirname(path) === realPath(entry));
  const env: Env = {
    PATH: entries.filter(leadsSomewhere).join(":"),
    LANG: "C.UTF-8",
    ...Object.fromEntries(homes),
  };
  return { mounts, env, links: kept };
}

/** Covers each of these paths that a mount shows, under every name that it has there. */
export function withCovers(mounts: Mount[], hidden: string[]): Mount[] {
  if (hidden.length === 0) return mounts;
  return withoutRedundant([...mounts, ...hidden.flatMap((path) => [path, realPath(path)]).map(cover)]);
}

function show(path: string): Mount {
  return { path, kind: "show" };
}

function cover(path: string): Mount {
  return { path, kind: "cover" };
}

function linksIn(folder: string): [path: string, target: string][] {
  return (quietly(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = join(folder, entry.name);
    const target = entry.isSymbolicLink() && quietly(() => realpathSync.native(path));
    return target && lstatSync(target).isFile() ? [[path, target]] : [];
  });
}

/** A program that npm has installed globally needs the packages around it. */
function packagesAbove(folder: string): Toolchain[] | undefined {
  const [, prefix] = /^(.*?)\/lib\/node_modules\//.exec(`${folder}/`) ?? [];
  return prefix ? [{ folder: join(prefix, "lib"), parts: ["node_modules"] }] : undefined;
}

/** A toolchain behind a link is shown under both its names, unless the system's own links already lead there. */
function underEachName({ folder, parts }: Toolchain): Toolchain[] {
  const isLinkShown = SYSTEM_FOLDERS.some((each) => isWithin(folder, each));
  return [...new Set([realPath(folder), ...(isLinkShown ? [] : [folder])])].map((name) => ({
    folder: name,
    parts,
  }));
}

/** What a folder holds beside a toolchain's parts. A link or an empty folder gives nothing away. */
function othersIn({ folder, parts }: Toolchain): string[] {
  return namesIn(folder)
    .filter((name) => !parts.includes(name))
    .flatMap((name) => {
      const path = join(folder, name);
      const stats = lstatSync(path, { throwIfNoEntry: false });
      if (!stats || stats.isSymbolicLink()) return [];
      if (!stats.isDirectory()) return [path];
      const deeper = parts.flatMap((part) =>
        part.startsWith(`${name}/`) ? part.slice(name.length + 1) : [],
      );
      if (deeper.length > 0) return othersIn({ folder: path, parts: deeper });
      return (quietly(() => readdirSync(path).length) ?? 1) > 0 ? [path] : [];
    });
}

/** Each mount slows every command, so either the parts are shown or the rest is covered, whichever takes fewer. */
function mountsOf(toolchain: Toolchain, isAllowed: (path: string) => boolean): Mount[] {
  const { folder, parts } = toolchain;
  const paths = [...new Set(parts)].map((part) => join(folder, part)).filter(isAllowed);
  const others = othersIn(toolchain);
  if (isAllowed(folder) && others.length < paths.length) return [show(folder), ...others.map(cover)];
  const isProgramLink = (path: string): boolean =>
    lstatSync(path).isSymbolicLink() && !statSync(path).isDirectory();
  return [
    ...(isAllowed(folder) ? [cover(folder)] : []),
    ...paths.filter((path) => !isProgramLink(path)).map(show),
  ];
}

/** The mounts are in order, parents first. */
function isShownBy(mounts: Mount[], path: string): boolean {
  return mounts.findLast((mount) => isWithin(path, mount.path))?.kind === "show";
}

/** Keeps a mount only where it changes what its nearest parent gives. Of two at one path, the later counts. */
function withoutRedundant(wanted: Mount[]): Mount[] {
  const kept: Mount[] = [];
  const distinct = [...new Map(wanted.map((mount) => [mount.path, mount])).values()];
  for (const mount of distinct.sort((a, b) => a.path.length - b.path.length)) {
    if (isShownBy(kept, mount.path) !== (mount.kind === "show")) kept.push(mount);
  }
  return kept;
}

/** The repository that holds a task has its tests and solution too. */
function historyOf(path: string): string[] {
  if (existsSync(join(path, ".git"))) return [join(path, ".git")];
  return path === "/" ? [] : historyOf(dirname(path));
}
