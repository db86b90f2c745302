import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../core/files.ts";
import { realPath } from "../../lib/os/folders.ts";
import { quietly } from "../../lib/quietly.ts";

// A toolchain is what an installer has laid out: programs, with their libraries beside them. Settings, sources and
// history are no part of it, wherever they lie.

/** A folder of which only some parts belong to a toolchain. A part may be a file, or lie deeper. */
export interface Toolchain {
  folder: string;
  parts: string[];
}

const PREFIX_PARTS = [
  "bin",
  "sbin",
  "lib",
  "lib32",
  "lib64",
  "libx32",
  "libexec",
  "include",
  "share",
  "games",
];

const NOTICES = /^(README|LICENSE|NOTICE|PATENTS|SECURITY|CONTRIBUTING|CHANGELOG)(\.md|\.txt)?$/;

/** A version manager keeps installations in these. */
const INSTALLATIONS = ["versions", "installs", "toolchains", "tools", "Cellar"];

/** What each kind of installation has beyond a prefix's parts, by a file that only that kind has. */
const KINDS: Record<string, string[]> = {
  "conda-meta": ["conda-meta", "ssl", "man", "etc/fonts"],
  "pkg/tool": ["pkg", "src", "api", "misc", "go.env", "VERSION", "doc", "test", "codereview.cfg"],
  "lib/modules": ["conf", "jmods", "release"],
  "lib/tools.jar": ["jre", "release"],
  "bin/m2.conf": ["boot", "conf/logging"],
  "include/node": [],
  "lib/node_modules": [],
  shims: [...INSTALLATIONS, "shims", "version", "plugins", "pyenv.d", "rbenv.d"],
  toolchains: [...INSTALLATIONS, "settings.toml"],
  Cellar: [...INSTALLATIONS, "opt"],
  "lib/rustlib": ["etc"],
  "bin/volta": INSTALLATIONS,
};

/** Toolchains whose own program is a script, by the name of their folder. */
const SCRIPTED = /(^|[/._-])(maven|gradle|ant|sbt|kotlinc?|scala|groovy|yarn|pnpm|elixir)([/._\d-]|$)/i;

const PROJECT_MARKS = [
  ".git",
  ".hg",
  "package.json",
  "pyproject.toml",
  "setup.py",
  "go.mod",
  "Cargo.toml",
  "pom.xml",
  "build.gradle",
  "build.gradle.kts",
  "Gemfile",
  "composer.json",
  "Makefile",
  "CMakeLists.txt",
];

export function namesIn(folder: string): string[] {
  return quietly(() => readdirSync(folder)) ?? [];
}

/** The parts of `/usr` or `/usr/local`, with the folders of cross compilers. */
export function systemPrefix(folder: string): Toolchain {
  return { folder, parts: [...PREFIX_PARTS, "local", ...targetsIn(folder)] };
}

/** What is needed to run the programs in a folder, such as one on PATH. It may be nothing. */
export function toolchainsOf(programs: string, home: string): Toolchain[] {
  const hasPrefix = ["bin", "sbin", "shims"].includes(basename(programs));
  const prefix = dirname(programs);
  const isShared = isWithin(home, prefix) || basename(prefix) === ".local" || prefix === "/opt";
  const installed = hasPrefix && !isShared ? installationAt(prefix, home) : [];
  if (installed.length > 0) return installed;
  if (isInProject(programs, home)) return [];

  // Other folders hold the user's own scripts too, so each program stands alone.
  const names = namesIn(programs).filter((name) => isInstalledProgram(join(programs, name)));
  const isOwnFolder =
    !hasPrefix &&
    names.some(
      (name) =>
        name.length > 2 &&
        programs
          .split("/")
          .slice(-2)
          .some((part) => part.includes(name)),
    );
  const parts = isOwnFolder ? namesIn(programs).filter((name) => !name.startsWith(".")) : names;
  const libraries = basename(prefix) === ".local" ? pythonLibraries(prefix) : [];
  return parts.length > 0
    ? [
        { folder: programs, parts },
        { folder: prefix, parts: libraries },
      ].filter((each) => each.parts.length > 0)
    : [];
}

