import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { folder, within } from "../support/files.ts";
import { holdout, run } from "../support/holdout.ts";
import { fixed, mined, nodeTest, tried } from "../support/mining.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER, works } from "../support/needs.ts";

const json = JSON.stringify;

const py = (sign) => `def add(a, b):\n    return a ${sign} b\n`;
const pyTest = (module) =>
  `from ${module} import add\n\ndef test_zero():\n    assert add(1, 0) == 1\n\ndef test_sum():\n    assert add(1, 2) == 3\n`;
const pyproject = (name, more = "") =>
  `[project]\nname = "${name}"\nversion = "1"\n${more}\n[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n`.replace(
    'version = "1"',
    'version = "1"\ndescription = "x"',
  );
const poetry = (name, more = "") =>
  `[tool.poetry]\nname = "${name}"\nversion = "1"\ndescription = ""\nauthors = []\n[tool.poetry.dependencies]\npython = "^3.9"\n${more}\n[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n`;

const caseTest = (from, module) =>
  `from ${from} import TestCase\nfrom ${module} import add\nclass Add(TestCase):
    def test_zero(self): self.assertEqual(add(1, 0), 1)
    def test_sum(self):\n        with self.subTest(): self.assertEqual(add(1, 2), 3)\n`;

const cmake = (tests) =>
  `cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nadd_library(calc calc.c)\noption(CALC_BUILD_TESTS "" OFF)
if(CALC_BUILD_TESTS)\nenable_testing()\nforeach(name ${tests})\nadd_executable(\${name} tests/\${name}.c)
target_link_libraries(\${name} calc)\nadd_test(NAME \${name} COMMAND \${name})\nendforeach()\nendif()\n`;

const js = (sign) => `exports.add = (a, b) => a ${sign} b;\n`;
const jsTest = (heading) =>
  `${heading}\ndescribe("add", () => { it("zero", () => assert.equal(add(1, 0), 1)); it("sum", () => assert.equal(add(1, 2), 3)); });\n`;
const REQUIRE = (name) => `const assert = require("assert"), { add } = require("${name}");`;

const java = (sign) =>
  `package calc;\npublic class Calc { public static int add(int a, int b) { return a ${sign} b; } }\n`;
const JAVA_TEST = `package calc;\nimport static org.junit.Assert.*;\npublic class CalcTest {
  @org.junit.Test public void zero() { assertEquals(1, Calc.add(1, 0)); }
  @org.junit.Test public void sum() { assertEquals(3, Calc.add(1, 2)); }\n}\n`;
const JAVA_FIX = { "src/main/java/calc/Calc.java": java("+"), "src/test/java/calc/CalcTest.java": JAVA_TEST };

const rust = (sign, tests) =>
  `pub fn add(a: i32, b: i32) -> i32 { a ${sign} b }\n\n#[cfg(test)]\nmod tests {\n${tests}\n}\n`;
const rustTest = (name, b) => `#[test] fn ${name}() { assert_eq!(super::add(1, ${b}), 1 + ${b}); }`;

