import { describe, expect, it } from "vitest";
import { repositorySchema } from "../../src/engine/config/repository-settings.ts";
import { Repository } from "../../src/mining/history/repository.ts";
import { Planner } from "../../src/mining/planner.ts";
import { ciJobs } from "../../src/mining/recipes/ci.ts";
import { composeFiles } from "../../src/mining/recipes/compose.ts";
import { describeToolchain } from "../../src/mining/recipes/toolchains/install.ts";
import { buildNotes } from "../../src/mining/tasks/build-notes.ts";
import { withSharedGuidance } from "../../src/mining/tasks/guidance.ts";
import { isRestoredForGrading } from "../../src/mining/verifier/sealed.ts";
import { credentialsFor, LEND } from "../../src/sandboxes/setup/credentials.ts";
import { folder } from "../support/files.ts";
import { repositoryOf } from "../support/history.ts";

async function open(commits, settings = {}) {
  const made = repositoryOf(commits, { bare: true });
  const repository = await Repository.open(made.path);
  const warnings = [];
  const options = {
    warn: (message) => warnings.push(message),
    settings: repositorySchema.parse(settings),
    sandboxes: { capabilities: { hostSystem: true } },
    scratch: folder(),
  };
  const planner = await Planner.open(repository, options);
  const plan = (files, commit = repository.head) =>
    planner.plan({ tests: commit, dependencies: commit, files });
  return { ...made, planner, plan, warnings, head: repository.head };
}

const of = (files, settings) => open([["Start", files]], settings);
const json = JSON.stringify;

