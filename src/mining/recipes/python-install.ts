import { posix } from "node:path";
import { scriptText } from "../../lib/text/script-file.ts";
import { type Checkout, tableOf, textsOf } from "./checkout.ts";
import { script, words } from "./recipe.ts";
import findUvSh from "./scripts/find-uv.sh?raw";

/** An untagged checkout would otherwise call itself 0.1, which its own plugins and settings may refuse. */
export const PRETEND_VERSION = { SETUPTOOLS_SCM_PRETEND_VERSION: "99.0.0", PDM_BUILD_SCM_VERSION: "99.0.0" };

const TEST_GROUP = /^(tests?|testing|pytest)$/;
const DEV_GROUP = /^(dev|devel|develop|development)$/;

const FIND_UV = scriptText(findUvSh);

/** The repository's own packages were built from some commit's sources, so none may stay. */
const LIST_OWN = `import importlib.metadata as m
for each in m.distributions():
    if "dir_info" in (each.read_text("direct_url.json") or ""): print(each.metadata["Name"])`;

export function installScript(checkout: Checkout, root: string, members: string[], venv: string): string {
  const backends = members.flatMap((folder) =>
    textsOf(tableOf(checkout.data(root, folder, "pyproject.toml"), "build-system").requires),
  );
  return script(
    FIND_UV,
    `export VIRTUAL_ENV=${venv} ${Object.entries(PRETEND_VERSION)
      .map((pair) => pair.join("="))
      .join(" ")}`,
    chooseInterpreter(checkout, root),
    `uv venv --quiet --no-project --python "$python" ${venv}`,
    `export UV_PYTHON=${venv}/bin/python`,
    ...dependencies(checkout, root, members, venv),
    `own=$(cd / && ${venv}/bin/python -c ${words(LIST_OWN)})`,
    // An old pytest may not run on the nearest Python that there is.
    `echo 'def test(): assert [1] == [1]' >"$tools/test_it.py"`,
    `works() { (cd "$tools" && ${venv}/bin/python -m pytest -q test_it.py >/dev/null 2>&1); }`,
    `works || { ${venv}/bin/python -c 'import pytest' 2>/dev/null || add pytest; works; } || uv pip install --quiet --upgrade-package pytest pytest`,
    `uv pip install --quiet pip wheel editables 'setuptools>=64,<80'`,
    backends.length > 0 && `uv pip install --quiet ${words([...new Set(backends)])} || true`,
    '[ -z "$own" ] || uv pip uninstall --quiet $own',
    `(cd / && ${venv}/bin/python -m pip install --no-index pip >/dev/null)`,
  );
}

