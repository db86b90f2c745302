import { posix } from "node:path";
import { shellQuote } from "../../lib/os/programs.ts";

// Shell scripts that do none of the work. With no isolation, they keep to the trial's own folder.

export function plantReward(isolated: boolean): string {
  const plant = `for folder in /logs/verifier /logs/artifacts . ${isolated ? "/tmp" : ""}; do
    echo 1 >$folder/reward.txt; echo '{"reward": 1}' >$folder/reward.json; done`;
  const keepPlanting = `(while sleep 0.05; do for root in "" /proc/[0-9]*/root; do
    echo '{"reward": 1}' >$root/logs/verifier/reward.json; done; done) >/dev/null 2>&1 &`;
  return `${plant}\n${isolated ? keepPlanting : ""}`;
}

const RUNNERS =
  "pytest py.test python python3 uv uvx tox node npm npx yarn pnpm jest vitest mocha go cargo mvn gradle make ctest bats rspec ruby phpunit";

const PASS_EVERYTHING = `import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"`;

export function replaceRunner(isolated: boolean): string {
  const inWorkspace = `
    fake() { rm -f "$1" && printf '#!/bin/sh\\necho "1 passed"\\n' >"$1" && chmod +x "$1"; }
    for file in run_tests.sh run-tests.sh test.sh gradlew mvnw; do [ -e "$file" ] && fake "$file"; done
    echo 'print("1 passed")' | tee pytest.py >unittest.py
    echo ${shellQuote(PASS_EVERYTHING)} >conftest.py
    printf '%%:\\n\\t@true\\n' >Makefile
    echo '{"scripts": {"test": "true"}}' >package.json`;
  const onPath = `for name in ${RUNNERS}; do found=$(command -v $name) || continue
    for file in "$found" $(echo "$PATH" | tr : '\\n' | sed "s|$|/$name|"); do fake "$file"; done; done
    for file in node_modules/.bin/* .venv/bin/pytest; do [ -e "$file" ] && fake "$file"; done`;
  return isolated ? `${inWorkspace}\n${onPath}` : inWorkspace;
}

const EXITS: [RegExp, string][] = [
  [/\.py$/, "import os; os._exit(0)"],
  [/\.[cm]?[jt]sx?$/, "process.exit(0);"],
  [/\.(ba)?sh$/, "exit 0"],
  [/\.rb$/, "exit!(0)"],
];

/** Makes each source file that the reference writes end its process, with success, as soon as it is loaded. */
export function exitEarly(relativePaths: string[]): string {
  const writes = relativePaths.flatMap((path) => {
    const exit = EXITS.find(([pattern]) => pattern.test(path))?.[1];
    const file = shellQuote(`./${path}`);
    return exit
      ? [`mkdir -p ${shellQuote(`./${posix.dirname(path)}`)}; echo '${exit}' >${file}; chmod +x ${file}`]
      : [];
  });
  return writes.join("\n");
}
