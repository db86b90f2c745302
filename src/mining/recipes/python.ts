import { posix } from "node:path";
import { digestOf } from "../../lib/digest.ts";
import { type Checkout, isIn, isMember, relative, tableOf, textsOf, upFrom } from "./checkout.ts";
import { installScript, isInstallable, PRETEND_VERSION } from "./python-install.ts";
import { type Ecosystem, type Package, type Recipe, script, words } from "./recipe.ts";

const LOCK_FILES =
  /^(pyproject\.toml|setup\.(py|cfg)|(uv|poetry)\.(lock|toml)|(tests?\/)?([\w-]*requirements[\w-]*|requirements\/[\w-]+)\.txt)$/;

const BUILD_INPUTS = [
  "pyproject.toml",
  "setup.*",
  "*.[ch]",
  "*.[ch]pp",
  "*.cc",
  "*.pyx",
  "*.pxd",
  "*.rs",
  "*.proto",
];

/** As `python -m pytest`, but a file in the workspace cannot stand in for pytest or one of its imports. */
const PYTEST = "import sys; del sys.path[0]; import pytest; sys.exit(pytest.main())";

export const python: Ecosystem = {
  runners: ["pytest"],
  sources: /\.(py|pyi|pyx)$/,
  manifests: /^(?!(.*\/)?docs?\/)(.*\/)?(pyproject\.toml|setup\.(py|cfg)|requirements\.txt)$/,
  settings: /(^|\/)(pyproject\.toml|setup\.(py|cfg)|(tox|pytest)\.ini)$/,
  tests: /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/,
  needsManifest: false,
  rootOf: (checkout, folder) =>
    upFrom(folder).find((above) => isMember(folder, above, membersOf(checkout, above))) ?? folder,
  recipe,
};

function membersOf(checkout: Checkout, root: string): string[] {
  const { members, exclude } = tableOf(checkout.data(root, "pyproject.toml"), "tool", "uv", "workspace");
  return [...textsOf(members), ...textsOf(exclude).map((glob) => `!${glob}`)];
}

/** The root, its workspace's members, and the folders that any of them depends on by path. */
function ownPackages(checkout: Checkout, root: string): string[] {
  const globs = membersOf(checkout, root);
  const projects = checkout.below(root).filter((path) => posix.basename(path) === "pyproject.toml");
  const folders = new Set([
    root,
    ...projects.map(posix.dirname).filter((folder) => isMember(folder, root, globs)),
  ]);
  for (const folder of folders) {
    for (const [, path = ""] of checkout
      .text(folder, "pyproject.toml")
      .matchAll(/\{[^}\n]*\bpath\s*=\s*["']([^"']+)/g)) {
      const other = posix.join(folder, path).replace(/\/$/, "");
      if (isInstallable(checkout, other)) folders.add(other);
    }
  }
  return [...folders];
}

function recipe({ checkout, folder, root, store }: Package): Recipe {
  const venv = `${store}/venv`;
  const own = ownPackages(checkout, root);
  const lockFiles = checkout
    .below(".")
    .filter((path) => own.some((each) => isIn(path, each) && LOCK_FILES.test(relative(each, path))));
  const installable = own
    .filter((each) => isInstallable(checkout, each))
    .map((each) => `./${relative(folder, each)}`);
  const importable = own.flatMap((each) => [
    relative(folder, posix.join(each, "src")),
    relative(folder, each),
  ]);
  return {
    runner: "pytest",
    tools: ["python3"],
    install: {
      script: installScript(
        checkout,
        root,
        own.map((each) => relative(root, each)),
        venv,
      ),
      lockFiles,
      seesWorkspace: true,
      isAdditive: false,
      registries: ["pypi"],
      credentials: [],
    },
    env: { VIRTUAL_ENV: venv, ...PRETEND_VERSION },
    path: [`${venv}/bin`],
    build: script(
      // This finds the sources even where the package's own build does not work without a network.
      `site=$(echo ${venv}/lib/python*/site-packages)`,
      `for each in ${words(importable)}; do echo "$PWD/$each"; done >"$site/zz-workspace.pth"`,
      installable.length > 0 &&
        editableInstall(installable, venv, `${store}/built-${digestOf(folder).slice(0, 8)}`),
    ),
    format: "junit",
    test: ({ files }) =>
      `PATH=${venv}/bin:$PATH ${venv}/bin/python -c ${words(PYTEST)} -q --tb=short --maxfail=0 --continue-on-collection-errors --junitxml="$HOLDOUT_REPORT" ${files === "all" ? "" : words(files.map((path) => `./${path}`))}`,
  };
}

/** It takes seconds, so what it generated is put back for as long as the manifests and compiled sources stay the same. */
function editableInstall(folders: string[], venv: string, memory: string): string {
  const inputs = folders.flatMap((folder) => BUILD_INPUTS.map((pattern) => `${folder}/${pattern}`));
  const flags =
    "--quiet --no-index --no-deps --no-build-isolation --ignore-requires-python --disable-pip-version-check";
  return `stamp=$({ pwd; git ls-files --stage -- ${words(inputs)}; } | cksum)
if [ "$stamp" = "$(cat ${memory}.stamp 2>/dev/null)" ]; then tar -xPf ${memory}.tar; exit; fi
for each in ${words(folders)}; do ${venv}/bin/python -I -m pip install ${flags} -e "$each"; done
git ls-files -z --others --exclude=node_modules --exclude=__pycache__ -- ${words(folders)} | tar -cPf ${memory}.tar --null -T -
echo "$stamp" >${memory}.stamp`;
}
