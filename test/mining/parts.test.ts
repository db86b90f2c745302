import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { Asks } from "../../src/mining/screening/asked.ts";
import { behaviourOf } from "../../src/mining/screening/behaviour.ts";
import { mutantsOf } from "../../src/mining/screening/mutants.ts";
import { outlineOf } from "../../src/mining/screening/outline.ts";
import { partsOf, withoutParts } from "../../src/mining/screening/parts.ts";
import { describe as inWords } from "../../src/mining/screening/wrong-solutions.ts";
import { Trees } from "../../src/mining/verifier/trees.ts";

const directory = mkdtempSync(join(tmpdir(), "parts-"));
execFileSync("git", ["init", "--quiet", "--bare", directory]);
const trees = new Trees(directory);
afterAll(() => rmSync(directory, { recursive: true }));

async function change(path, before, after) {
  const empty = String(await trees.git(["mktree"])).trim();
  const treeOf = async (text) => trees.edited(empty, new Map([[path, await trees.store(text)]]));
  const [from, to] = await Promise.all([treeOf(before), treeOf(after)]);
  const without = async (part) =>
    String(await trees.git(["show", `${await withoutParts(trees, to, [part])}:${path}`]));
  return { parts: await partsOf(trees, from, to), without };
}

describe("what counts as behaviour", () => {
  const same = (path, a, b) => behaviourOf(outlineOf(path, a)) === behaviourOf(outlineOf(path, b));

  it.each([
    [
      "a.py",
      'def f(a):\n    """Old."""\n    return a\n',
      'def f(a):\n    """New.\n\n    More (\n    """\n    return a  # why\n',
    ],
    [
      "a.py",
      "def f(a, b=1):\n    c = g(a, 'x')\n",
      'def f(a: dict[str, int], b: int = 1) -> None:\n    c: int = g(\n        a,\n        "x",\n    )\n',
    ],
    ["a.py", "x = a + b\r\n", "\uFEFFx = (\n    a\n    + b\n)\n"],
    [
      "a.ts",
      "function f(a, b) {\n  return a\n}\n",
      "interface A {\n  a: 1;\n}\nfunction f(a: Map<A, B>, b: A): A[] {\n  return a as A;\n}\n",
    ],
    ["a.go", "func f() {\n\tg(1)\n}\n", "// f does it.\nfunc f() {\n\tg(\n\t\t1,\n\t)\n}\n"],
    ["a.rs", "fn f() {}\n", "/// Docs.\n#[inline]\nfn f() {}\n#[cfg(test)]\nmod tests {\n    fn g() {}\n}\n"],
    ["A.java", "int f() {\n  return 1;\n}\n", "/** Docs. */\n@Override\nint f()\n{\n  return 1;\n}\n"],
  ])("overlooks comments, formatting and types in %s", (path, a, b) => expect(same(path, a, b)).toBe(true));

  it.each([
    ["a.py", "if a:\n    f()\ng()\n", "if a:\n    f()\n    g()\n"],
    ["a.py", "x = '# a'\n", "x = '# b'\n"],
    ["a.py", "x = (a + b) * c\n", "x = a + b * c\n"],
    ["a.ts", "f(a ? b : c);\n", "f(a ? b : d);\n"],
    ["a.ts", "f({ a: 1 });\n", "f({ a: 2 });\n"],
    ["a.js", "x = /\\/\\/a/;\n", "x = /\\/\\/b/;\n"],
    ["a.html", "<p>a</p>\n", "<p>b</p>\n"],
  ])("notices a real change in %s", (path, a, b) => expect(same(path, a, b)).toBe(false));
});

describe("the parts of a change", () => {
  it("undoes one edit and keeps the other, with the import that the old code needs", async () => {
    const { parts, without } = await change(
      "a.py",
      "import os\n\nX = 1\n\ndef f():\n    return os.sep\n\ndef g():\n    return 1\n",
      "X = 1\n\ndef f():\n    return '/'\n\ndef g():\n    return 2\n",
    );
    expect(parts.map(({ kind, name, line }) => [kind, name, line])).toEqual([
      ["edit", "f", 4],
      ["edit", "g", 7],
    ]);
    expect(await without(parts[0])).toBe(
      "import os\n\nX = 1\n\ndef f():\n    return os.sep\n\ndef g():\n    return 2\n",
    );
  });

  it.each([
    ["a.py", "def f(a):\n    if a < 0:\n        raise E()\n    return a\n", "if (a < 0) and False:"],
    ["a.js", "function f(a) {\n  if (a < 0) {\n    throw new E();\n  }\n}\n", "if ((a < 0) && false) {"],
    [
      "a.go",
      "func f(a int) {\n\tif b := a; b < 0 {\n\t\tpanic(b)\n\t}\n}\n",
      "if b := a; (b < 0) && false {",
    ],
    ["a.rs", 'fn f(a: i8) {\n    if a < 0 {\n        panic!("no");\n    }\n}\n', "if (a < 0) && false {"],
    [
      "A.java",
      "public static <T> void f(int a) throws E {\n  if (a < 0) {\n    throw new E();\n  }\n}\n",
      "if ((a < 0) && false) {",
    ],
    ["a.c", "static int *f(int a)\n{\n  if (a < 0) {\n    exit(1);\n  }\n}\n", "if ((a < 0) && 0) {"],
  ])("finds the function, the branch and the statement inside new code in %s", async (path, code, off) => {
    const { parts, without } = await change(path, "", code);
    expect(parts.map(({ kind }) => kind)).toEqual(["edit", "function", "branch", "statement"]);
    expect(parts.slice(1).map(({ within }) => within)).toEqual(parts.slice(0, 3));
    expect(await without(parts[2])).toContain(off);
  });

  it("leaves Go with no unused import, which would fail every test", async () => {
    const code = (imports, value) =>
      `package a\n\nimport (\n${imports})\n\nfunc f() string {\n\treturn ${value}\n}\n`;
    const { parts, without } = await change("a.go", code("", '"1"'), code('\t"fmt"\n', "fmt.Sprint(2)"));
    expect(await without(parts[0])).toBe(code('\t_ "fmt"\n', '"1"'));
  });

  it("keeps together the edits that open and close one block", async () => {
    const before = "function f() {\na();\nb();\n}\n";
    const { parts, without } = await change(
      "a.js",
      before,
      "function f() {\ntry {\na();\nb();\n} catch {}\n}\n",
    );
    expect(await without(parts[0])).toBe(before);
  });

  it.each(["tests/test_a.py", "README.md", "package.json"])("finds none in %s", async (path) => {
    expect((await change(path, "a = 1\n", "a = 2\n")).parts).toEqual([]);
  });
});

