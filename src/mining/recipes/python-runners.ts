import { posix } from "node:path";
import { scriptText } from "../../lib/text/script-file.ts";
import { relative } from "./checkout.ts";
import type { CiSetup } from "./ci-setup.ts";
import { REQUIREMENTS } from "./python-dependencies.ts";
import { type Package, words } from "./recipe.ts";
import unittestReportPy from "./scripts/unittest-report.py?raw";

export const PYTHON_TESTS = /(^|\/)(test_[^/]*|[^/]*_test|tests?|tests?\/test\w+)\.py$/;

export interface PythonRunner {
  name: "pytest" | "django" | "unittest";
  /** The interpreter's arguments that run these test files, or all of them. */
  argumentsFor(files: string[] | "all"): string;
}

/** As `python -m pytest`, but a file in the workspace cannot stand in for pytest or one of its imports. */
const PYTEST = "import sys; del sys.path[0]; import pytest; sys.exit(pytest.main())";
const WITH_REPORT = `-c ${words(scriptText(unittestReportPy))}`;

/** pytest runs unittest's tests too, so it is taken unless the repository says that it uses another runner. */
export function runnerOf(of: Package, ci: CiSetup): PythonRunner {
  const { checkout, folder, root, preferred } = of;
  const textOf = (pattern: RegExp): string =>
    [...new Set([folder, root])]
      .flatMap((each) => checkout.below(each).filter((path) => pattern.test(relative(each, path))))
      .map((path) => checkout.text(path))
      .join("\n");
  const commands = [...ci.commands.map(({ command }) => command), textOf(/^(tox\.ini|Makefile)$/)].join("\n");
  const settings = textOf(/^(pyproject\.toml|setup\.(py|cfg)|pytest\.ini|Pipfile)$/) + textOf(REQUIREMENTS);
  const django = djangoRunner(of, commands, ci);
  if (preferred === "pytest") return pytest;
  if (preferred === "unittest") return unittest(of);
  if (django && (preferred === "django" || !/pytest[-_]django/.test(settings + commands))) return django;
  const hasPytest =
    /\bpy\.?test\b/.test(settings + commands) ||
    checkout.below(folder).some((path) => path.endsWith("conftest.py"));
  return !hasPytest && /-m unittest\b/.test(commands) ? unittest(of) : pytest;
}

const pytest: PythonRunner = {
  name: "pytest",
  argumentsFor: (files) =>
    `-c ${words(PYTEST)} -q --tb=short --maxfail=\${HOLDOUT_FAIL_FAST:-0} --continue-on-collection-errors --junitxml="$HOLDOUT_REPORT" ${files === "all" ? "" : words(files.map((path) => `./${path}`))}`,
};

function unittest({ checkout, folder }: Package): PythonRunner {
  const all = (): string[] =>
    checkout.below(folder).flatMap((path) => (PYTHON_TESTS.test(path) ? relative(folder, path) : []));
  return {
    name: "unittest",
    argumentsFor: (files) => `${WITH_REPORT} --files ${words(files === "all" ? all() : files)}`,
  };
}

/** A project is started by its `manage.py`. A reusable app has none, and names the settings for its tests. */
function djangoRunner(
  { checkout, folder, preferred }: Package,
  commands: string,
  ci: CiSetup,
): PythonRunner | undefined {
  const [manage] = checkout
    .below(folder)
    .map((path) => relative(folder, path))
    .filter((path) => /^(?!examples?|demo|docs?|sandbox|\{)([^/]+\/)?manage\.py$/.test(path))
    .sort((a, b) => a.length - b.length);
  const script = checkout.text(folder, "runtests.py");
  const isNamed =
    /(manage\.py|django-admin(\.py)?|-m django) test\b/.test(commands) || /\bdjango\b/.test(script);
  const runsPytest = /^(?!.*\binstall\b).*\bpytest\b/m.test(commands + script);
  const settings =
    /\btest\b.*--settings[= ]["']?([\w.]+)/.exec(commands)?.[1] ??
    ci.env.DJANGO_SETTINGS_MODULE ??
    /DJANGO_SETTINGS_MODULE["'\]]*\s*[=,]\s*["']?([\w.]+)/.exec(commands + script)?.[1];
  const isUsed = isNamed || preferred === "django" || (manage && !runsPytest);
  if (!isUsed || !(manage || settings)) return undefined;
  const top = posix.dirname(manage ?? ".");
  const labelOf = (path: string): string =>
    (path.startsWith(`${top}/`) && !checkout.has(folder, top, "__init__.py") ? relative(top, path) : path)
      .replace(/\.py$/, "")
      .replaceAll("/", ".");
  return {
    name: "django",
    argumentsFor: (files) =>
      `${WITH_REPORT} ${words(manage ?? ["-m", "django"], "test", "--noinput", settings ? `--settings=${settings}` : [], files === "all" ? top : files.map(labelOf))}`,
  };
}