describe("finding a recipe", () => {
  it("keeps the flags and variables of the script behind npm test, but not its reporter or its files", async () => {
    const scripts = {
      test: "npm run lint && npm run unit",
      lint: "eslint .",
      unit: "TZ=UTC c8 mocha -r ts-node/register -R dot 'test/*.ts'",
    };
    const { plan } = await of({
      "package.json": json({ scripts }),
      "test/a.ts": "",
      "e2e/b.spec.ts": "",
      "e2e/package.json": "{}",
    });
    const [{ test }] = (await plan(["test/a.ts"])).commands;
    expect(test).toMatch(/TZ=UTC mocha -r ts-node\/register --no-bail .*--reporter xunit/);
    expect(test).not.toMatch(/dot|eslint/);
  });

  it("asks each commit for its own runner, and shares an install until a lock file changes", async () => {
    const manifest = (runner) => json({ devDependencies: { [runner]: "1" } });
    const { plan, hash } = await open(
      [
        ["Start", { "package.json": manifest("jest"), "a.test.js": "" }, { as: "one" }],
        ["More", { "a.js": "" }, { as: "two" }],
        ["Move", { "package.json": manifest("vitest") }, { as: "three" }],
      ],
      { runner: "vitest" },
    );
    const plans = await Promise.all(["one", "two", "three"].map((name) => plan(["a.test.js"], hash(name))));
    expect(plans.map(({ testEnvironment }) => testEnvironment.packages[0].recipe.runner)).toEqual([
      "jest",
      "jest",
      "vitest",
    ]);
    const [one, two, three] = plans.map(({ testEnvironment }) => testEnvironment.installs[0].files.digest);
    expect([one === two, two === three]).toEqual([true, false]);
  });

  it("runs only the affected packages of a repository in several languages", async () => {
    const member = json({ scripts: { test: "vitest" }, devDependencies: { vitest: "3" } });
    const { plan } = await of({
      "package.json": "{}",
      "pnpm-workspace.yaml": "packages:\n  - 'web/*' # all\n",
      "web/a/package.json": member,
      "web/a/a.test.ts": "",
      "web/b/package.json": member,
      "web/b/b.test.ts": "",
      "api/go.mod": "module api",
      "api/x/x_test.go": "",
      "api/y/y_test.go": "",
      "ml/pyproject.toml": "",
      "ml/tests/test_m.py": "",
    });
    const { commands, testEnvironment } = await plan(["web/a/a.test.ts", "api/x/x_test.go"]);
    expect(commands.map(({ folder }) => folder)).toEqual(["web/a", "api"]);
    expect(commands[1].test).toContain("for each in ./x;");
    expect(testEnvironment.packages.map(({ root }) => root)).toEqual([".", "api"]);
    expect(testEnvironment.tools).not.toContain("python3");
  });

  it("runs a small suite whole, and of a large one the changed tests and their sources' namesakes", async () => {
    const tests = (count) =>
      Object.fromEntries(Array.from({ length: count }, (_, index) => [`tests/test_m${index}.py`, ""]));
    const commandFor = async (count) =>
      (await (await of(tests(count))).plan(["m1.py", "tests/test_m2.py"])).commands[0].test;
    expect(await commandFor(30)).not.toContain("tests/");
    expect((await commandFor(31)).match(/tests\/\S+/g)).toEqual(["tests/test_m2.py", "tests/test_m1.py"]);
  });

  it.each([
    [
      "browser tests",
      {
        "package.json": json({ workspaces: ["web"] }),
        "web/package.json": json({ devDependencies: { "@playwright/test": "1" } }),
        "web/a.spec.ts": "",
      },
    ],
    ["another language's fixtures", { "Cargo.toml": "", "tests/samples/test.js": "" }],
  ])("does not take %s for tests of Node's own runner", async (_, files) => {
    const { planner, head } = await of(files);
    expect((await planner.packagesAt(head)).all([])).toEqual([]);
  });

  it("runs a member from the top where Vitest's settings there list it as a project", async () => {
    const member = json({ scripts: { test: "vitest" } });
    const { plan } = await of({
      "package.json": json({ workspaces: ["libs/*", "web"], scripts: { test: "vitest run" } }),
      "vitest.config.ts": 'export default { test: { projects: ["libs/*"] } }',
      "libs/a/package.json": member,
      "libs/a/a.test.ts": "",
      "web/package.json": member,
      "web/b.test.ts": "",
    });
    const { commands } = await plan(["libs/a/a.test.ts", "web/b.test.ts"]);
    expect(commands.map(({ folder }) => folder)).toEqual([".", "web"]);
  });

  it("turns on a CMake project's own tests, and not those of a project that it holds a copy of", async () => {
    const { plan } = await of({
      LICENSE: "",
      "CMakeLists.txt": "option(CALC_BUILD_TESTS x OFF)\nadd_test(a a)",
      "test/a.cpp": "",
      "test/framework/LICENSE.txt": "",
      "test/framework/core/CMakeLists.txt": "option(framework_build_tests x OFF)",
    });
    const [{ build }] = (await plan(["test/a.cpp"])).commands;
    expect(build.match(/\w+(?==ON -D)/g)).toEqual(["DBUILD_TESTING", "DCALC_BUILD_TESTS"]);
  });

  it("restores the script that a written test command runs", async () => {
    const { plan } = await of(
      { "ci/all.sh": "", "tests/a.bats": "", "lib.sh": "" },
      { test: "sh ci/all.sh {report}" },
    );
    expect((await plan(["tests/a.bats"])).sealed).toEqual(["ci/all.sh"]);
  });
});

const job = (...steps) => ({ ".github/workflows/ci.yml": json({ jobs: { test: { steps } } }) });
const PYTHON = { "tests/test_a.py": "" };

async function recipeOf(files, settings) {
  const { planner, head } = await of(files, settings);
  return (await planner.packagesAt(head)).all([])[0].recipe;
}

