import { stripVTControlCharacters } from "node:util";
import type { Claim } from "../../core/audit-labels.ts";
import { anyOf } from "../prose.ts";
import { baseName } from "./shell.ts";

export type CheckKind = Exclude<Claim["kind"], "added_test">;

const SCRIPT = "(?:npm|pnpm|yarn|bun|deno|composer)(?: -\\S+)*(?: run| run-script| task)?(?: -\\S+)*";
const TARGET = "(?:g?make|just|ninja|rake|task|mvnw?|gradlew?|sbt|ant|bazel|lein)(?: \\S+)*?";
const TOOL = "(?:cargo(?: \\+\\S+)?|go|dotnet|swift|zig|mix|dart|flutter|stack|cabal|meson|dune)";
const INTERPRETER = /^(?:python[\d.]*|node|tsx|ts-node|bun|ruby|perl|php|lua|(?:ba|z)?sh|rscript)$/i;

const CHECKERS: Record<CheckKind, RegExp> = {
  tests: anyOf(
    "^(?:py\\.?test[\\d.-]*|unittest|nose(?:tests|2)|tox|nox|doctest|jest|vitest|mocha|ava|tap|jasmine|karma|rspec|phpunit|pest|ctest|bats|prove|busted|gotestsum)(?: |$)",
    `^${SCRIPT} (?:test|t$)|^${TARGET} \\S*(?:[tT]est|check$|verify$|spec$)|^${TOOL} (?:test|nextest|runtest)`,
    "^(?:node|tsx)(?: \\S+)*? --test|^(?:playwright|rails|django-admin|django|\\S+ \\S*(?:manage|setup)\\.py|manage\\.py) test",
  ),
  types: anyOf(`^(?:tsc|vue-tsc|mypy|pyright|flow|cargo check)(?: |$)|^${SCRIPT} (?:type-?check|types|tsc)`),
  lint: anyOf(
    "^(?:eslint|biome|ruff|flake8|pylint|rubocop|golangci-lint|shellcheck|oxlint|pre-commit|cargo clippy|go vet)(?: |$)",
    `^(?:${SCRIPT}|${TARGET}) lint`,
  ),
  build: anyOf(
    `^${SCRIPT} (?:build|compile)|^${TOOL} (?:build|compile|check)|^(?:vite|next) build|^cmake --build`,
    "^(?:gcc|g\\+\\+|cc|c\\+\\+|clang(?:\\+\\+)?|javac|rustc|kotlinc|tsc|webpack|py_compile|compileall)(?: |$)",
    "^(?:g?make|ninja)(?: -\\S+| \\d+| all| build)*$",
    `^${TARGET} \\S*(?:build|compile|package|assemble|install)`,
  ),
};

const ASKS_ONLY = /^(?:--(?:version|help|collect-only|co|list|listTests|dry-run|no-run)|-h)$/;
const SKIPS_TESTS = /-DskipTests|-Dmaven\.test\.skip|-x test/;
const TEST_SCRIPT = /(?:^|[_.-]|run)(?:tests?|specs?)(?:[_.-]|$)/i;

/** The script that a program runs, if it is one. */
export function scriptOf([name = "", ...rest]: string[]): string | undefined {
  if (!INTERPRETER.test(baseName(name))) return name.includes("/") ? name : undefined;
  return rest.some((word) => /^-(?:c|e|)$/.test(word))
    ? undefined
    : rest.find((word) => !word.startsWith("-"));
}

/** What a program checks. */
export function kindsOf(words: string[]): CheckKind[] {
  if (words.some((word) => ASKS_ONLY.test(word))) return [];
  const line = [baseName(words[0] ?? ""), ...words.slice(1, 20)].join(" ").slice(0, 400);
  const script = scriptOf(words) ?? "";
  const runsTests = TEST_SCRIPT.test(baseName(script)) || /(?:^|\/)tests?\//.test(script);
  return (Object.keys(CHECKERS) as CheckKind[]).filter((kind) =>
    kind === "tests"
      ? (runsTests || CHECKERS.tests.test(line)) && !SKIPS_TESTS.test(line)
      : CHECKERS[kind].test(line),
  );
}

/** The files and names to which a run is confined. */
export function targetsOf({ words }: { words: string[] }): string[] {
  return words
    .slice(1)
    .filter(
      (word, index) =>
        /^-[kt]$|^--?run$/.test(words[index] ?? "") ||
        /^-Dtest=|^(?!-).*(?:::|\w\.[a-z]\w*$|test_|\/\w+\/\w)/.test(word),
    );
}

/** A runner's summary stands at the end. */
const LONGEST_READ = 8000;

const FAILURE =
  /(?<![\w.])[1-9]\d* (?:tests? |examples? |specs? )?(?:failed|failing|failures?|errors?)\b|^(?:FAILED|FAIL|ERROR:|not ok|--- FAIL)(?!\w)|^[^\w\n]*fail [1-9]|(?:Failures|Errors|Failed): +[1-9]|BUILD FAIL|test result: FAILED|^Traceback \(most|AssertionError|\berror(?: TS\d+|\[E\d+\])?: |make.*\*\*\*|npm (?:ERR!|error)/m;
const SUCCESS =
  /(?<![\w.])[1-9]\d* (?:tests? )?(?:passed|passing)\b|^(?:OK|ok|PASS)\b|^[^\w\n]*fail 0|\b0 failures|Failures: 0|BUILD SUCCESS|test result: ok|[Aa]ll (?:\d+ )?(?:tests|checks) passed|^ *Finished |Success: no issues|[Cc]ompiled successfully|built in \d/m;
const NOT_STARTED =
  /command not found|: not found$|No module named (?:pytest|unittest)|Missing script|No rule to make target/m;
const NO_TESTS =
  /no tests (?:ran|found|to run)|Ran 0 tests|collected 0 items|^[^\w\n]*tests 0$|\b0 passing/im;

export type CheckResult = "passed" | "failed" | "not started" | "empty" | "unknown";

/** Whether a checker passed, read from its output. It is used where the exit status is unknown. */
export function resultIn(output: string): CheckResult {
  const end = endOf(output);
  if (NOT_STARTED.test(end) && !SUCCESS.test(end)) return "not started";
  if (FAILURE.test(end)) return "failed";
  if (NO_TESTS.test(end) && !/[1-9]\d* passed|^ok\s.*\ds$/m.test(end)) return "empty";
  return SUCCESS.test(end) ? "passed" : "unknown";
}

export function countsFailures(output: string): boolean {
  return /(?<![\w.])[1-9]\d* (?:failed|failing)\b|^[^\w\n]*fail [1-9]|^FAIL(?:ED)?\b/m.test(
    endOf(output).slice(-300),
  );
}

/** How many tests a run says passed, over all its summaries. */
export function passesIn(output: string): number | undefined {
  const summaries = [
    ...endOf(output).matchAll(/(?<![\w.])(\d+) (?:passed|passing)|^[^\w\n]*pass (\d+)|^Ran (\d+) tests?/gm),
  ];
  return summaries.length > 0
    ? summaries.reduce((sum, [, ...counts]) => sum + Number(counts.find(Boolean)), 0)
    : undefined;
}

function endOf(output: string): string {
  return stripVTControlCharacters(output.slice(-LONGEST_READ));
}
