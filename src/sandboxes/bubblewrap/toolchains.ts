import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { isWithin } from "../../core/files.ts";
import type { Env } from "../../core/task.ts";
import { realPath } from "../../machine/folders.ts";
import { SYSTEM_PATH } from "../../machine/programs.ts";
import type { Root } from "./root.ts";

export const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"];

/** A folder with one of these is an installation and nothing else, so all of it is shown. */
const INSTALLATION_MARKS = ["pyvenv.cfg", "conda-meta", "go.env", "jmods", "include/node"];

const MANIFESTS = [
  "package.json",
  "pyproject.toml",
  "setup.py",
  "go.mod",
  "Cargo.toml",
  "pom.xml",
  "build.gradle",
];

/** Of any other folder only these parts are shown, which leaves out credentials and history. */
const INSTALLATION_PARTS = [
  "lib",
  "lib64",
  "libexec",
  "boot",
  "conf",
  "versions",
  "version",
  "installs",
  "plugins",
  "pyenv.d",
  "share/uv",
  "share/pipx",
  "pipx",
];

/** Variables by which toolchains find their files, and where they look otherwise, in the home. */
const HOMES: Record<string, string | null> = {
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  JAVA_HOME: null,
  GOROOT: null,
  VIRTUAL_ENV: null,
};

/** What a sandbox on the machine's own system sees of it: the system, and the toolchains on PATH. */
export function machineView(hidden: string[]): Pick<Root, "mounts" | "env"> {
  const home = realPath(homedir());
  const places = hidden.map(realPath);
  const secret = [...new Set([...places, ...places.flatMap(historyOf)])];
  const isSafe = (path: string): boolean =>
    existsSync(path) &&
    !isWithin(home, realPath(path)) &&
    !secret.some((each) => isWithin(realPath(path), each));

  const listed = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((entry) => isAbsolute(entry) && !entry.includes("node_modules"));
  const path = [
    ...new Set([
      ...listed.map((entry) => resolve(entry)),
      dirname(process.execPath),
      ...SYSTEM_PATH.split(":"),
    ]),
  ].filter((entry) => isSafe(entry) && !isInProject(entry, home));
  const env: Env = { PATH: path.join(":"), LANG: "C.UTF-8" };
  const toolchains = path.flatMap((entry) => partsOf(entry, home));
  for (const [variable, usual] of Object.entries(HOMES)) {
    const folder = process.env[variable] ?? (usual && join(home, usual));
    if (!folder || !isSafe(folder)) continue;
    env[variable] = folder;
    if (variable !== "PYENV_ROOT") toolchains.push(folder);
  }

  const wanted: Root["mounts"] = [
    ...SYSTEM_FOLDERS.filter((folder) => existsSync(folder) && realPath(folder) === folder).map((folder) => ({
      path: folder,
      kind: "show" as const,
    })),
    ...[home, ...secret]
      .filter((each) => each !== "/")
      .map((each) => ({ path: each, kind: "cover" as const })),
    ...toolchains
      .filter(isSafe)
      .flatMap((each) => placesOf(each).map((place) => ({ path: place, kind: "show" as const }))),
  ];
  return { mounts: withoutRedundant(wanted), env };
}

/** Covers each of these paths that a mount shows, under every name that it has there. */
export function withCovers(mounts: Root["mounts"], hidden: string[]): Root["mounts"] {
  if (hidden.length === 0) return mounts;
  const covers = hidden
    .flatMap((path) => [path, realPath(path)])
    .map((path) => ({ path, kind: "cover" as const }));
  return withoutRedundant([...mounts, ...covers]);
}

function isInstallation(prefix: string): boolean {
  return INSTALLATION_MARKS.some((mark) => existsSync(join(prefix, mark)));
}

function isProject(folder: string): boolean {
  return MANIFESTS.some((name) => existsSync(join(folder, name)));
}

/** A project's own programs, as direnv puts on PATH, are its code and no toolchain. An installation within it is one. */
function isInProject(entry: string, home: string): boolean {
  const ancestors = (path: string): string[] =>
    isWithin(home, path) ? [] : [path, ...ancestors(dirname(path))];
  return (
    !isInstallation(dirname(entry)) &&
    basename(entry) !== "shims" &&
    ancestors(entry).slice(0, 3).some(isProject)
  );
}

function pythonLibraries(prefix: string): string[] {
  const lib = join(prefix, "lib");
  return (existsSync(lib) ? readdirSync(lib) : [])
    .filter((name) => /^python\d/.test(name))
    .map((name) => join(lib, name));
}

function partsOf(entry: string, home: string): string[] {
  const prefix = dirname(entry);
  if (!["bin", "sbin", "shims"].includes(basename(entry)) || prefix === home || prefix === "/")
    return [entry];
  // `python -m venv .` makes a project's own folder an installation.
  if (isProject(prefix)) return [entry, join(prefix, "pyvenv.cfg"), ...pythonLibraries(prefix)];
  if (isInstallation(prefix)) return [prefix];
  return [entry, ...INSTALLATION_PARTS.map((part) => join(prefix, part))];
}

/** A toolchain behind a link is shown under both its names, unless the system's own links already lead there. */
function placesOf(path: string): string[] {
  return SYSTEM_FOLDERS.some((folder) => isWithin(path, folder)) ? [realPath(path)] : [path, realPath(path)];
}

/** Keeps a mount only where it changes what its nearest parent gives. */
function withoutRedundant(wanted: Root["mounts"]): Root["mounts"] {
  const kept: Root["mounts"] = [];
  for (const mount of wanted.toSorted((a, b) => a.path.length - b.path.length)) {
    const inherited = kept.findLast((parent) => isWithin(mount.path, parent.path))?.kind ?? "cover";
    if (mount.kind !== inherited) kept.push(mount);
  }
  return kept;
}

/** The repository that holds a task has its tests and solution too. */
function historyOf(path: string): string[] {
  if (existsSync(join(path, ".git"))) return [join(path, ".git")];
  return path === "/" ? [] : historyOf(dirname(path));
}
