import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { folder } from "../support/files.ts";
import { fixed, mined, nodeTest, tried } from "../support/mining.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";

const code = (sign) => `exports.add = (a, b) => a ${sign} b; exports.one = 1;\n`;
const START = {
  "package.json": '{ "name": "sums", "version": "1.0.0" }',
  "index.js": code("-"),
  "test/a.test.js": nodeTest(),
};
const FIXED = {
  "index.js": code("+"),
  "test/a.test.js": nodeTest(["adds", "assert.equal(lib.add(1, 2), 3)"]),
};
const MEND = "sed -i 's/a - b/a + b/' index.js";

describeWith("bubblewrap", HAS_BUBBLEWRAP, "a mined task", () => {
  const fillers = Object.fromEntries(
    Array.from({ length: 31 }, (_, index) => [`test/f${index}.test.js`, nodeTest(["holds", ""])]),
  );
  const others = { ...fillers, "test/b.test.js": nodeTest(["one", "assert.equal(lib.one, 1)"]) };
  const BREAKS_ANOTHER = `${MEND}; sed -i 's/one = 1/one = 2/' index.js`;

  it("requires the tests that its change did not touch", async () => {
    const { task } = await mined(fixed({ ...START, ...others }, FIXED));
    expect([(await tried(task, MEND)).verdict, (await tried(task, BREAKS_ANOTHER)).verdict]).toEqual([
      "passed",
      "TESTS_FAILED",
    ]);
  });

  it("requires those that fit in its time, where the whole suite does not", async () => {
    const slow = {
      "test/a-slow.test.js": nodeTest(["waits", "return new Promise((end) => setTimeout(end, 60_000))"]),
    };
    const settings = { "holdout.toml": "[repository]\ntest_timeout_sec = 16\n" };
    const { task } = await mined(fixed({ ...START, ...others, ...slow, ...settings }, FIXED));
    expect(readFileSync(join(task.path, "tests/checks/tests.json"), "utf8")).not.toContain("a-slow");
    expect([(await tried(task, MEND)).verdict, (await tried(task, BREAKS_ANOTHER)).verdict]).toEqual([
      "passed",
      "TESTS_FAILED",
    ]);
  });

  it("gets the delivery's files as bytes, whatever git thinks of them", async () => {
    const files = {
      "units.csv": "m,km\\n",
      "vendor/lib/a.txt": "a\\n",
      "lines.txt": "a\\r\\nb\\r\\n",
      "latin.txt": "caf\\xe9\\n",
    };
    const holds = `for (const [name, text] of ${JSON.stringify(Object.entries(files)).replaceAll("\\\\", "\\")}) assert.equal(fs.readFileSync(name, "latin1"), text)`;
    const ignores = { ".gitignore": "*.csv\n", ".gitattributes": "*.txt text=auto\n" };
    const { task } = await mined(
      fixed(
        { ...START, ...ignores },
        {
          ...FIXED,
          "test/a.test.js": nodeTest(["adds", `assert.equal(lib.add(1, 2), 3); if (lib.reads) { ${holds} }`]),
        },
      ),
    );
    const writes = Object.entries(files).map(([name, text]) => `printf '${text}' >${name}`);
    const work = `${MEND}; echo 'exports.reads = true' >>index.js; git init -q vendor/lib`;
    expect((await tried(task, [work, ...writes].join("; "))).verdict).toBe("passed");
    expect((await tried(task, [work, ...writes.slice(1)].join("; "))).verdict).toBe("TESTS_FAILED");
  });

  it("shows no later release of its project under a prefix on PATH", async () => {
    const { task } = await mined(fixed(START, FIXED));
    const installed = (name) => ({
      [`lib/node_modules/${name}/package.json`]: JSON.stringify({ name, version: "1.1.0" }),
      [`lib/node_modules/${name}/index.js`]: code("+"),
    });
    const prefix = folder({ "bin/tool": "", ...installed("sums"), ...installed("unrelated") });
    vi.stubEnv("PATH", `${prefix}/bin:${process.env.PATH}`);
    onTestFinished(() => vi.unstubAllEnvs());
    expect((await tried(task, `cd ${prefix}/lib/node_modules; grep -l 'a + b' */index.js`)).said).toBe(
      "unrelated/index.js",
    );
  });
});