describe("choosing a toolchain", () => {
  const NODE = { "package.json": "{}", "a.test.js": "" };
  const RUST = { "Cargo.toml": '[package]\nname = "a"\nrust-version = "1.70"', "src/lib.rs": "" };
  const JAVA = { "pom.xml": "<java.version>17</java.version>", "src/test/java/ATest.java": "" };
  const tested = (input, version, run) => job({ uses: "setup", with: { [input]: version } }, { run });
  const OUTGROWN = { ...NODE, ...tested("node-version", "18.18", "npm test"), Dockerfile: "FROM node:22" };

  it.each([
    [
      "Python 3.10",
      {
        ...PYTHON,
        ".python-version": "\uFEFF# ours\r\n3.10.4\r\n",
        ...tested("python-version", "3.12", "pytest"),
      },
    ],
    [
      "Python 3.12 or 3.10",
      { ...PYTHON, ...tested("python-version", "3.10\n3.12\npypy3.9\n3.15-dev", "pytest") },
    ],
    [
      "Python 3.13",
      {
        ...PYTHON,
        ".devcontainer/devcontainer.json": '{\n// ours\n"image": "example/python:1-3.13-bookworm"}',
      },
    ],
    ["Python 3.9", { ...PYTHON, Dockerfile: "ARG V=3.9\nFROM node:20 AS web\nFROM python:$V-slim" }],
    [
      "Python 3.14 or newer",
      { ...PYTHON, "pyproject.toml": '[project]\nrequires-python = ">=3.14,"', ".python-version": "3.9" },
    ],
    ["Python 3.11 or 3.10", { ...PYTHON, "pyproject.toml": '[project]\nrequires-python = ">=3.10,<3.12"' }],
    [
      "Python 3.12",
      { "api/pyproject.toml": "", "api/test_a.py": "", "mise.toml": '[tools]\npython = "3.12"' },
    ],
    ["Node.js 22", { ...NODE, ".nvmrc": "lts/jod\n" }],
    ["Node.js 24", { ...NODE, ".tool-versions": "ruby 3.3.0\nnodejs 24.1.0\n" }],
    ["Node.js 20.9 or newer", { ...NODE, "package.json": json({ engines: { node: "^20.9 || >=22" } }) }],
    ["", { ...NODE, ...tested("node-version", "18.x\nlts/*", "npm test") }],
    ["", { ...NODE, ".nvmrc": "12" }],
    ["Node.js 22", { ...OUTGROWN, "pnpm-lock.yaml": "  a@7.0.0:\n    engines: {node: ^20.19 || >=22.12}\n" }],
    [
      "Node.js 22",
      { ...OUTGROWN, "package-lock.json": json({ packages: { a: { engines: { node: ">=20" } } } }, null, 2) },
    ],
    ["Node.js 18", { ...OUTGROWN, "pnpm-lock.yaml": "  a@7.0.0:\n    engines: {node: '>=24'}\n" }],
    ["Go 1.24.3 or newer", { "go.mod": "module a\ngo 1.24.3", "a_test.go": "" }],
    ["Go 1.23", { "go.mod": "module a\ngo 1.22\ntoolchain go1.23.4", "a_test.go": "" }],
    ["Rust 1.80", { ...RUST, "rust-toolchain.toml": '[toolchain]\nchannel = "1.80.1"' }],
    ["Rust 1.70 or newer", { ...RUST, "rust-toolchain": "stable\n" }],
    ["Java 21", { ...JAVA, ...tested("java-version", "11\n21", "./mvnw verify") }],
  ])("finds '%s' in case %#", async (expected, files) => {
    expect((await recipeOf(files)).toolchains.map(describeToolchain).join()).toBe(expected);
  });

  it("passes over jobs that lint, or that test another repository", async () => {
    const steps = (version, ...more) => [
      ...more,
      { uses: "setup", with: { "node-version": version } },
      { run: "npm test" },
    ];
    const jobs = {
      lint: { steps: steps("18") },
      downstream: { steps: steps("20", { uses: "checkout", with: { repository: "other/one" } }) },
      unit: { steps: steps("22") },
    };
    const { toolchains } = await recipeOf({ ...NODE, ".github/workflows/ci.yml": json({ jobs }) });
    expect(toolchains.map(describeToolchain)).toEqual(["Node.js 22"]);
  });

  it("takes the version in holdout.toml over the repository's", async () => {
    const chosen = async (python) =>
      (await recipeOf({ ...PYTHON, ".python-version": "3.10" }, { toolchains: { python } })).toolchains;
    expect((await chosen("3.13")).map(describeToolchain)).toEqual(["Python 3.13"]);
    expect(await chosen("system")).toEqual([]);
  });
});

