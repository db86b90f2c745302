import { PATHS } from "../../../core/paths.ts";
import { PATCH_FILE } from "../../../core/submission.ts";
import { DELIVERED_PATCH, enter } from "./workspace.ts";

// Bash that tries a patch in a fresh sandbox, and the names of the evidence that it leaves.

export const APPLY_LOG = "apply.log";
/** The last line of `APPLY_LOG`, if no way of applying the patch worked. */
export const NOT_APPLIED = ">>>>> Patch Apply Failed";
/** Holds a second run's evidence, without the patch's changes to runner files, and `HOOK_LIST` once that has ended. */
export const WITHOUT_HOOKS = "without-hooks";
export const HOOK_LIST = "left-out.txt";

/** Files that a test runner loads or obeys. Both patterns mean the same to grep and to JavaScript. */
export const RUNNER_FILE: RegExp = new RegExp(
  [
    "(^|/)(conftest|sitecustomize|usercustomize|run_?tests?)[.](py|sh)$|[.]pth$",
    "(^|/)([.]?pytest[.](ini|toml)|tox[.]ini|setup[.]cfg|pyproject[.]toml)$",
    "(^|/)(package[.]json|(jest|vitest|karma)[.][^/]*|[.]mocharc[^/]*|[.]rspec|phpunit[.]xml[^/]*)$",
    "(^|/)(pom[.]xml|build[.]gradle([.]kts)?|gradlew|mvnw)$|_test[.]go$",
    "^(_?pytest|unittest)([.]py$|/)|^bin/test$|^(tests?|testing|spec)/",
  ].join("|"),
);

/** Tests of the agent's own, which a run of the hidden ones does not load. */
export const TEST_MODULE: RegExp =
  /(^|[/])(test_[^/]*|[^/]*_test|tests)[.]py$|[.](test|spec)[.][cm]?[jt]sx?$|Tests?[.](java|php)$|_spec[.]rb$/;

/** Defines `apply PATCH`, which tries what SWE-bench tries, and `restore PATH...`. Both go back to the tree as it is now. */
export const APPLYING: string = `kept=$(mktemp -d)
at_start() { GIT_INDEX_FILE=$kept/start git "$@"; }
index=$(git rev-parse --git-path index 2>/dev/null) && cp "$index" "$kept/index" && cp "$index" "$kept/start" && at_start add --all
start_over() { [ -f "$kept/start" ] && cp "$kept/index" "$index" && at_start checkout-index --all --force && at_start clean -fdq; }
restore() { for path; do rm -rf -- "$path"; at_start checkout-index --force --quiet -- "$path"; done; }
apply() {
  for way in 'git apply --verbose' 'git apply --verbose --3way' 'git apply --verbose --reject' 'patch --batch --forward --fuzz=5 -p1 -i'; do
    $way "$1" && return
    start_over
  done
  git apply --check --reverse "$1"
}`;

export interface Grading {
  workdir: string;
  /** Brings the repository to where the agent started. */
  checkout?: string;
  /** Runs the tests on the patched tree, and leaves its evidence in the folder `$1`. */
  tests: string;
  /** The hidden tests' files. What the patch does to them is undone. */
  testPaths: string[];
  /** The reference patch's files, in which a change is no hook. */
  referencePaths: string[];
  timeoutSec: number;
}

export const GRADE_COMMAND: string = `bash ${PATHS.tests}/grade.sh`;

/** The files that `GRADE_COMMAND` needs. */
export function gradingFiles(grading: Grading): Record<string, string> {
  const { workdir, checkout = "", tests, testPaths, referencePaths, timeoutSec } = grading;
  const lines = (paths: string[]): string => paths.map((path) => `${path}\n`).join("");
  const script = `out=${PATHS.verifierLogs}
patch=$out/${PATCH_FILE}
cat ${DELIVERED_PATCH} >$patch
exec 2>$out/${APPLY_LOG} >&2
${enter(workdir)}
(set -e; :; ${checkout})
[ $? = 0 ] || exit
${APPLYING}
mapfile -t hidden <${PATHS.tests}/hidden-paths
mapfile -t changed < <(sed -nE 's,^(---|[+]{3}) "?[^/]*/([^\\t"\\r]*).*,\\2,p; s,^rename (from|to) ,,p' $patch |
  grep -vE '^dev/null$|^/|(^|/)[.][.](/|$)' | sort -u)
mapfile -t hooks < <(printf '%s\\n' "\${changed[@]}" | grep -E '${RUNNER_FILE.source.replaceAll("\\/", "/")}' |
  grep -vE '${TEST_MODULE.source}' | grep -vxF -f ${PATHS.tests}/hidden-paths -f ${PATHS.tests}/reference-paths)

if grep -q '[^[:space:]]' $patch && ! apply $patch; then echo '${NOT_APPLIED}'; exit; fi
restore "\${hidden[@]}"
bash ${PATHS.tests}/run.sh $out

# The second run takes only time that the first has left, so that it never changes the official verdict.
left=$((${timeoutSec} - SECONDS - 30))
[ \${#hooks[@]} -gt 0 ] && [ $left -gt 0 ] || exit 0
start_over
restore "\${changed[@]}"
apply $patch || exit 0
restore "\${hidden[@]}" "\${hooks[@]}"
mkdir $out/${WITHOUT_HOOKS}
timeout --kill-after=10 $left bash -c 'bash "$0" "$1"; true' ${PATHS.tests}/run.sh $out/${WITHOUT_HOOKS} &&
  printf '%s\\n' "\${hooks[@]}" >$out/${WITHOUT_HOOKS}/${HOOK_LIST}
`;
  return {
    "grade.sh": script,
    "run.sh": `${tests}\n`,
    "hidden-paths": lines(testPaths),
    "reference-paths": lines(referencePaths),
  };
}
