import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readLog } from "../../src/benchmarks/shared/patches/log.ts";
import { findParser } from "../../src/benchmarks/shared/patches/parsers/index.ts";
import { patchedFiles } from "../../src/benchmarks/shared/patches/patch.ts";
import { SHARED_DATA } from "../support/files.ts";

const LOGS = join(SHARED_DATA, "swebench-logs");
const [P, F, E, S] = ["PASSED", "FAILED", "ERROR", "SKIPPED"];

const parse = (name, log, tests = []) => Object.fromEntries(findParser(`parse_log_${name}`, tests)(log));

describe("a log parser spells ids as the datasets do", () => {
  it.each([
    [
      "pytest",
      "PASSED t.py::a[x y]\nFAILED t.py::b - boom\nSKIPPED [2] t.py:3: no\nPASSED [100%]",
      { "t.py::a[x": P, "t.py::b": F, "[100%]": P },
    ],
    ["requests", "PASSED t::a[/tmp/x/f]\nPASSED t::b[//host/f]", { "t::a[/f]": P, "t::b[//host/f]": P }],
    [
      "sphinx",
      "\x1b[32mPASSED\x1b[0m t::a[x y]\nFAILED t::b[x z] - no\nt::c ERROR",
      { "t::a[x y]": P, "t::b[x z]": F, "t::c": E },
    ],
    ["matplotlib", "PASSED t::a[MouseButton.RIGHT]", { "t::a[3]": P }],
    ["seaborn", "t::a PASSED [ 5%]\nFAILED t::b - no", { "t::a": P, "t::b": F }],
    [
      "django",
      "test_a (m.C) ... ok\nA docstring ... FAIL\ntest_c (m.C) ... skipped 'no'\nERROR: test_d (m.C)",
      { "test_a (m.C)": P, "A docstring": F, "test_c (m.C)": S, test_d: E },
    ],
    [
      "sympy",
      "test_a ok\ntest_b F\n___ a/t.py:test_b ___\ntest_c f",
      { test_a: P, test_b: F, "a/t.py:test_b": F },
    ],
    ["gotest", "--- FAIL: TestA (0.1s)\n    --- PASS: TestA/x_(y) (0.00s)", { TestA: F, "TestA/x_(y)": P }],
    ["cargo", "test a::b ... ok\ntest c ... FAILED\ntest d ... ignored", { "a::b": P, c: F }],
    [
      "maven",
      "+ mvn -Dtest=p.C#a\n+ mvn -Dtest=p.C#b\n[INFO] BUILD SUCCESS\n[INFO] BUILD FAILURE",
      { "p.C#a": P, "p.C#b": F },
    ],
    [
      "gradle_custom",
      "p.C > a PASSED\n> Task :test FAILED\np.C > b\nWARNING: x\nFAILED",
      { "p.C > a": P, "p.C > b": F },
    ],
    ["ant", "    [junit] [PASS] a(p.C)\n    [junit] [ERR] b(p.C)", { "a(p.C)": P, "b(p.C)": F }],
    [
      "jest",
      "  ✓ adds (3 ms)\n  ✕ takes (away)\n  ○ skipped later",
      { adds: P, "takes (away)": F, "skipped later": S },
    ],
    ["vitest", " ✓ a.ts > s > t 12ms\n ↓ a.ts > u [skipped]", { "a.ts > s > t": P, "a.ts > u": S }],
    ["tap", "ok 1 s a\nnot ok 2 s b", { "s a": P, "s b": F }],
    [
      "karma",
      "  x\nStarting browser\n  s\n    t\n      ✔ a\n      ✖ b\nSUMMARY:\n✔ 1 test",
      { "s > t > a": P, "s > t > b": F },
    ],
    [
      "phpunit",
      "Round (Tests\\Round)\n ✔ Floor year\n ↩ Later",
      { "Round > Floor year": P, "Round > Later": S },
    ],
    [
      "googletest",
      "1: [       OK ] S.A (0 ms)\n1: [  FAILED  ] S.B (1 ms)\n1: [  FAILED  ] S.B",
      { "S.A": P, "S.B": F },
    ],
    [
      "doctest",
      '<doctest><TestCase name="a &lt; b"><SubCase name="s"><Expression success="false"/></SubCase><SubCase name="t"/></TestCase></doctest>',
      { "a < b > s": F, "a < b > t": P },
    ],
    ["redis", "[ok]: sets in order (2 ms)\n[err]: gets in tests/a.tcl", { "sets in order": P, gets: F }],
    ["jq", "PASS: tests/a\nFAIL: tests/b\n# PASS: 1", { "tests/a": P, "tests/b": F }],
    ["micropython_test", "pass  basics/a.py\nskip  basics/b.py", { "basics/a.py": P, "basics/b.py": S }],
    ["jekyll", "T#test_: a b.  0.01 s = .\nT#test_: c.  0.01 s = F", { "T#test_: a b": P, "T#test_: c": F }],
    ["ruby_unit", "  test: a b:\t\t.: (0.1)\n  test_c:\tF\n  test_d:\tFine", { "a b": P, test_c: F }],
    ["rspec_transformed_json", "a - ./s.rb[1:1] - passed\nb - pending", { "a - ./s.rb[1:1]": P }],
  ])("%s", (name, log, expected) => {
    expect(parse(name, log)).toEqual(expected);
  });

  it("where a repository has two runners", () => {
    expect(parse("jekyll", "a.feature:3  Scenario: b ....", ["a.feature:3  Scenario: b"])).toEqual({
      "a.feature:3  Scenario: b": P,
    });
    expect(parse("immutable_js", "[PASSED] Map > sets", ["Map > sets"])).toEqual({ "Map > sets": P });
  });
});

describe.skipIf(!existsSync(LOGS))("real logs (skipped without ../shared/data)", () => {
  const read = (...path) => readFileSync(join(LOGS, ...path), "utf8");

  it("give every status that SWE-bench's own parsers read", () => {
    const instances = readdirSync(LOGS).filter((name) => name.includes("__"));
    expect(instances).toHaveLength(18);
    for (const id of instances) {
      const reading = readLog(
        read(id, "test_output.txt"),
        findParser(JSON.parse(read(id, "row.json")).log_parser, []),
      );
      expect(Object.fromEntries(reading.statusLines ?? []), id).toEqual(
        JSON.parse(read(id, "status_map.json")),
      );
    }
    expect(parse("gotest", read("_extra/gin-gotest.test_output.txt"))).toEqual(
      JSON.parse(read("_extra/gin-gotest.status_map.json")),
    );
  });
});

describe("a patch's files", () => {
  it("are found whatever their names and their kind of change", () => {
    const patch = String.raw`diff --git a/a b.py b/a b.py
--- a/a b.py	
+++ b/a b.py	
@@ -1 +1 @@
-old
+new
diff --git "a/caf\303\251" "b/caf\303\251"
new file mode 100644
diff --git a/from b/to
rename from from
rename to to
`;
    expect(patchedFiles(`--- /dev/null\n+++ b/bare\n@@ -0,0 +1 @@\n+++x\n${patch}`)).toEqual([
      { paths: ["bare"], isNew: true, added: ["++x"] },
      { paths: ["a b.py"], isNew: false, added: ["new"] },
      { paths: ["café"], isNew: true, added: [] },
      { paths: ["from", "to"], isNew: false, added: [] },
    ]);
  });
});