describe("a Python project", () => {
  it.each([
    ["pytest", {}],
    ["unittest", job({ run: "python -m unittest discover" })],
    ["pytest", { ...job({ run: "python -m unittest" }), "conftest.py": "" }],
    ["django", { "site/manage.py": "", "requirements.txt": "django\npytest-playwright" }],
    ["pytest", { "manage.py": "", "requirements-dev.txt": "pytest-django" }],
    ["pytest", { "example/manage.py": "" }],
    ["django", { "tox.ini": "commands = django-admin test --settings=tests.settings" }],
  ])("is tested by %s in case %#", async (runner, files) => {
    expect((await recipeOf({ ...PYTHON, ...files })).runner).toBe(runner);
  });

  it("gets the requirements, variables and example settings that its CI gives it", async () => {
    const { install, env, build } = await recipeOf({
      ...PYTHON,
      "ci/needs.txt": "",
      "requirements-dev.txt": "",
      ".env.example": "",
      ...job(
        {
          run: 'pip install -U pip tox -r ci/needs.txt "freezegun>=1" --index-url mirror\ncp .env.example .env && mkdir data; mkdir ../out; touch ci/needs.txt',
        },
        { run: "pytest", env: { SECRET_KEY: "dummy", PIP_INDEX_URL: "mirror", TOKEN: "$SECRET" } },
      ),
    });
    expect(install.script.match(/^add .*/gm)).toEqual(["add freezegun", "add -r ci/needs.txt"]);
    expect(install.lockFiles).toContain("ci/needs.txt");
    expect(Object.keys(env).filter((name) => /KEY|INDEX|TOKEN/.test(name))).toEqual(["SECRET_KEY"]);
    expect(build.match(/^(cp|mkdir|touch) .*/gm)).toEqual(["cp -- .env.example .env", "mkdir -p -- data"]);
  });

  it("keeps its C files, unless CMake builds tests there", async () => {
    const { planner, head } = await of({
      ...PYTHON,
      "setup.py": "",
      "CMakeLists.txt": "project(a)",
      "a.c": "",
    });
    expect((await planner.packagesAt(head)).ownerOf("a.c").kind).toBe("python");
  });
});

describe("what a statement says of the build", () => {
  const notes = async (start, change) => {
    const { planner, head, hash } = await open([
      ["Start", start, { as: "start" }],
      ["Change", change],
    ]);
    return buildNotes(planner, hash("start"), head, (await planner.packagesAt(head)).all([]));
  };

  it.each([
    [
      "ms",
      "package.json",
      json({ dependencies: { ms: "2" }, devDependencies: { mocha: "10" } }),
      "a.test.js",
    ],
    ["six", "requirements.txt", "# pins\n-r other.txt\nSix==1.16.0\n", "test_a.py"],
    [
      "example.com/b",
      "go.mod",
      "module a\nrequire (\n\texample.com/b v1.0.0\n\texample.com/c v1.0.0 // indirect\n)",
      "a_test.go",
    ],
  ])("names %s, which the reference added to %s", async (name, manifest, text, test) => {
    expect(await notes({ [test]: "" }, { [manifest]: text })).toEqual([
      expect.stringContaining(`installed: \`${name}\`. No other`),
    ]);
  });

  it("names the new source files that the restored build compiles", async () => {
    const start = { "CMakeLists.txt": "add_test(a a)", "tests/a.c": "" };
    const change = {
      "CMakeLists.txt": "add_library(b src/b.c)\nadd_test(a a)",
      "src/b.c": "",
      "src/private.h": "",
    };
    expect(await notes(start, change)).toEqual([expect.stringMatching(/must exist: `src\/b.c`.$/)]);
  });
});

