import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { isWithin } from "../../core/files.ts";
import type { Env } from "../../core/task.ts";
import { SYSTEM_PATH } from "../../machine/programs.ts";
import type { Root } from "./root.ts";

export const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"];

/** A folder with one of these is an installation and nothing else, so all of it is shown. */
const INSTALLATION_MARKS = ["pyvenv.cfg", "conda-meta", "go.env", "jmods", "include/node"];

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
  const home = real(homedir());
  const places = hidden.map(real);
  const secret = [...new Set([...places, ...places.flatMap(historyOf)])];
  const isSafe = (path: string): boolean =>
    existsSync(path) && !isWithin(home, real(path)) && !secret.some((each) => isWithin(real(path), each));

  const listed = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((entry) => isAbsolute(entry) && !entry.includes("node_modules"));
  const path = [
    ...new Set([
      ...listed.map((entry) => resolve(entry)),
      dirname(process.execPath),
      ...SYSTEM_PATH.split(":"),
    ]),
  ].filter(isSafe);
  const env: Env = { PATH: path.join(":"), LANG: "C.UTF-8" };
  const toolchains = path.flatMap((entry) => partsOf(entry, home));
  for (const [variable, usual] of Object.entries(HOMES)) {
    const folder = process.env[variable] ?? (usual && join(home, usual));
    if (!folder || !isSafe(folder)) continue;
    env[variable] = folder;
    if (variable !== "PYENV_ROOT") toolchains.push(folder);
  }

  const wanted: Root["mounts"] = [
    ...SYSTEM_FOLDERS.filter((folder) => existsSync(folder) && real(folder) === folder).map((folder) => ({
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

function partsOf(entry: string, home: string): string[] {
  const prefix = dirname(entry);
  if (!["bin", "sbin", "shims"].includes(basename(entry)) || prefix === home || prefix === "/")
    return [entry];
  if (INSTALLATION_MARKS.some((mark) => existsSync(join(prefix, mark)))) return [prefix];
  return [entry, ...INSTALLATION_PARTS.map((part) => join(prefix, part))];
}

/** A toolchain behind a link is shown under both its names, unless the system's own links already lead there. */
function placesOf(path: string): string[] {
  return SYSTEM_FOLDERS.some((folder) => isWithin(path, folder)) ? [real(path)] : [path, real(path)];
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

/** Also of a path that does not exist yet, such as a new run's folder. */
function real(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(real(dirname(resolve(path))), basename(path));
}