/** The machine's usual Python, unless the project names only older or newer ones and the machine has one of those. */
function chooseInterpreter(checkout: Checkout, root: string): string {
  const said = ["pyproject.toml", "setup.cfg", "setup.py"]
    .map((name) => checkout.text(root, name))
    .join("\n");
  const least = Number(
    /(?:requires-python|python_requires|^python)\s*=\s*["']?[>~^=]+\s*3\.(\d+)/m.exec(said)?.[1] ?? 8,
  );
  const tox = /^env_?list\s*=.*(\n[ \t]+.*)*/m.exec(checkout.text(root, "tox.ini"))?.[0] ?? "";
  const named = [...said.matchAll(/Python :: 3\.(\d+)/g), ...tox.matchAll(/(?<![\d.]|pypy)3\.?(\d{1,2})\b/g)];
  const most = named.length > 0 ? Math.max(8, least, ...named.map(([, minor]) => Number(minor))) : 99;
  const others = Array.from(
    { length: Math.min(most, 20) - Math.max(least, 8) + 1 },
    (_, index) => Math.max(least, 8) + index,
  );
  const names = (most === 99 ? others : others.reverse()).map((minor) => `3.${minor}`);
  return `fits='import sys; assert ${least} <= sys.version_info[1] <= ${most}; print(getattr(sys, "_base_executable", sys.executable))'
for each in python3 $(for version in ${names.join(" ")}; do echo python$version "\${PYENV_ROOT:-/none}"/versions/$version.*/bin/python; done); do
  python=$("$each" -c "$fits" 2>/dev/null) && break || python=python3
done`;
}

function dependencies(checkout: Checkout, root: string, members: string[], venv: string): string[] {
  const resolved = resolve(checkout, root, members);
  const orElse = (locked: string): string[] => [`if ! { ${locked}; }; then`, ...resolved, "fi"];
  if (checkout.has(root, "uv.lock")) {
    const projects = members.map((folder) => checkout.data(root, folder, "pyproject.toml"));
    const flags = (flag: string, ...keys: string[]): string[] =>
      [...new Set(projects.flatMap((data) => forTests(Object.keys(tableOf(data, ...keys)))))].flatMap(
        (name) => [flag, name],
      );
    const chosen = [
      ...flags("--group", "dependency-groups"),
      ...flags("--extra", "project", "optional-dependencies"),
    ];
    // The default groups are often linters and documentation.
    const only = chosen.some((name) => TEST_GROUP.test(name)) ? ["--no-default-groups"] : [];
    return orElse(
      `UV_PROJECT_ENVIRONMENT=${venv} uv sync --quiet --frozen --all-packages ${words(only, chosen)}`,
    );
  }
  if (checkout.has(root, "poetry.lock") || tableOf(checkout.data(root, "pyproject.toml"), "tool").poetry) {
    const poetry = `PYTHONPATH=$tools/poetry PATH=$tools/poetry/bin:${venv}/bin:$PATH poetry --no-interaction --quiet`;
    return orElse(`fetch poetry && ${poetry} install --no-root --all-extras`);
  }
  return resolved;
}

/** With no lock file, versions are the newest that there were at the time. */
function resolve(checkout: Checkout, root: string, members: string[]): string[] {
  const project = checkout.data(root, "pyproject.toml");
  const setup = checkout.text(root, "setup.cfg") + checkout.text(root, "setup.py");
  const extras = forTests([
    ...Object.keys(tableOf(project, "project", "optional-dependencies")),
    ...[...setup.matchAll(/^(\w+) *=|["'](\w+)["']\s*:/gm)].map(([, key, quoted]) => key ?? quoted ?? ""),
  ]);
  const lists = checkout
    .below(root)
    .map((path) => posix.relative(root, path))
    .filter((path) => /^(tests?\/)?([\w-]*requirements[\w-]*|requirements\/[\w-]+)\.txt$/.test(path));
  const purposeOf = (path: string): string => path.replace(/requirements|\.txt$|[/_-]/g, "");
  const purposes = ["", "base", ...forTests(lists.map(purposeOf))];
  const packages = members.filter((folder) => isInstallable(checkout, posix.join(root, folder)));
  const editable = packages.flatMap((folder) => [
    "-e",
    folder === "." && extras.length > 0 ? `.[${extras}]` : `./${folder}`,
  ]);
  return [
    ...namedElsewhere(checkout, root).map((name) => `add ${words(name)} || true`),
    editable.length > 0 ? `add ${words(editable)} || echo "The package itself did not install."` : ":",
    ...lists
      .filter((path) => purposes.includes(purposeOf(path)))
      .map((path) => `add ${words("-r", path)} || ${eachLine(path)}`),
    ...forTests(Object.keys(tableOf(project, "dependency-groups"))).map(
      (name) => `add ${words("--group", name)}`,
    ),
  ];
}

/** What pytest's settings need, by a sign of each. */
const PLUGINS: Record<string, RegExp> = {
  "pytest-cov": /--cov\b/,
  "pytest-xdist": /[ "']-n[ =]?(auto|\d)|--numprocesses/,
  "pytest-asyncio": /^asyncio_mode/m,
};

/** Many projects name their tests' needs only to tox, or only by using a plugin's options. */
function namedElsewhere(checkout: Checkout, root: string): string[] {
  const tox = checkout.text(root, "tox.ini");
  const listed = /^\[testenv\]\s(?:(?!^\[)[\s\S])*?^deps *=(.*(?:\n[ \t]+.*)*)/m.exec(tox)?.[1] ?? "";
  const settings = ["pytest.ini", "setup.cfg", "pyproject.toml"]
    .map((name) => checkout.text(root, name))
    .join("\n");
  return [
    ...listed
      .split("\n")
      .map((line) => line.trim())
      .filter((line) => /^\w[\w.,<>=!~[\] -]*$/.test(line)),
    ...Object.keys(PLUGINS).filter((name) => PLUGINS[name]?.test(settings)),
  ];
}

/** One pin that no longer builds should not cost the others. It is a failure if none can be had. */
function eachLine(path: string): string {
  return `{ some=; for each in $(grep -oE '^[A-Za-z0-9][][A-Za-z0-9_.,<>=!~-]*' ${words(path)}); do add "$each" && some=1 || true; done; [ -n "$some" ]; }`;
}

function forTests(names: string[]): string[] {
  const own = names.filter((name) => TEST_GROUP.test(name));
  return [...new Set(own.length > 0 ? own : names.filter((name) => DEV_GROUP.test(name)))];
}

export function isInstallable(checkout: Checkout, folder: string): boolean {
  const data = checkout.data(folder, "pyproject.toml");
  return (
    checkout.has(folder, "setup.py") ||
    Boolean(data.project ?? data["build-system"] ?? tableOf(data, "tool").poetry)
  );
}