describe("what a repository says of itself", () => {
  const checkoutOf = async (files) => {
    const { planner, head } = await of(files);
    return (await planner.packagesAt(head)).checkout;
  };

  it("is read from each Linux job of a matrix, with versions as they are written", async () => {
    const workflow = `env: {TZ: UTC}
jobs:
  test:
    strategy: {matrix: {os: [ubuntu-latest, windows-latest], python: [3.10, 3.12]}}
    runs-on: \${{ matrix.os }}
    defaults: {run: {working-directory: ./api/}}
    services: {db: {image: "postgres:16", ports: [5433:5432]}}
    steps:
      - {uses: ./.github/actions/setup, with: {version: "\${{ matrix.python }}"}}
      - {run: pytest, env: {DEBUG: 1}}`;
    const action = `runs: {steps: [{uses: actions/setup-python@v5, with: {python-version: "\${{ inputs.version }}"}}]}`;
    const jobs = ciJobs(
      await checkoutOf({
        ".github/workflows/ci.yml": `\uFEFF${workflow.replaceAll("\n", "\r\n")}`,
        ".github/workflows/broken.yml": "jobs: [",
        ".github/actions/setup/action.yml": action,
      }),
    );
    expect(jobs.map(({ steps }) => steps[0].with["python-version"])).toEqual(["3.10", "3.12"]);
    expect(jobs[0].steps[1]).toMatchObject({ folder: "api", run: "pytest", env: { TZ: "UTC", DEBUG: "1" } });
    expect(jobs[0].services).toMatchObject([{ name: "db", image: "postgres:16", ports: ["5433:5432"] }]);
  });

  it("gives each combination of a matrix its own steps and included values", async () => {
    const workflow = `jobs:
  test:
    strategy: {matrix: {db: [sqlite, mysql, oracle], exclude: [{db: oracle}], include: [{db: mysql, port: 3306}]}}
    steps:
      - {run: start, if: "matrix.db != 'sqlite' && runner.os == 'Linux'"}
      - run: check \${{ matrix.db }}:\${{ matrix.port }}`;
    const jobs = ciJobs(await checkoutOf({ ".github/workflows/ci.yml": workflow }));
    expect(jobs.map(({ steps }) => steps.map(({ run }) => run))).toEqual([
      ["check sqlite:"],
      ["start", "check mysql:3306"],
    ]);
  });

  it("is read from GitLab's jobs, with what they inherit", async () => {
    const pipeline = `image: node:22\n.base: &base {services: ["redis:7"]}\nunit: {<<: *base, script: [npm ci, npm test]}`;
    expect(ciJobs(await checkoutOf({ ".gitlab-ci.yml": pipeline }))).toMatchObject([
      { image: "node:22", services: [{ name: "redis" }], steps: [{ run: "npm ci\nnpm test" }] },
    ]);
  });

  it.each([
    [".github/workflows/ci.yml", "jobs:\n  test:\n    steps: [\n  lint: {}\n", /ci\.yml: .* at line 4/],
    ["pyproject.toml", "[project]\nname = calc\n", /^pyproject\.toml:2: this cannot be read/],
  ])("is not passed over in silence where %s is broken", async (path, text, expected) => {
    const { plan, warnings } = await of({ ...PYTHON, [path]: text });
    await plan(Object.keys(PYTHON));
    expect(warnings).toEqual([expect.stringMatching(expected)]);
  });

  it("is read from a GitLab pipeline that has a header", async () => {
    const pipeline = "spec: {}\n---\ntest: { image: 'python:3.13', script: pytest }\n";
    const { toolchains } = await recipeOf({ ...PYTHON, ".gitlab-ci.yml": pipeline });
    expect(toolchains.map(describeToolchain)).toEqual(["Python 3.13"]);
  });

  it("gives Docker the system packages that are installed before the tests, unless an image is named", async () => {
    const steps = job(
      {
        run: "sudo apt-get update && sudo apt-get -qq install -y libvips-dev=8.1 gcc-14 \\\n  gettext # docs",
      },
      { run: "apt install $EXTRA 'zsh' >log; pip install ." },
      { run: "pytest" },
      { run: "apt-get install lcov" },
    );
    const dockerfileOf = async (settings) =>
      (await (await of({ ...PYTHON, ...steps }, settings)).plan(Object.keys(PYTHON))).testEnvironment
        .dockerfile;
    expect(await dockerfileOf()).toContain("for each in gettext libvips-dev zsh;");
    expect(await dockerfileOf({ image: "alpine" })).not.toContain("gettext");
  });

  it("is read from a Compose file, with the variables of .env", async () => {
    const compose = `services:\n  db:\n    image: postgres:\${TAG:-17}\n    environment: ["USER=\${NAME?unset}", NAME]`;
    const files = composeFiles(await checkoutOf({ "compose.yml": compose, ".env": "NAME=app # ours\n" }));
    expect(files.get("compose.yml")).toMatchObject([
      { image: "postgres:17", env: { USER: "app", NAME: "app" } },
    ]);
  });
});

