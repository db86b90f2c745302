import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { roleOf } from "../../src/lib/text/file-roles.ts";
import { filesWithChangedTests } from "../../src/mining/history/changes.ts";
import { editsOf } from "../../src/mining/history/edits.ts";
import { History } from "../../src/mining/history/history.ts";
import { splitInlineTests, withTestsOf } from "../../src/mining/history/inline-tests.ts";
import { mergedChangesOf } from "../../src/mining/history/merged-changes.ts";
import { Repository } from "../../src/mining/history/repository.ts";
import { filesBelow, folder } from "../support/files.ts";
import { git, historyOf, repositoryOf } from "../support/history.ts";

const ROOT = ["Start", { "a.js": "1" }, { as: "root" }];
const subjects = ({ changes }) => changes.map(({ subject }) => subject);

describe("a repository's changes", () => {
  it("takes a merged branch as one change, with its authors' words and not git's", async () => {
    const work = { "a.js": "2", "a.test.js": "t" };
    const { history, hash } = await historyOf([
      ROOT,
      ["Count from two", { "a.js": "2" }, { as: "first" }],
      ["Test the count", { "a.test.js": "t" }, { as: "tip" }],
      ["Squash this (#6)", { "b.js": "1" }, { on: "root", as: "squash" }],
      ["Merge pull request #7 from someone/topic\n\nCount better", work, { merges: "tip", as: "merge" }],
    ]);
    expect(history.changes).toMatchObject([
      {
        head: hash("merge"),
        base: hash("squash"),
        pullRequest: 7,
        message: "Count better\n\nCount from two\n\nTest the count",
        files: [
          { path: "a.js", status: "modified", role: "source" },
          { path: "a.test.js", status: "added", role: "test" },
        ],
      },
      { head: hash("squash"), base: hash("root"), pullRequest: 6 },
    ]);
    expect(history.changeOf(hash("first"))).toBe(history.changes[0]);
  });

  it.each([
    ["a release branch", "Merge branch 'stable'", " (#1)"],
    ["a pull", "Merge branch 'main' of example.com:team/project", ""],
  ])("opens the merge of %s into the changes that it brings", async (_, merge, number) => {
    const { history } = await historyOf([
      ROOT,
      [`One${number}`, { "b.js": "1" }],
      ["Two", { "c.js": "1" }, { as: "line" }],
      ["Mine", { "d.js": "1" }, { on: "root" }],
      [merge, { "b.js": "1", "c.js": "1" }, { merges: "line" }],
    ]);
    expect(subjects(history)).toEqual(["Two", `One${number}`, "Mine"]);
  });

  it("joins a rebased branch's source and tests, and leaves whole commits and unrebased ones apart", async () => {
    const rebased = { day: 9, writtenOn: 2 };
    const { history, hash } = await historyOf([
      ROOT,
      ["Test it", { "a.test.js": "1" }, rebased],
      ["Do it", { "a.js": "2" }, rebased],
      ["Do and test more", { "a.js": "3", "a.test.js": "2" }, rebased],
      ["Only test", { "a.test.js": "3" }, { day: 10 }],
      ["Only source", { "a.js": "4" }, { day: 10 }],
    ]);
    expect(subjects(history)).toEqual(["Only source", "Only test", "Do and test more", "Do it"]);
    expect(history.changes[3]).toMatchObject({ base: hash("root"), files: [{}, {}] });
  });

  it("puts every commit of any graph in one landing at most, after those that it builds on", () => {
    const node = fc.record({
      parents: fc.array(fc.nat(), { minLength: 1, maxLength: 3 }),
      subject: fc.constantFrom("x", "y (#1)", "z (#2)"),
    });
    fc.assert(
      fc.property(fc.array(node, { minLength: 1, maxLength: 30 }), (nodes) => {
        const graph = new Map(
          nodes.map(({ parents, subject }, index) => {
            const hashes = index ? [...new Set(parents.map((parent) => String(parent % index)))] : [];
            return [String(index), { hash: String(index), parents: hashes, subject, message: subject }];
          }),
        );
        const mergedChanges = mergedChangesOf(graph, [...graph.keys()].reverse());
        const place = new Map(
          mergedChanges.flatMap((merged, index) => merged.map(({ hash }) => [hash, index])),
        );
        expect(mergedChanges.flat()).toHaveLength(place.size);
        for (const { hash, parents } of graph.values()) {
          if (parents.length < 2) expect(place.has(hash)).toBe(true);
          for (const parent of place.has(hash) ? parents : [])
            expect(place.get(parent) ?? 0).toBeLessThanOrEqual(place.get(hash));
        }
      }),
      { seed: 6 },
    );
  });

  it("selects by date, revision and folder, and refuses a date that it cannot read", async () => {
    const { history, hash } = await historyOf([
      ROOT,
      ["Old", { "web/a.js": "1" }, { as: "old" }],
      ["New", { "website/a.js": "1" }],
    ]);
    const chosen = async (selection) => subjects({ changes: await history.select(selection) });
    expect(await chosen({ since: "2024-01-03" })).toEqual(["New"]);
    expect(await chosen({ since: hash("old") })).toEqual(["New"]);
    expect(await chosen({ since: "100 years ago", paths: ["./web/"] })).toEqual(["Old"]);
    expect(await chosen({ paths: ["."] })).toEqual(["New", "Old"]);
    await expect(chosen({ since: "lately" })).rejects.toThrow(/--since lately: .* Write it like 2025-01-31/);
  });

  it("reads odd names and lines under any settings, and writes nothing", async () => {
    const name = 'src/a "b" [c] é.js';
    const { path } = repositoryOf([
      ["Start", { [name]: "-- a/x\r\n" }],
      ["Odd", { [name]: "++ b/y\r\n" }],
    ]);
    for (const setting of [
      "diff.noprefix=true",
      "color.ui=always",
      "diff.external=false",
      "log.showSignature=true",
    ])
      git(path, "config", ...setting.split("="));
    const state = () => filesBelow(path).map((file) => [file, statSync(file).mtimeMs, readFileSync(file)]);
    const before = state();
    const repository = await Repository.open(join(path, "src"));
    const [change] = (await History.read(repository)).changes;
    expect(await editsOf(repository, change, [name])).toEqual([
      { from: name, path: name, hunks: [{ line: 1, removed: ["-- a/x"], added: ["++ b/y"] }] },
    ]);
    expect(state()).toEqual(before);
  });

  it("gives the way out of a shallow or partial clone, an empty repository and a plain folder", async () => {
    const [shallow, partial, empty] = [folder(), folder(), folder()];
    const { path } = repositoryOf([ROOT, ["Two", { "a.js": "2" }]]);
    git(path, "config", "uploadpack.allowFilter", "true");
    git(shallow, "clone", "--depth=1", `file://${path}`, ".");
    git(partial, "clone", "--filter=blob:none", `file://${path}`, ".");
    git(empty, "init");
    await expect(History.read(await Repository.open(partial))).rejects.toThrow("again without --filter");
    await expect(History.read(await Repository.open(shallow))).rejects.toThrow("git fetch --unshallow");
    await expect(Repository.open(empty)).rejects.toThrow(/no commits .* Commit your work/);
    await expect(Repository.open(folder())).rejects.toThrow("not a git repository");
  });
});