describe("mutants", () => {
  it("alter values and keys, and never the words of a message", async () => {
    const code =
      'def f(d):\n    n = d["size"]\n    if n is None:\n        raise E("has no size")\n    return n\n';
    const { parts } = await change("a.py", "", code);
    expect(mutantsOf(parts).map(inWords)).toEqual([
      'with `n = d["xsize"]`',
      "with `n = None`",
      "with `if n is not None:`",
      "with `if (n is None) or True:`",
      "with `return None`",
    ]);
  });
});

describe("what a statement asks for", () => {
  /** The words that ask for the first piece whose description holds `survivor`, if the tests miss only that. */
  async function askedFor(statement, [path, before, after], survivor) {
    const { parts } = await change(path, before, after);
    const all = [...parts, ...mutantsOf(parts)];
    const piece = all.find((one) => inWords(one).startsWith(survivor));
    expect(piece, all.map(inWords).join("\n")).toBeDefined();
    return new Asks(statement).untested(all, new Map([[piece, "survived"]])).get(piece);
  }
  const SLUG = [
    "a.py",
    "",
    "def slug(text):\n    if not text:\n        raise E\n    log(text)\n    return text.strip().lower()\n",
  ];
  const UNITS = ["a.js", "", 'const UNITS = {\n  "metre": 1,\n  "mile": 1609,\n};\n'];
  const PAIR = [
    "a.js",
    "",
    "const add = (a, b) => a + b;\nconst subtract = (a, b) => a - b;\nmodule.exports = { add, subtract };\n",
  ];
  const MODES = [
    "a.go",
    "",
    'func f(m string) int {\n\tswitch m {\n\tcase "fast":\n\t\treturn 1\n\tcase "safe":\n\t\treturn 0\n\t}\n}\n',
  ];

  it.each([
    ["slug strips the text, and refuses an empty one", SLUG, "without `if not", ["empty", "refuses"]],
    ["slug strips the text and puts it in lower case", SLUG, "without `.lower", ["lower"]],
    ["Know the metre and the mile", UNITS, 'without `"mile', ["mile"]],
    ["Offer add and subtract", PAIR, "without the function subtract", ["subtract"]],
    ["Know a fast and a safe mode", MODES, 'without `"safe', ["safe"]],
  ])("is found in %j", async (statement, files, survivor, words) => {
    expect(await askedFor(statement, files, survivor)).toEqual(words);
  });

  it("is found by its place, where undoing the edit there only breaks the build", async () => {
    const code = (guard) => `func Set(s string) error {\n\tv, err := parse(s)\n${guard}\tsave(v)\n}\n`;
    const { parts } = await change("int8.go", code(""), code("\tif err != nil {\n\t\treturn hint\n\t}\n"));
    const [edit, branch] = parts;
    const askedWhere = (result) =>
      new Asks("Improve what int8 says")
        .untested(
          parts,
          new Map([
            [edit, result],
            [branch, "survived"],
          ]),
        )
        .get(branch);
    expect([askedWhere("no-results"), askedWhere("caught")]).toEqual([["int8"], undefined]);
  });

  it("is a guard that panics only where the statement speaks of that", async () => {
    const files = ["a.go", "", 'func f(ok bool) {\n\tif !ok {\n\t\tpanic("unknown shape")\n\t}\n}\n'];
    expect(await askedFor("Draw every shape", files, "without `if")).toBeUndefined();
    expect(await askedFor("An unknown shape panics", files, "without `if")).toContain("panics");
  });

  it.each([
    ["slug strips the text", SLUG, "without `log"],
    ["slug strips the text, and refuses an empty one", SLUG, "with `if"],
    ["Know the metre", UNITS, 'without `"mile'],
  ])("is not a mutant, nor what %j leaves out", async (statement, files, survivor) => {
    expect(await askedFor(statement, files, survivor)).toBeUndefined();
  });
});
