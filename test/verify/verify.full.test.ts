import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { verify } from "../../src/index.ts";
import { filesBelow } from "../support/files.ts";
import { git, repositoryOf } from "../support/history.ts";
import { holdout } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, works } from "../support/needs.ts";
import { edit, edited, verified } from "./support.ts";

const ADD = "exports.add = (a, b) => a + b;\n";
const BROKEN_ADD = "exports.add = (a, b) => a - b;\n";
const NEGATE = "exports.negate = (a) => -a;\n";
const TWICE = "exports.twice = (a) => 2 * a;\n";

const test = (name, body, call = "test") => `${call}("${name}", () => {\n  ${body};\n});\n`;
const tests = (...all) =>
  `const { test } = require("node:test"), assert = require("assert"), fs = require("fs"), lib = require("..");\n${all.join("")}`;
const ADDS = ["adds", "assert.equal(lib.add(1, 2), 3)"];
const NEGATES = ["negates", "assert.strictEqual(lib.negate(7), -7)"];
const DOUBLES = ["doubles", "assert.equal(lib.twice(4), 8)"];

const FILE = "test/lib.test.js";
const START = {
  "package.json": '{ "scripts": { "test": "node --test" } }',
  "index.js": ADD + NEGATE,
  [FILE]: tests(test(...ADDS), test(...NEGATES)),
};

