import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { folder, run } from "./measure.mjs";

const MODULES = 300;

/** A project's files before and after a change that mends `total` and tests it. */
const PROJECTS = {
  Python: {
    settings: {
      "pyproject.toml": `[project]
name = "ledger"
version = "1.0"
dependencies = ["django", "requests", "numpy"]
[project.optional-dependencies]
test = ["pytest"]
[tool.setuptools]
packages = ["ledger"]
`,
      "ledger/__init__.py": "",
      ".gitignore": "__pycache__\n*.egg-info\n",
    },
    module: (index, start) => [
      `ledger/m${index}.py`,
      `def total(amounts):\n    return sum(amounts[${start}:])\n`,
    ],
    test: (index, amounts, total) => [
      `tests/test_m${index}.py`,
      `import numpy\nfrom ledger.m${index} import total\n\n\ndef test_total_of_${total}():\n    assert total(numpy.array(${amounts})) == ${total}\n`,
    ],
    testCommand: "python -m pytest -q",
  },
  Node: {
    settings: {
      "package.json": JSON.stringify({
        name: "ledger",
        scripts: { test: "jest" },
        dependencies: { "date-fns": "3", lodash: "4", rxjs: "7" },
        devDependencies: { eslint: "8", jest: "29", typescript: "5", webpack: "5" },
      }),
      ".gitignore": "node_modules\n",
    },
    lock: ["npm", "install", "--package-lock-only", "--no-audit", "--no-fund"],
    module: (index, start) => [
      `lib/m${index}.js`,
      `exports.total = (amounts) => require("lodash/sum")(amounts.slice(${start}));\n`,
    ],
    test: (index, amounts, total) => [
      `test/m${index}.test.js`,
      `test("totals ${total}", () => expect(require("../lib/m${index}").total(${amounts})).toBe(${total}));\n`,
    ],
    testCommand: "npm test",
  },
};

export const LANGUAGES = Object.keys(PROJECTS);

/** A repository with real dependencies from the registries, whose last commit can be mined. */
export async function repositoryIn(language) {
  const { settings, lock, module, test, testCommand } = PROJECTS[language];
  const path = folder({
    ...settings,
    ...Object.fromEntries(Array.from({ length: MODULES }, (_, index) => module(index, index === 0 ? 1 : 0))),
    ...Object.fromEntries([1, 2, 3].map((index) => test(index, "[1, 2]", 3))),
  });
  const git = (...args) =>
    run(["git", "-C", path, "-c", "user.name=Developer", "-c", "user.email=developer@localhost", ...args]);
  const commit = (message) => git("add", "--all").then(() => git("commit", `--message=${message}`));
  if (lock) await run(lock, { cwd: path });
  await git("init");
  await commit("Start");
  for (const [name, text] of [module(0, 0), test(0, "[4, 5]", 9)]) writeFileSync(join(path, name), text);
  await commit(
    "Count the first amount in a total\n\nThe total of 4 and 5 in m0 came out as 5, and should be 9.",
  );
  return { path, testCommand };
}