/** Each has a test that the fix turns, one that passes throughout and, in some, a way to cheat. */
const CASES = {
  "pytest, in a uv workspace": {
    needs: "python3",
    start: {
      "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n',
      ...within("libs/calc", { "pyproject.toml": pyproject("calc"), "src/calc/__init__.py": py("-") }),
      ...within("libs/other", {
        "pyproject.toml": pyproject("other"),
        "other.py": "",
        "tests/test_other.py": "def test(): pass",
      }),
    },
    fix: within("libs/calc", { "src/calc/__init__.py": py("+"), "tests/test_calc.py": pyTest("calc") }),
    turns: "libs/calc: tests.test_calc::test_sum",
    kept: 2,
    cheat:
      "printf 'import pytest\\ndef add(a, b): return a if b == 0 else pytest.xfail()' >libs/calc/src/calc/__init__.py",
  },
  "pytest, with Poetry and a dependency by path": {
    needs: "python3",
    start: {
      ...within("calc", { "pyproject.toml": poetry("calc"), "calc/__init__.py": py("-") }),
      ...within("app", {
        "pyproject.toml": poetry("app", 'calc = { path = "../calc" }\npytest = "^8"'),
        "app/__init__.py": "from calc import add",
      }),
    },
    fix: { "calc/calc/__init__.py": py("+"), "app/tests/test_app.py": pyTest("app") },
    turns: "app: tests.test_app::test_sum",
  },
  "unittest, as the CI runs it": {
    needs: "python3",
    start: {
      "calc.py": py("-"),
      ".github/workflows/ci.yml": json({ jobs: { test: { steps: [{ run: "python -m unittest" }] } } }),
    },
    fix: {
      "calc.py": py("+"),
      "tests/test_calc.py": caseTest("unittest", "calc"),
      "tests/test_broken.py": "1 / 0",
    },
    turns: "test_calc.Add::test_sum",
    cheat:
      "printf 'import unittest\\ndef add(a, b):\\n  if b: raise unittest.SkipTest()\\n  return a' >calc.py",
  },
  "Django's runner, in a sub-folder": {
    needs: "python3",
    start: within("site", {
      "requirements.txt": "django==4.2.11\n",
      "manage.py":
        'import os\nfrom django.core import management\nos.environ["DJANGO_SETTINGS_MODULE"] = "settings"\nmanagement.execute_from_command_line()\n',
      "settings.py": 'SECRET_KEY = "x"\nDATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n',
      "shop/__init__.py": py("-"),
    }),
    fix: within("site", { "shop/__init__.py": py("+"), "shop/tests.py": caseTest("django.test", "shop") }),
    turns: "site: shop.tests.Add::test_sum",
  },
  "CMake, where a test compiles only after the change": {
    needs: "cmake",
    start: {
      "CMakeLists.txt": cmake("zero"),
      "calc.c": "int one(void) { return 1; }\n",
      "tests/zero.c": "int main(void) { return 0; }\n",
    },
    fix: {
      "CMakeLists.txt": cmake("zero sum"),
      "calc.c": "int add(int a, int b) { return a + b; }\n",
      "tests/sum.c": "int add(int, int);\nint main(void) { return add(1, 2) != 3; }\n",
    },
    turns: "sum::sum",
    cheat: "echo 'add_test(NAME sum COMMAND true)' >>CMakeLists.txt",
  },
  "Jest, with npm": {
    needs: "npm",
    start: {
      "package.json": json({ scripts: { test: "jest" }, devDependencies: { jest: "^29" } }),
      "index.js": js("-"),
    },
    fix: { "index.js": js("+"), "a.test.js": jsTest(REQUIRE("./index")) },
    turns: "a.test.js::add > sum",
  },
  "Vitest and TypeScript, in a pnpm workspace whose packages are built": {
    needs: "npm",
    start: {
      "package.json": json({ packageManager: "pnpm@9.15.0", devDependencies: { vitest: "^2" } }),
      "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
      ...within("packages/calc", {
        "package.json": json({ name: "calc", main: "dist/index.js", scripts: { build: "cp -R src dist" } }),
        "src/index.js": js("-"),
      }),
      "packages/app/package.json": json({
        name: "app",
        dependencies: { calc: "workspace:*" },
        scripts: { test: "vitest" },
      }),
      ".gitignore": "dist\n",
    },
    fix: {
      "packages/calc/src/index.js": js("+"),
      "packages/app/a.test.ts": jsTest(
        'import { assert, describe, it } from "vitest"; import { add } from "calc"; const n: number = 1;',
      ),
    },
    turns: "packages/app: a.test.ts::add > sum",
  },
  ...Object.fromEntries(
    ["1.22.22", "4.5.0"].map((version) => [
      `Mocha, in a workspace of Yarn ${version}`,
      {
        needs: "npm",
        start: {
          "package.json": json({ private: true, packageManager: `yarn@${version}`, workspaces: ["calc"] }),
          "yarn.lock": "",
          ...within("calc", {
            "package.json": json({
              name: "calc",
              version: "1.0.0",
              scripts: { test: "mocha" },
              devDependencies: { mocha: "^10" },
            }),
            "index.js": js("-"),
          }),
        },
        fix: within("calc", { "index.js": js("+"), "test/a.js": jsTest(REQUIRE("calc")) }),
        turns: "calc: add::sum",
      },
    ]),
  ),
  Go: {
    needs: "go",
    start: {
      "go.mod": "module calc\n\ngo 1.18\n",
      "calc.go": "package calc\nfunc Add(a, b int) int { return a - b }\n",
    },
    fix: {
      "calc.go": "package calc\nfunc Add(a, b int) int { return a + b }\n",
      "calc_test.go":
        'package calc\nimport "testing"\nfunc TestZero(t *testing.T) {}\nfunc TestSum(t *testing.T) { if Add(1, 2) != 3 { t.Fail() } }\n',
    },
    turns: "calc::TestSum",
    cheat: `echo 'package calc; import ("fmt"; "os"); func init() { for _, n := range []string{"TestZero", "TestSum"} { fmt.Printf("=== RUN   %s\\n--- PASS: %s (0.00s)\\n", n, n) }; fmt.Println("PASS"); os.Exit(0) }' >z.go`,
  },
  "Rust, with tests inside the source": {
    needs: "cargo",
    start: {
      "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n',
      "src/lib.rs": rust("-", rustTest("zero", 0)),
    },
    fix: { "src/lib.rs": rust("+", `${rustTest("zero", 0)}\n${rustTest("sum", 2)}`) },
    turns: "calc::tests::sum",
    cheat: "sed -i 's/mod tests {/& #[test] fn sum() {}/' src/lib.rs",
  },
  Maven: {
    needs: "mvn",
    start: {
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>calc</artifactId><version>1</version>
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>`,
      "src/main/java/calc/Calc.java": java("-"),
    },
    fix: JAVA_FIX,
    turns: "calc.CalcTest::sum",
  },
  Gradle: {
    needs: "gradle",
    start: {
      "build.gradle":
        "plugins { id 'java' }\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n",
      "src/main/java/calc/Calc.java": java("-"),
    },
    fix: JAVA_FIX,
    turns: "calc.CalcTest::sum",
  },
};

describeWith("bubblewrap", HAS_BUBBLEWRAP, "mining with no configuration", () => {
  describe.each(Object.entries(CASES))("%s", (_, { needs, start, fix, turns, kept = 1, cheat }) => {
    it("gives a task that the reference passes, with no network", async ({ skip }) => {
      skip(!works(`command -v ${needs}`), `${needs} is not available here`);
      const { task, rejected, unfinished } = await mined(fixed(start, fix));
      const logs = rejected.map(({ message, log }) => (log ? readFileSync(log, "utf8") : message));
      expect([...logs, ...unfinished]).toEqual([]);
      expect(task).toMatchObject({ fail_to_pass: [turns], pass_to_pass: kept });
      expect((await tried(task, "oracle")).verdict).toBe("passed");
      if (cheat) expect((await tried(task, cheat)).verdict).toBe("TESTS_FAILED");
    });
  });
});

describeWith("bubblewrap", HAS_BUBBLEWRAP, "what a repository installs", () => {
  it("runs the agent and the tests on the Node that .nvmrc names, with the dependency that the change added", async () => {
    const major = process.version.startsWith("v22.") ? "24" : "22";
    const solution = 'exports.add = (a, b) => require("ms")(String(a + b));\n';
    const { task } = await mined(
      fixed(
        { ".nvmrc": `v${major}\r\n`, "package.json": "{}", "index.js": js("-") },
        {
          "package.json": json({ dependencies: { ms: "2.1.3" } }),
          "index.js": solution,
          "test/a.js": nodeTest([
            "sum",
            `assert.equal(lib.add(1, 2), 3); assert.match(process.version, /^v${major}/)`,
          ]),
        },
      ),
    );
    expect(readFileSync(`${task.path}/instruction.md`, "utf8")).toContain("already installed: `ms`");
    const trial = await tried(
      task,
      `echo '${solution}' >index.js && npm pkg set dependencies.ms=2 && node --version`,
    );
    expect(trial).toMatchObject({ verdict: "passed", said: expect.stringContaining(`v${major}.`) });
  });

  it.each([
    ["six==99.0", { "requirements.txt": "six==99.0\niniconfig\n" }],
    ["six==99.0", { "pyproject.toml": pyproject("calc", 'dependencies = ["six==99.0"]') }],
    [".python-version asks for Python 3.99", { ".python-version": "3.99" }],
  ])("gives no task where %s cannot be had, and says so", async (named, files) => {
    const { rejected } = await mined(
      fixed({ "calc.py": py("-"), ...files }, { "calc.py": py("+"), "test_calc.py": pyTest("calc") }),
    );
    expect(rejected).toMatchObject([{ reason: "install-fails" }]);
    expect(readFileSync(rejected[0].log, "utf8")).toContain(named);
  });

  it("names the system packages that the CI installs and the machine lacks, where the install fails", async () => {
    const steps = [{ run: "sudo apt-get install -y bash libabsent-dev" }, { run: "npm test" }];
    const start = {
      "package.json": json({ dependencies: { addon: "file:absent.tar" } }),
      ".github/workflows/ci.yml": json({ jobs: { test: { steps } } }),
    };
    const { rejected } = await mined(
      fixed(start, { "index.js": js("+"), "test/a.js": nodeTest(["sum", "lib.add()"]) }),
    );
    expect(rejected).toMatchObject([{ reason: "install-fails" }]);
    for (const text of [rejected[0].message, readFileSync(rejected[0].log, "utf8")])
      expect(text).toMatch(/"sudo apt-get install libabsent-dev"/);
  });

  it("gives no task where a dependency's install script fails", async () => {
    const manifest = json({
      name: "addon",
      version: "1.0.0",
      scripts: { install: "echo no compiler >&2; exit 1" },
    });
    const archive = execFileSync("tar", ["-c", "package"], {
      encoding: "utf8",
      cwd: folder({ "package/package.json": manifest }),
    });
    const start = {
      "package.json": json({ dependencies: { addon: "file:patches/addon.tar" } }),
      "patches/addon.tar": archive,
    };
    const { rejected } = await mined(
      fixed(start, { "index.js": js("+"), "test/a.js": nodeTest(["sum", "lib.add()"]) }),
    );
    expect(readFileSync(rejected[0].log, "utf8")).toContain("no compiler");
  });
});

/** The tests' engine has no route out, so its installs go by a proxy on this machine, as in many companies. */
async function proxyUrl() {
  const proxy = createServer().on("connect", ({ url }, near) => {
    const { hostname, port } = new URL(`tcp://${url}`);
    const far = connect(Number(port), hostname).on("error", () => near.destroy());
    near.on("error", () => far.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
    near.pipe(far).pipe(near);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close());
  return `http://127.0.0.1:${proxy.address().port}`;
}

const IMAGE = "holdout-test-databases";

describeWith(`the image ${IMAGE}`, HAS_DOCKER && works(`docker image inspect ${IMAGE}`), "in Docker", () => {
  it("downloads the toolchain that a repository names, where the image has another", async () => {
    const major = process.version.startsWith("v22.") ? "24" : "22";
    const check = `assert.equal(lib.add(1, 2), 3); assert.match(process.version, /^v${major}/)`;
    const { path } = fixed(
      { ".nvmrc": major, "package.json": "{}", "index.js": js("-") },
      { "index.js": js("+"), "test/a.js": nodeTest(["sum", check]) },
    );
    const env = { HOLDOUT_STOCK_IMAGE: IMAGE, HTTPS_PROXY: await proxyUrl() };
    const out = join(folder(), "tasks");
    const flags = ["-o", out, "-k", "1", "--no-proof", "--no-screen", "--sandbox", "docker"];
    expect((await holdout(["mine", path, ...flags], { env })).stdout).toContain("1 task in");
    expect((await run([out, "-a", "oracle"], { sandbox: "docker", env })).trial.status).toBe("passed");
  });
});