describe("what grading restores", () => {
  it.each([
    "conftest.py",
    "src/sitecustomize.py",
    "evil.dist-info/entry_points.txt",
    "node_modules/jest/index.js",
    "jest.config.ts",
    ".mocharc.yml",
    "pkg/main_test.go",
    ".cargo/config.toml",
    "core/pom.xml",
    "lib/CMakeLists.txt",
    "cmake/Testing.cmake",
    "Makefile",
    "manage.py",
    "src/main/resources/META-INF/services/org.junit.jupiter.api.extension.Extension",
  ])("takes in %s", (path) => expect(isRestoredForGrading(path, [])).toBe(true));

  it.each(["src/app.config.ts", "pkg/defaults.toml", "build.rs"])("leaves %s to the agent", (path) =>
    expect(isRestoredForGrading(path, [])).toBe(false),
  );
});

it("gives every agent all of the repository's guidance, in each folder that has some", async () => {
  const { planner, head } = await of({
    "CLAUDE.md": "@AGENTS.md\n@style.md\n",
    "AGENTS.md": "Use tabs.\n",
    "style.md": "Be brief.",
    "lib/AGENTS.md": "No IO.\n",
  });
  const tree = await withSharedGuidance(planner.trees, head);
  const read = async (path) => String(await planner.trees.git(["show", `${tree}:${path}`]));
  for (const name of ["AGENTS.md", "CLAUDE.md", "GEMINI.md"]) {
    expect(await read(name)).toBe("Use tabs.\n\nBe brief.\n");
    expect(await read(`lib/${name}`)).toBe("No IO.\n");
  }
});

describe("registry credentials", () => {
  const env = () => ({
    HOME: folder({
      ".npmrc": "//registry.test/:_authToken=dummy-file-token\n",
      ".netrc": "password dummy-netrc",
    }),
    NPM_TOKEN: "dummy-npm-token",
    npm_config_registry: "https://registry.test/npm/",
    HTTPS_PROXY: "http://me:dummy-password@proxy.test",
    OTHER_SECRET: "dummy-other",
  });

  it("are lent to the user's own install, for its kind of registry alone, and masked", () => {
    const {
      env: lent,
      files,
      secrets,
    } = credentialsFor({ registries: ["npm"], credentials: [], trusted: true }, env());
    expect([...Object.keys(lent), ...files.keys()]).toEqual([
      "NPM_TOKEN",
      "npm_config_registry",
      "HTTPS_PROXY",
      ".npmrc",
    ]);
    expect(secrets.maskText("dummy-file-token dummy-npm-token dummy-password")).not.toContain("dummy");
  });

  it("are not lent because a task asks, unless the user says so", () => {
    const install = { registries: ["npm", "pypi"], credentials: ["OTHER_SECRET"] };
    const { env: lent, files } = credentialsFor(install, env());
    expect([lent, files.size]).toEqual([{ npm_config_registry: "https://registry.test/npm/" }, 0]);
    expect(credentialsFor(install, { ...env(), [LEND]: "1" }).env.OTHER_SECRET).toBe("dummy-other");
  });
});
