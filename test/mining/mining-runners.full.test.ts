import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { within } from "../support/files.ts";
import { fixed, mined, tried } from "../support/mining.ts";
import { describeWith, HAS_BUBBLEWRAP, works } from "../support/needs.ts";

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