describe("which files are tests", () => {
  it.each(
    Object.entries({
      test: "tests/data/a.md testing/python/a.py a/conftest.py a/b_test.go pkg/testdata/x.json src/a.spec.tsx a/__snapshots__/a.snap m/src/test/java/A.java src/tests.rs",
      source:
        "src/contest.py latest.js testing/fake.go m/src/main/java/test/ATest.java src/attestation.rs lib/history.js news/views.py",
      docs: "README.md CHANGES changelog/12.bugfix.rst docs/conf.py",
      config: "package.json .github/workflows/test.yml a/Cargo.toml go.sum vitest.config.ts",
    }),
  )("knows a file of the role %s", (role, paths) => {
    expect(paths.split(" ").filter((path) => roleOf(path) !== role)).toEqual([]);
  });

  const code = (body) => `fn a<'x>() -> &'x str { ${body} }\n`;
  const tests = (body) =>
    `\n/// Checks.\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { ${body} }\n}\n`;
  const LATER = `\n#[cfg(not(test))]\nconst B: &str = "#[cfg(test)]";\n`;

  it("sets Rust's tests apart, whatever brackets their strings and comments hold", () => {
    const own = tests(`f("}", '}', r#"}"}"#, '\\''); // }\n /* } */`);
    expect(splitInlineTests("a.rs", code("") + own + LATER)).toEqual({ code: code("") + LATER, tests: own });
    expect(withTestsOf("a.rs", code("1") + tests("1"), code("2") + tests("2"))).toBe(code("1") + tests("2"));
  });

  it("counts a source file among the changed tests only if its tests changed", async () => {
    const [before, after] = [code("1") + tests("1"), code("2")];
    const { repository, history } = await historyOf([
      ["Start", { "a.rs": before, "b.rs": before }],
      ["Both", { "a.rs": after + tests("1"), "b.rs": after + tests("2") }],
    ]);
    expect(await filesWithChangedTests(repository, history.changes[0])).toEqual(["b.rs"]);
  });
});