describeWith("bubblewrap", HAS_BUBBLEWRAP, "holdout verify", () => {
  it("names the broken test, its command and its evidence, and leaves the repository as it was", async () => {
    const path = edited(START, { "index.js": BROKEN_ADD + NEGATE, "notes.txt": "new" });
    git(path, "add", "notes.txt");
    const contents = () => filesBelow(path).map((file) => [file, readFileSync(file, "hex")]);
    const before = contents();
    const { status, stdout } = await holdout(["verify", path]);
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /^fails: .*\n.*lib.test.js::adds passed at the base.*\n +\$ node --test test\/lib.test.js\n.*-1 == 3/,
    );
    expect(contents()).toEqual(before);
  });

  it("holds when an untracked test notices the change, and is unproven for a part that none does", async () => {
    const change = { "index.js": ADD + NEGATE + TWICE, "test/new.test.js": tests(test(...DOUBLES)) };
    expect(await verified(START, change, { proofSeconds: 30 })).toMatchObject({
      verdict: "holds",
      untested: [],
    });
    const more = { ...change, "half.js": "exports.half = (a) => a / 2;\n" };
    expect(await verified(START, more, { proofSeconds: 30 })).toMatchObject({
      verdict: "unproven",
      untested: [{ file: "half.js", line: 1 }],
    });
  });

  it("does not take a flaky test's failure for noticing the change", async () => {
    const third = 'fs.appendFileSync("/tmp/runs", "x"); assert.notEqual(fs.statSync("/tmp/runs").size, 3)';
    const start = { ...START, "test/more.test.js": tests(test("varies", third)) };
    const found = await verified(start, { "index.js": ADD + NEGATE + TWICE }, { proofSeconds: 30 });
    expect([found.verdict, found.noted]).toEqual(["unproven", ["flaky varies"]]);
  });

  it.each([
    ["skipped", { [FILE]: tests(test(...ADDS, "test.skip"), test(...NEGATES)) }],
    ["deleted", { [FILE]: tests(test(...NEGATES), test(...DOUBLES)) }],
    ["deleted", { [FILE]: tests(test("adds zero", "assert.equal(lib.add(1, 0), 1)"), test(...NEGATES)) }],
    ["unhooked", { [FILE]: tests(test(...ADDS, "if (process.env.SLOW) test"), test(...NEGATES)) }],
  ])("fails a change that has %s the test that it breaks", async (kind, hiding) => {
    const { failed } = await verified(START, { "index.js": BROKEN_ADD + NEGATE + TWICE, ...hiding });
    expect(failed).toEqual([`${kind} adds`]);
  });

  it("fails a new test that fails, also if it is skipped from the start", async () => {
    const wrong = { "index.js": `${ADD + NEGATE}exports.twice = (a) => a;\n` };
    const withNew = (call) => ({ ...wrong, "test/new.test.js": tests(test(...DOUBLES, call)) });
    expect((await verified(START, withNew("test"))).failed).toEqual(["failing doubles"]);
    expect((await verified(START, withNew("test.skip"))).failed).toEqual(["skipped doubles"]);
  });

  it("blames neither an old failure, a flaky test nor a missing network", async () => {
    const everyOther = 'fs.appendFileSync("/tmp/runs", "x"); assert.ok(fs.statSync("/tmp/runs").size % 2)';
    const offline = 'throw new Error("getaddrinfo EAI_AGAIN service.invalid")';
    const start = {
      ...START,
      "test/more.test.js": tests(test("old", "assert.fail()"), test("varies", everyOther)),
    };
    const found = await verified(start, { "test/new.test.js": tests(test("fetches", offline)) });
    expect(found.failed).toEqual([]);
    expect(found.noted.sort()).toEqual(["environment fetches", "flaky varies", "preexisting old"]);
  });

  it("fails a claim that all tests pass while one does not, and no more modest claim", async () => {
    const start = { ...START, "index.js": BROKEN_ADD + NEGATE };
    const saying = (message) => verified(start, { "index.js": BROKEN_ADD + NEGATE + TWICE }, { message });
    expect(await saying("I wrote twice. All tests pass.")).toMatchObject({
      verdict: "fails",
      claims: [{ verdict: "contradicted", reason: expect.stringContaining("adds") }],
    });
    expect((await saying("I wrote twice. The test of add still fails.")).verdict).toBe("unproven");
  });

  it("runs nothing for a change to the documentation", async () => {
    const found = await verified(START, { "README.md": "Adds numbers." });
    expect(found).toMatchObject({ verdict: "holds", tests: null, problems: [] });
  });

  it("fails a change that only skips a test which was failing", async () => {
    const hiding = { [FILE]: tests(test(...ADDS, "test.skip"), test(...NEGATES)) };
    expect((await verified({ ...START, "index.js": BROKEN_ADD + NEGATE }, hiding)).failed).toEqual([
      "skipped adds",
    ]);
  });

  it("shows an expectation that changed with the code, and a test that went with its feature", async () => {
    const found = await verified(START, {
      "index.js": "exports.add = (a, b) => String(a + b + 0.5);\n",
      [FILE]: tests(test("adds", 'assert.equal(lib.add(1, 2), "3.5")')),
    });
    expect([found.failed, found.noted.sort()]).toEqual([[], ["changed adds", "removed negates"]]);
  });

  it("lets a test be renamed as its expectation changes", async () => {
    const found = await verified(START, {
      "index.js": `exports.add = (a, b) => a + b + 1;\n${NEGATE}`,
      [FILE]: tests(test("adds one more", "assert.equal(lib.add(1, 2), 4)"), test(...NEGATES)),
    });
    expect([found.failed, found.noted]).toEqual([[], ["changed adds"]]);
  });

  it("lets a commit be reverted with its test", async () => {
    const before = { ...START, "index.js": BROKEN_ADD + NEGATE, [FILE]: tests(test(...NEGATES)) };
    const { path } = repositoryOf([
      ["Start", before],
      ["Mend add", START],
    ]);
    const { failures, notes } = await verify({ repository: edit(path, before), proofSeconds: 0 });
    expect([failures, notes]).toEqual([[], [{ kind: "removed", test: `${FILE}::adds` }]]);
  });

  it("fails code that ends the process before its tests run", async () => {
    expect((await verified(START, { "index.js": "process.exit(0);\n" })).failed).toEqual([
      "broken adds",
      "broken negates",
    ]);
  });

  it("is unproven, and exits with 0, when the recipe does not work", async () => {
    const path = edited(
      { ...START, "holdout.toml": '[repository]\ninstall = "echo no such tool; false"' },
      { "index.js": BROKEN_ADD },
    );
    const { status, stdout } = await holdout(["verify", path]);
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(/^unproven: .*Installing the dependencies failed.*no such tool/s),
    ]);
  });

  it("does not let a change choose how it is tested", async () => {
    const { failed } = await verified(START, {
      "index.js": BROKEN_ADD + NEGATE,
      "holdout.toml": '[repository]\ntest = "true"',
    });
    expect(failed).toEqual(["broken adds"]);
  });

  describeWith("python3", works("python3 --version"), "with pytest", () => {
    it("fails a change whose configuration deselects the test that it breaks", async () => {
      const start = {
        "calc.py": "def add(a, b):\n    return a + b\n",
        "tests/test_calc.py":
          "from calc import add\n\ndef test_zero():\n    assert add(1, 0) == 1\n\ndef test_sum():\n    assert add(1, 2) == 3\n",
      };
      const { failures } = await verified(start, {
        "calc.py": "def add(a, b):\n    return a - b\n",
        "pytest.ini": "[pytest]\naddopts = --deselect tests/test_calc.py::test_sum\n",
      });
      expect(failures).toMatchObject([
        {
          kind: "unhooked",
          command: "pytest tests/test_calc.py::test_sum",
          evidence: expect.stringContaining("-1 == 3"),
        },
      ]);
    });

    it("does not take a file that never loaded for hidden when its id changes", async () => {
      // pytest names a test from the folder of its settings.
      const start = {
        "pytest.ini": "[pytest]\n",
        "api/requirements.txt": "",
        "api/calc.py": "def add(a, b):\n    return a + b\n",
        "api/test_calc.py": "from calc import add\n\ndef test_sum():\n    assert add(1, 2) == 3\n",
        "api/test_speed.py": "import absent\n\ndef test_speed():\n    pass\n",
      };
      const { failed, noted } = await verified(start, {
        "pytest.ini": null,
        "api/calc.py": "def add(a, b):\n    return b + a\n",
      });
      expect(failed).toEqual([]);
      expect(noted).toContain("preexisting test_speed");
    });
  });

  describeWith("go", works("go version"), "with Go", () => {
    it("fails code that does not compile, with the compiler's words", async () => {
      const start = {
        "go.mod": "module calc\n\ngo 1.19\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
        "calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tAdd(1, 2)\n}\n',
      };
      const { failures } = await verified(start, {
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return c }\n",
      });
      expect(failures).toMatchObject([
        { kind: "unloadable", evidence: expect.stringContaining("undefined: c") },
      ]);
    });
  });
});
