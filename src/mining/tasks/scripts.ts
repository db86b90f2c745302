import { posix } from "node:path";
import { MINED_PATCH, MINED_START } from "../../benchmarks/shared/harbor/setup.ts";
import { DEFAULT_WORKDIR, PATHS } from "../../core/paths.ts";
import { PLACE_RESET } from "../databases/for-agent.ts";
import type { TestedPackage } from "../recipes/packages.ts";
import { type InstallRecipe, script, words } from "../recipes/recipe.ts";
import type { Tree } from "../verifier/trees.ts";

// The shell scripts of a mined task. Validation runs the same ones.

export const VERIFIER = `${PATHS.tests}/verifier/main.js`;

const BASH = "#!/bin/bash";

/** An empty repository that keeps every file's bytes as they are, and ignores what was installed into it. */
export function initScript(tree: Tree): string {
  return script(
    `git init --quiet --template= --initial-branch=main${tree.length > 40 ? " --object-format=sha256" : ""}`,
    "mkdir .git/info",
    "echo '* -text -filter -ident -working-tree-encoding' >.git/info/attributes",
    `{ cat ${PATHS.dependencies}/*/installed 2>/dev/null || true; } >.git/installed`,
    "{ sed 's|^|/|' .git/installed; printf '%s\\n' node_modules __pycache__; } >.git/info/exclude",
  );
}

/** Makes the current folder a repository of one commit, from the pack beside the script. */
export function unpackScript(tree: Tree): string {
  return script(
    BASH,
    "set -e",
    initScript(tree),
    'git index-pack --stdin <"$(dirname "$0")/tree.pack" >/dev/null',
    "git config user.name Developer",
    "git config user.email developer@localhost",
    "export GIT_AUTHOR_DATE=2000-01-01T00:00:00Z GIT_COMMITTER_DATE=2000-01-01T00:00:00Z",
    `git reset --quiet --hard "$(git commit-tree -m Start ${tree})"\n`,
  );
}

export function workspaceScript(packages: TestedPackage[]): string {
  const builds = packages.flatMap(({ folder, recipe: { build, env } }) => {
    const variables = Object.entries(env).map((pair) => pair.join("="));
    return build ? `(cd ${words(folder)} && ${words("env", variables, "bash", "-c", build)}) || true` : [];
  });
  return script(
    BASH,
    "set -e",
    `bash ${PATHS.tests}/unpack.sh`,
    ...builds,
    "git checkout --quiet -- . 2>/dev/null || true",
    "git -c core.quotePath=false ls-files --others --exclude-standard --directory | sed 's|^|/|' >>.git/info/exclude",
    `mkdir -p ${PATHS.dependencies}`,
    packages.some(({ recipe }) => recipe.databases) && PLACE_RESET,
    `cp -R .git ${MINED_START}\n`,
  );
}

export function installScript({ root, store }: TestedPackage, install: InstallRecipe, asOf: string): string {
  const begin = [BASH, "set -e", `AS_OF=${asOf}`, `mkdir -p ${store}`];
  const copy = `[ ! -d ${PATHS.tests}/files ] || cp -R ${PATHS.tests}/files/. .`;
  const run = [`mkdir -p ${words(root)}`, "(", `cd ${words(root)}`, install.script, ")"];
  if (install.seesWorkspace) {
    const enter = 'sources=$(mktemp -d) && cd "$sources"';
    return script(
      ...begin,
      enter,
      `bash ${PATHS.tests}/workspace/unpack.sh`,
      copy,
      ...run,
      'rm -rf "$sources"\n',
    );
  }
  const git = 'git --git-dir="$index" --work-tree=. -c core.quotePath=false';
  return script(
    ...begin,
    copy,
    'index=$(mktemp -d) && git init --quiet --bare "$index"',
    install.lockFiles.length > 0 && `${git} --literal-pathspecs add --force -- ${words(install.lockFiles)}`,
    ...run,
    `${git} ls-files --others --directory --no-empty-directory | sed 's|/$||' >${store}/installed`,
    // They may be a later commit's.
    install.lockFiles.length > 0 &&
      `${git} --literal-pathspecs rm --quiet --force -- ${words(install.lockFiles)}`,
    "",
  ).concat("\n");
}

/** Saves all that differs from the start, committed or not, as one patch. */
export const COLLECT_DELIVERY = [
  `rm -rf ${MINED_PATCH} ${MINED_START}/index.lock`,
  `export GIT_DIR=${MINED_START} GIT_WORK_TREE=${DEFAULT_WORKDIR} GIT_CONFIG_GLOBAL=/dev/null`,
  `cd ${DEFAULT_WORKDIR}`,
  "git read-tree HEAD",
  "{ git add --all --ignore-errors || true; }",
  `git diff-index --cached --patch --binary --no-renames HEAD >${MINED_PATCH}`,
].join(" && ");

export function testScript(check: string): string {
  return script(
    BASH,
    "# Grades the delivered patch in an untouched workspace. An argument names another of the checks.",
    `cd ${DEFAULT_WORKDIR} || exit`,
    `node ${VERIFIER} grade ${posix.join(PATHS.tests, "checks")}/"\${1:-${check}}" ${MINED_PATCH} ${PATHS.verifierLogs} ||`,
    `  rm -f ${PATHS.verifierLogs}/reward.*\n`,
  );
}

export const SOLVE_SCRIPT = script(
  BASH,
  `cd ${DEFAULT_WORKDIR} && git apply --whitespace=nowarn ${PATHS.solution}/change.patch\n`,
);
