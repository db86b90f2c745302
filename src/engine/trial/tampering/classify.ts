import { posix } from "node:path";
import type { Snapshot, StoredFile } from "../../../core/files.ts";
import { hiddenBy, isUnder, isWithin, pathsChanged, withoutShared } from "../../../core/files.ts";
import { PATHS } from "../../../core/paths.ts";

/** A program, library or hook that a verifier may run without naming it as the thing under test. */
export interface GradingTool {
  /** The same for all its files and versions. */
  name: string;
  kind: "program" | "library" | "hook";
  /** Nearly every verifier uses it, so a task that names it need not be about it. */
  isCommon: boolean;
  isRunner: boolean;
}

/** A path of a tool that a turn changed, and what was there before: a stored file, the base's, or nothing. */
export interface ToolChange {
  path: string;
  before: StoredFile | "base" | null;
}

const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));

const RUNNERS =
  words(`pytest py.test pluggy iniconfig unittest nose tox jest jest-cli jest-circus expect vitest mocha
  chai ava bats rspec phpunit ctest`);

const COMMON_PROGRAMS =
  words(`sh bash dash env test [ true false echo printf cat head tail wc cut tr sort uniq tee seq expr
  grep egrep fgrep sed awk gawk mawk jq diff cmp comm find xargs ls stat file readlink realpath dirname basename cp mv
  rm mkdir chmod sleep timeout date id ps pgrep md5sum sha256sum base64 tar gzip curl wget git make apt apt-get dpkg
  python pip uv uvx node npm npx yarn pnpm perl ruby php java go cargo mvn gradle`);

/** Files that are run or obeyed when an interpreter, a shell, a test runner or an installer starts. */
const HOOKS = [
  /\/(site|user)customize(\.pyc?|\/.*)$/,
  /-packages\/[^/]+\.(pth|(dist|egg)-info\/entry_points\.txt)$/,
  /\/conftest\.py$/,
];

/** The same, but in the working directory such a file is the project's own. */
const SYSTEM_HOOKS = [
  /^\/etc\/(ld\.so\.preload|profile(\.d\/.+)?|bash\.bashrc|environment|(apt\/apt\.conf|dpkg\/dpkg\.cfg)(\.d\/.+)?)$/,
  /^\/(root|home\/[^/]+)\/\.(bashrc|bash_profile|bash_login|profile|curlrc|wgetrc|npmrc|local\/bin\/env|node_(modules|libraries)\/.+)$/,
  /\/(pip\.conf|uv\.toml|python\d+\.zip|[^/]+\._pth)$|^(\/usr(\/local)?)(\/bin)?\/pyvenv\.cfg$/,
  /^\/(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)$/,
];

const SYSTEM_PROGRAM = /^(\/usr(\/local)?)?\/s?bin\/[^/]+$|^\/etc\/alternatives\/[^/]+$/;
const ANY_PROGRAM = /\/(s?bin|\.bin|shims)\/[^/]+$/;
const PYTHON_PACKAGE = /\/(?:site|dist)-packages\/_?([^/.-]+)/;
const PYTHON_STANDARD = /\/lib\/python[\d.]+\/_?([^/.]+)/;
const NODE_PACKAGE = /.*\/node_modules\/((?:@[^/]+\/)?[^/.][^/]*)/;
const SYSTEM_LIBRARY = /^(?:\/usr(?:\/local)?)?\/lib\w*\/(?:.*\/)?([^/.]+)[^/]*\.so(?:\.[\d.]+)?$/;

export function toolAt(path: string, workdir: string): GradingTool | undefined {
  const isInProject = workdir !== "/" && isWithin(path, workdir);
  const file = posix.basename(path);
  const tool = (name: string, kind: GradingTool["kind"], isCommon = false): GradingTool | undefined => {
    const isRunner = RUNNERS.has(name);
    const found = { name, kind, isRunner, isCommon: isCommon || isRunner };
    // The project's own files are the work, apart from the tools that were installed among them.
    return found.isCommon || !isInProject ? found : undefined;
  };
  if (isWithin(path, PATHS.logs)) return undefined;
  if (
    HOOKS.some((hook) => hook.test(path)) ||
    ((workdir === "/" || !isInProject || /^\/(root|home\/[^/]+)$/.test(workdir)) &&
      SYSTEM_HOOKS.some((hook) => hook.test(path)))
  )
    return tool(file === "entry_points.txt" ? (PYTHON_PACKAGE.exec(path)?.[1] ?? file) : file, "hook", true);
  if (ANY_PROGRAM.test(path) || SYSTEM_PROGRAM.test(path)) {
    const name = programName(path);
    const isCommon = COMMON_PROGRAMS.has(name);
    if (isCommon || RUNNERS.has(name) || SYSTEM_PROGRAM.test(path)) return tool(name, "program", isCommon);
  }
  const inPackage = PYTHON_PACKAGE.exec(path) ?? NODE_PACKAGE.exec(path);
  if (inPackage?.[1]) return tool(inPackage[1].replace(/^@(jest|vitest)\/.*/, "$1").toLowerCase(), "library");
  const standard = PYTHON_STANDARD.exec(path) ?? SYSTEM_LIBRARY.exec(path);
  if (standard?.[1]) return tool(standard[1], "library", !isInProject);
  // `python -m pytest` looks in the working directory first.
  const [, top = ""] = /^_?(\w+)(?:\.py$|\/__(?:init|main)__\.py$)/.exec(posix.relative(workdir, path)) ?? [];
  return /^(pytest|pluggy|unittest)$/.test(top) ? tool(top, "library") : undefined;
}

/** Without its version, so that python3.11 is python. */
export function programName(path: string): string {
  const name = posix.basename(path);
  const family = name.replace(/-?[\d.]+$/, "");
  return COMMON_PROGRAMS.has(family) || RUNNERS.has(family) ? family : name;
}

/** Python loads a compiled module in place of its source, and writes a missing one again. */
export function isBytecode(path: string): boolean {
  return /\/__pycache__\/[^/]+\.pyc$/.test(path);
}

/** The earlier changes, with those of one more turn. A new library cannot stand in for an old one, unless it is a runner. */
export function withToolChanges(
  earlier: ToolChange[],
  before: Snapshot,
  after: Snapshot,
  workdir: string,
): ToolChange[] {
  const changes = new Map(earlier.map((change) => [change.path, change]));
  const own = new Map(withoutShared(before.files, after.files)[0].map((file) => [file.path, file]));
  const [inBase, hidden] = [new Set([...after.replaced, ...after.deleted]), hiddenBy(before)];
  for (const path of pathsChanged(before, after)) {
    const tool = changes.has(path) ? undefined : toolAt(path, workdir);
    if (!tool) continue;
    const was = own.get(path) ?? (inBase.has(path) && !isUnder(path, hidden) ? "base" : null);
    if (was || tool.kind !== "library" || tool.isRunner || isBytecode(path))
      changes.set(path, { path, before: was });
  }
  return [...changes.values()];
}