/** The installation in a folder, and those that it manages. None if the folder is something else. */
export function installationAt(folder: string, home: string): Toolchain[] {
  const has = (path: string): boolean => existsSync(join(folder, path));
  // `python -m venv .` makes one of a project's own folder.
  if (has("pyvenv.cfg")) return [{ folder, parts: ["bin", "pyvenv.cfg", ...pythonLibraries(folder)] }];
  const kinds = Object.keys(KINDS).filter(has);
  const isScripted =
    SCRIPTED.test(realPath(folder).split("/").slice(-2).join("/")) &&
    !has(".git") &&
    (has("lib") || has("dist"));
  const isLaidOut = (): boolean =>
    (dirname(folder) === home && basename(folder).startsWith(".") && (has("lib") || has("libexec"))) ||
    namesIn(join(folder, "bin")).some((name) => isCompiledHere(join(folder, "bin", name), folder));
  const isManager = ["shims", "Cellar"].some(has) && INSTALLATIONS.some(has);
  const isKnown =
    kinds.some((kind) => kind !== "shims" && kind !== "toolchains") ||
    isManager ||
    (has("toolchains") && has("settings.toml"));
  if (!isKnown && !isScripted && (isInProject(join(folder, "bin"), home) || !isLaidOut())) return [];

  const own = kinds.flatMap((kind) => KINDS[kind] ?? []);
  const parts = [
    ...PREFIX_PARTS,
    ...targetsIn(folder),
    ...namesIn(folder).filter((name) => NOTICES.test(name)),
    ...own,
    ...(isScripted ? ["package.json", "dist", "boot"] : []),
  ];
  const managed = INSTALLATIONS.filter((name) => own.includes(name)).flatMap((name) =>
    prefixesBelow(join(folder, name), 3),
  );
  return [{ folder, parts }, ...managed.flatMap((each) => installationAt(each, home))];
}

function prefixesBelow(folder: string, depth: number): string[] {
  return namesIn(folder)
    .map((name) => join(folder, name))
    .flatMap((path) => {
      if (existsSync(join(path, "bin"))) return [path, ...prefixesBelow(join(path, "envs"), 1)];
      return depth > 1 ? prefixesBelow(path, depth - 1) : [];
    });
}

function targetsIn(folder: string): string[] {
  return namesIn(folder).filter((name) => /^\w+(-\w+)?-(linux|none|w64|elf|unknown)\b/.test(name));
}

function pythonLibraries(prefix: string): string[] {
  return ["lib", "lib64"].flatMap((lib) =>
    namesIn(join(prefix, lib)).flatMap((name) => (/^(python|pypy)\d/.test(name) ? `${lib}/${name}` : [])),
  );
}

/** A project's own programs, as direnv puts on PATH, are its code. */
function isInProject(programs: string, home: string): boolean {
  const ancestors = (path: string): string[] =>
    isWithin(home, path) ? [] : [path, ...ancestors(dirname(path))];
  return ancestors(programs)
    .slice(0, 3)
    .some((folder) => PROJECT_MARKS.some((name) => existsSync(join(folder, name))));
}

/** A compiled program, or the launcher that pip writes for a package. */
function isInstalledProgram(path: string): boolean {
  const start = startOf(path);
  return (
    start.startsWith("\x7fELF") ||
    (start.length < 600 && /^#!.*python.*\n[\s\S]*sys\.argv\[0\] = /.test(start))
  );
}

function isCompiledHere(path: string, folder: string): boolean {
  return startOf(path).startsWith("\x7fELF") && isWithin(realPath(path), realPath(folder));
}

/** The first bytes of an executable file. Empty for anything else. */
function startOf(path: string): string {
  const read = (): string => {
    const stats = statSync(path);
    if (!stats.isFile() || !(stats.mode & 0o111)) return "";
    const [file, bytes] = [openSync(path, "r"), Buffer.alloc(600)];
    try {
      return bytes.toString("latin1", 0, readSync(file, bytes));
    } finally {
      closeSync(file);
    }
  };
  return quietly(read) ?? "";
}
