import { PATHS } from "../../../core/paths.ts";
import { PATCH_FILE } from "../../../core/submission.ts";
import { scriptText } from "../../../lib/text/script-file.ts";
import applyingSh from "./scripts/applying.sh?raw";
import gradeSh from "./scripts/grade.sh?raw";
import { DELIVERED_PATCH, enterScript } from "./workspace.ts";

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

export const APPLYING: string = scriptText(applyingSh);

export interface GradingScriptOptions {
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
export function gradingFiles(grading: GradingScriptOptions): Record<string, string> {
  const { workdir, checkout = "", tests, testPaths, referencePaths, timeoutSec } = grading;
  const lines = (paths: string[]): string => paths.map((path) => `${path}\n`).join("");
  const script = scriptText(gradeSh, {
    VERIFIER_LOGS: PATHS.verifierLogs,
    PATCH_FILE,
    DELIVERED_PATCH,
    APPLY_LOG,
    ENTER_WORKDIR: enterScript(workdir),
    CHECKOUT: checkout,
    APPLYING,
    TESTS: PATHS.tests,
    RUNNER_FILE: RUNNER_FILE.source.replaceAll("\\/", "/"),
    TEST_MODULE: TEST_MODULE.source,
    NOT_APPLIED,
    TIMEOUT_SEC: timeoutSec,
    WITHOUT_HOOKS,
    HOOK_LIST,
  });
  return {
    "grade.sh": `${script}\n`,
    "run.sh": `${tests}\n`,
    "hidden-paths": lines(testPaths),
    "reference-paths": lines(referencePaths),
  };
}
