import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { linesWithSign, oldStartOf, parseDiff } from "../../src/lib/parse/diff.ts";
import { folder } from "../support/files.ts";

function gitDiff(before, after, ...flags) {
  const cwd = folder();
  const git = (...args) => String(execFileSync("git", args, { cwd }));
  const stage = (files) => {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
    git("add", "--all");
    return git("write-tree").trim();
  };
  git("init", "--quiet");
  const first = stage(before);
  for (const name of Object.keys(before)) rmSync(join(cwd, name));
  return git(...flags, "diff-tree", "-p", "-M", "--binary", first, stage(after));
}

describe("a diff", () => {
  it.each(["true", "false"])("gives each file's names and status, with core.quotePath=%s", (quotes) => {
    const moved = "one\ntwo\nthree\n";
    const diff = gitDiff(
      { gone: "bye\n", "old name": moved, 'é "x"\t.txt': "a\n" },
      {
        "new name": moved,
        'é "x"\t.txt': "b\n",
        "an empty one": "",
        bin: "\0\x01",
      },
      "-c",
      `core.quotePath=${quotes}`,
    );
    expect(parseDiff(diff).map(({ paths, status, binary }) => [paths, status, binary !== ""])).toEqual([
      [["an empty one"], "added", false],
      [["bin"], "added", true],
      [["gone"], "deleted", false],
      [["old name", "new name"], "changed", false],
      [['é "x"\t.txt'], "changed", false],
    ]);
  });

  it("takes no lines of a hunk for the start of a file", () => {
    const [file, ...others] = parseDiff(gitDiff({ q: "a\n-- a/x\n" }, { q: "a\n++ b/y\n" }));
    expect([file.paths, others]).toEqual([["q"], []]);
    expect([oldStartOf(file.hunks[0]), linesWithSign(file.hunks[0], "+")]).toEqual([1, ["++ b/y"]]);
  });

  it("finds every file of one with no git headers, wrong counts and CRLF", () => {
    const part = (name) => `--- a/${name}\r\n+++ b/${name}\r\n@@ -1,9 +1,9 @@\r\n-old\r\n+new\r\n`;
    const files = parseDiff(`Here is my patch:\n${part("a.py")}${part("conftest.py")}`);
    expect(files.map(({ paths }) => paths)).toEqual([[], ["a.py"], ["conftest.py"]]);
    expect(linesWithSign(files[2].hunks[0], "+")).toEqual(["new"]);
  });

  it("is made up of its parts exactly, however damaged", () => {
    const line = fc.constantFrom(
      "diff --git a/x b/x",
      "--- a/x",
      "+++ b/y",
      "@@ -1,2 +1 @@",
      "+a\r",
      "-b",
      " c",
      "",
      "GIT binary patch",
      "\\ No newline",
    );
    fc.assert(
      fc.property(fc.array(line, { maxLength: 30 }), (lines) => {
        const parts = parseDiff(lines.join("\n")).flatMap(({ header, hunks, binary }) => [
          header,
          ...hunks,
          binary,
        ]);
        expect(parts.join("")).toBe(lines.join("\n"));
      }),
      { seed: 17 },
    );
  });
});
