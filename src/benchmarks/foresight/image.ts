import type { Env } from "../../core/task.ts";
import { shellQuote } from "../../lib/os/programs.ts";
import { COMMIT, KEEP_ONE_COMMIT } from "../shared/patches/workspace.ts";

// The contract of Foresight-SWE's images: a full clone, and a helper that tests one commit with another's test files.

export const HELPERS = {
  pytest: "run_state.sh",
  django: "run_state_django.sh",
  node: "run_state_node.sh",
  go: "run_state_go.sh",
} as const;

/** Variables of the images that name PR2, or the answer to PR1. */
export const HINTS: readonly string[] = [
  "FORESIGHT_INSTANCE",
  "FORESIGHT_ERA",
  "PR1_HEAD_SHA",
  "PR2_BASE_SHA",
  "PR2_HEAD_SHA",
];

/** The folder of install recipes, each named by the start of its commit. */
const RECIPES = '"${INSTALL_DIR:-/opt/install}"';

const REMOVE_RECIPES = `rm -f ${RECIPES}/*.json`;

/** As in the published runs, an agent goes without one if it cannot be built. */
const BUILD_VENV =
  "[ -x /opt/venv/bin/python ] || bash /usr/local/bin/build_env.sh /opt/venv </dev/null || true";

/** An image's preparation that also builds the agent's Python environment, while the recipes are still there. */
export function withAgentVenv(preparation: string): string {
  return preparation.replace(REMOVE_RECIPES, () => `${BUILD_VENV}\n${REMOVE_RECIPES}`);
}

/** Test files, as one commit has them. */
export interface Overlay {
  commit: string;
  files: string[];
}

export function checkout(commit: string): string {
  return `git checkout --quiet --force ${shellQuote(commit)} && git clean -fdq`;
}

/** Ignored files stay only where they may be a prebuilt environment. Later commits' recipes go with the history. */
export function historyFrom(commit: string): string {
  return `git checkout --quiet --force ${shellQuote(commit)}
if [ -x /opt/venv/bin/python ] || [ -d node_modules ]; then git clean -fdq; else git clean -fdxq; fi
${REMOVE_RECIPES}
${KEEP_ONE_COMMIT}`;
}

/** Commits the patched tree and has the helper test it. The recipe is the overlay's or the base's, and first one with a test command. */
export function runOverlay(helper: string, { commit, files }: Overlay, base: string, report: string): string {
  return `command -v ${helper} >/dev/null || { echo "The image has no ${helper} on its PATH."; exit; }
git cat-file -e ${shellQuote(`${commit}^{commit}`)} || { echo "The image's repository has no commit ${commit}."; exit; }
for wanted in '"test_cmd" *: *"[^"]' ''; do
  for recipe in ${commit} ${base}; do
    grep -qs "$wanted" ${RECIPES}/"\${recipe:0:12}".json && export FORESIGHT_RECIPE_SHA=$recipe && break 2
  done
done
git add --all && ${COMMIT} --message 'The delivered patch' || exit
${helper} "$(git rev-parse HEAD)" ${commit} "$1/${report}" ${files.map(shellQuote).join(" ")} >"$1/test_output.txt" 2>&1 </dev/null
[ -s "$1/${report}" ] || tail -n 1 "$1/test_output.txt"`;
}

export function timeoutOf({ files }: Overlay): number {
  return Math.min(2400 + 300 * Math.max(0, files.length - 1), 14_400);
}

/** What the published runs set for single instances. */
const EXCEPTIONS: Record<string, Env> = {
  "axios__10833-11029": { FORESIGHT_REUSE_ENV: "0" },
  "pandas__44267-46798": {
    NPY_DISABLE_CPU_FEATURES:
      "AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_KNL AVX512_KNM AVX512_SPR",
  },
};

export function variablesOf(instance: string, workdir: string): Env {
  return { FORESIGHT_REUSE_ENV: "1", REPO_DIR: workdir, ...EXCEPTIONS[instance] };
}
