import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { run } from "../../src/index.ts";
import { folder } from "../support/files.ts";
import { repositoryOf } from "../support/history.ts";
import { holdout } from "../support/holdout.ts";
import { mined as minedWith, nodeTest, tried } from "../support/mining.ts";
import { describeWith, HAS_BUBBLEWRAP, works } from "../support/needs.ts";
import { replyWith, serve } from "../support/scripted-model.ts";

const mined = (repository, options) => minedWith(repository, { screen: true, ...options });
const changed = (message, start, files) =>
  repositoryOf([
    ["Start", start, { day: 600 }],
    [message, files, { day: 601 }],
  ]);
const inNode = (message, code, ...tests) =>
  changed(message, { "index.js": "" }, { "index.js": code, "test/a.test.js": nodeTest(...tests) });
const statementOf = (task) => readFileSync(join(task.path, "instruction.md"), "utf8");
const survivorsOf = (task) => task.screening[0].wrong_solutions.filter(({ result }) => result === "survived");
const solution = (code) => `cat > index.js <<'END'\n${code}END`;

const CLAMP = `exports.clamp = function (n) {
  if (n < 0) {
    throw new RangeError("below the least level");
  }
  return n > 10 ? 10 : n;
};
`;
const ASKS = "Add clamp, which caps a level at ten. It rejects a negative one with a RangeError.";
const CAPS = ["caps", "assert.equal(lib.clamp(20), 10); assert.equal(lib.clamp(3), 3)"];
const REJECTS = ["rejects", "assert.throws(() => lib.clamp(-5), RangeError)"];
const WORDS = ["words", "assert.throws(() => lib.clamp(-5), /least/)"];

describeWith("bubblewrap", HAS_BUBBLEWRAP, "screening", () => {
  it("leaves out a task whose tests miss what its statement asks for, and check says why", async () => {
    const { task, out } = await mined(inNode(ASKS, CLAMP, CAPS));
    expect(task.flags).toEqual([expect.stringMatching(/^untested: .*RangeError.*index\.js:2/)]);
    await expect(run({ sources: [out], agents: ["nop"], out: join(folder(), "run") })).rejects.toThrow(
      /flagged/,
    );
    const { stdout } = await holdout(["check", out, "-k", "1", "-o", join(folder(), "check")]);
    expect(stdout).toMatch(/faulty .*wrong solutions caught.*flagged: untested/s);
  });

  it("records a surviving mutant of a tested behaviour, and keeps the task", async () => {
    const { task } = await mined(inNode(ASKS, CLAMP, CAPS, REJECTS));
    expect(task.flags).toEqual([]);
    expect(survivorsOf(task).map(({ change }) => change)).toContain("with `if (n <= 0) {`");
    expect((await tried(task, "oracle")).labels.screened).toBe("true");
  });

  it("leaves out a task whose tests notice little of its change, although the statement names none of that", async () => {
    const code = `exports.fee = function (n) {
  let sum = n;
  if (n > 100) sum = sum * 2;
  if (n > 200) sum = sum + 7;
  if (n > 300) sum = sum - 9;
  return sum;
};
`;
    const small = ["small", "assert.equal(lib.fee(1), 1)"];
    const { task } = await mined(inNode("Work out the fee for a parcel by the tariff", code, small));
    expect(task.flags).toEqual([expect.stringMatching(/^weak-tests: .*index\.js:3/)]);
  });

  it("leaves out a task whose tests miss a whole statement, unless that only writes to the log", async () => {
    const flagsWith = async (statement) => {
      const code = `exports.take = function (jobs) {\n  const job = jobs.at(-1);\n  ${statement};\n  return job;\n};\n`;
      const last = ["last", "assert.equal(lib.take([4, 5, 6]), 6)"];
      return (await mined(inNode("Add take, which hands out the newest entry", code, last))).task.flags;
    };
    expect(await flagsWith("jobs.splice(-1)")).toEqual([
      expect.stringMatching(/^weak-tests: .*without `jobs\.splice\(-1\);` \(index\.js:3\)/),
    ]);
    expect(await flagsWith("console.debug(job)")).toEqual([]);
  });

  it("names the repository's tests that the change puts out of date, and no hidden one", async () => {
    const files = (round, ...tests) => ({
      "index.js": `exports.half = (n) => Math.${round}(n / 2);\n`,
      "test/a.test.js": nodeTest(["even", "assert.equal(lib.half(4), 2)"], ...tests),
    });
    const start = files("floor", ["downwards", "assert.equal(lib.half(5), 2)"]);
    const after = files("ceil", ["upwards", "assert.equal(lib.half(5), 3)"]);
    const statement = statementOf(
      (await mined(changed("Give the larger half of a number", start, after))).task,
    );
    expect(statement).toMatch(/## Tests that are out of date\n.*downwards/s);
    expect(statement).not.toMatch(/even|upwards/);
  });

  it("passes a right solution in other words, and flags a task that has only such tests", async () => {
    const { task } = await mined(inNode(ASKS, CLAMP, CAPS, REJECTS, WORDS));
    expect(task).toMatchObject({
      flags: [],
      fail_to_pass: [expect.stringMatching(/caps/), expect.stringMatching(/rejects/)],
    });
    expect((await tried(task, solution(CLAMP.replace("below the least level", "no")))).verdict).toBe(
      "passed",
    );
    const worded = await mined(inNode(ASKS, CLAMP, WORDS));
    expect(worded.task.flags).toEqual([expect.stringMatching(/^unstated-text: .*below the least level/)]);
    expect((await tried(worded.task, "nop")).verdict).toBe("TESTS_FAILED");
  });

  it("takes a message for new although an older one shares a phrase with it", async () => {
    const code = CLAMP.replace('"below the least level"', "`below the least level: ${n} is invalid`");
    const tests = nodeTest(CAPS, REJECTS, ["words", "assert.throws(() => lib.clamp(-5), /is invalid/)"]);
    const start = { "index.js": "", "other.js": 'exports.low = "far below the least level: stop";\n' };
    const { task } = await mined(changed(ASKS, start, { "index.js": code, "test/a.test.js": tests }));
    expect(task.screening[0].right_solutions).toMatchObject([
      { set_aside: [expect.stringMatching(/words/)] },
    ]);
  });

  it("takes output that only the tests give for wording, and a query for none", async () => {
    const code =
      'exports.help = () => "[=on|off]";\nexports.words = (err) => "select a row".split(err).length;\n';
    const { task } = await mined(
      inNode(
        "Add help, which shows a switch, and words",
        code,
        ["form", 'assert.equal(lib.help(), "[=on|off]")'],
        ["some", 'assert(lib.help()); assert.equal(lib.words("row"), 2)'],
      ),
    );
    expect(task.screening[0].right_solutions).toMatchObject([{ set_aside: [expect.stringMatching(/form/)] }]);
  });

  it("passes a right solution without the reference's helper file", async () => {
    const { task } = await mined(
      changed(
        "Add double, which gives twice a number",
        { "index.js": "" },
        {
          "index.js": 'const { times } = require("./maths");\nexports.double = (n) => times(n, 2);\n',
          "maths.js": "exports.times = (a, b) => a * b;\n",
          "test/a.test.js": nodeTest(["doubles", "assert.equal(lib.double(3), 6)"]),
          "test/maths.test.js": nodeTest(["times", 'assert.equal(require("../maths").times(3, 3), 9)']),
        },
      ),
    );
    expect(statementOf(task)).not.toMatch(/maths|times/);
    expect((await tried(task, solution("exports.double = (n) => n + n;\n"))).verdict).toBe("passed");
  });

  it("counts a task as not screened if time ran out, or if an earlier release mined it", async () => {
    const { task } = await mined(inNode(ASKS, CLAMP, CAPS), { screenSec: 0 });
    expect(task).toMatchObject({
      flags: [],
      screening: [{ complete: false }],
      metadata: { holdout: { screened: false } },
    });
    const toml = join(task.path, "task.toml");
    writeFileSync(toml, readFileSync(toml, "utf8").replace("screened = false\n", ""));
    rmSync(join(task.path, "screening.json"));
    expect(await tried(task, "oracle")).toMatchObject({ verdict: "passed", labels: { screened: "false" } });
  });

  it("points out the test that every agent fails, and says how many tasks are screened", async () => {
    const { out } = await mined(inNode(ASKS, CLAMP, CAPS, REJECTS), { screen: false });
    const agents = ["Math.min(n, 10)", "n"].flatMap((value) => [
      "-a",
      `cmd:echo 'exports.clamp = (n) => ${value}' >index.js`,
    ]);
    const { stdout } = await holdout(["run", out, ...agents, "-o", join(folder(), "run")]);
    expect(stdout).toContain("Screened: 0 of 1 mined task.");
    expect(stdout).toMatch(/every agent failed the same test.*\n.*rejects$/m);
  });

  it("takes an agent's test only if the reference passes it and the wrong solution fails it", async () => {
    const repairedWith = async (test, more = "") => {
      const agent = `cmd:${more}cat > test/b.test.js <<'END'\n${nodeTest(test)}END`;
      return (await mined(inNode(ASKS, CLAMP, CAPS), { agent })).task;
    };
    const task = await repairedWith(REJECTS, "echo 'exports.more = 1' >>index.js; ");
    expect(task).toMatchObject({ flags: [], screening: [{ repairs: [{ kind: "test", accepted: true }] }] });
    expect(readFileSync(join(task.path, "solution/change.patch"), "utf8")).not.toContain("more");
    expect((await tried(task, "oracle")).verdict).toBe("passed");
    expect((await tried(task, solution("exports.clamp = (n) => Math.min(n, 10);\n"))).verdict).toBe(
      "TESTS_FAILED",
    );
    for (const useless of [["fails", "assert.equal(lib.clamp(-5), 0)"], WORDS])
      expect(await repairedWith(useless)).toMatchObject({
        flags: [expect.stringMatching(/^untested/)],
        screening: [{ repairs: [{ accepted: false }] }],
      });
  });

  it("takes a judge's sentence only if it gives the wording that the tests expect", async () => {
    const repairedWith = async (sentence) => {
      const plan = {
        goal: ["clamp"],
        location: [],
        approach: [],
        constraints: [],
        validation: [],
        pieces: [1],
      };
      const replies = { sentence, verdict: "clean", clarifications: [], steps: [plan], statement: ASKS };
      const server = await serve((request, response) =>
        replyWith(request, response, JSON.stringify(replies)),
      );
      onTestFinished(server.close);
      onTestFinished(() => vi.unstubAllEnvs());
      for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
      return (await mined(inNode(ASKS, CLAMP, WORDS, CAPS), { judge: "openai:judge" })).task;
    };
    const task = await repairedWith('The message must contain "least".');
    expect(statementOf(task)).toContain('"least"');
    expect(task).toMatchObject({
      flags: [],
      fail_to_pass: [expect.anything(), expect.stringMatching(/words/)],
    });
    expect(statementOf(await repairedWith("The message must be helpful."))).not.toContain("helpful");
  });

  it("screens a pair's task, and flags it where the later tests need a private name", async () => {
    const code = (round) =>
      `exports._round = (n) => Math.${round}(n);\nexports.half = (n) => exports._round(n / 2);\n`;
    const halves = ["halves", "assert.equal(lib.half(5), 2)"];
    const later = ["later", "assert.equal(lib.half(-5), -2); assert.equal(lib._round(-0.5), 0)"];
    const repository = repositoryOf([
      ["Start", { "index.js": "" }],
      ["Halve whole numbers", { "index.js": code("floor"), "test/a.test.js": nodeTest(halves) }],
      ["Fix negative halves", { "index.js": code("trunc"), "test/a.test.js": nodeTest(halves, later) }],
    ]);
    const { task } = await mined(repository, { kind: "foresight" });
    expect(task).toMatchObject({
      screening: [{ complete: true }],
      flags: [expect.stringMatching(/^private-name: .*_round/)],
    });
  });

  const LANGUAGES = {
    Java: {
      needs: "mvn",
      start: {
        "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>calc</artifactId><version>1</version>
          <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
          <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>`,
        "src/main/java/Calc.java": "public class Calc {\n}\n",
      },
      code: (rest) => ({
        "src/main/java/Calc.java": `public class Calc {\n${rest}  public static int doubled(int n) {\n    return n + n;\n  }\n\n  public static int halve(int n) {\n    return n / 2;\n  }\n}\n`,
      }),
      helper: "  static int twiceOf(int n) {\n    return n + n;\n  }\n\n",
      tests: {
        "src/test/java/CalcTest.java":
          "import org.junit.*;\n\npublic class CalcTest {\n  @Test\n  public void doubles() {\n    Assert.assertEquals(6, Calc.doubled(3));\n  }\n\n  @Test\n  public void own() {\n    Assert.assertEquals(6, Calc.twiceOf(3));\n  }\n}\n",
      },
    },
    Python: {
      needs: "python3",
      start: { "calc.py": "", "requirements.txt": "pytest\n" },
      code: (rest) => ({
        "calc.py": `${rest}def double(n):\n    return n + n\n\ndef halve(n):\n    return n // 2\n`,
      }),
      helper: "def _twice_of(n):\n    return n + n\n\n",
      tests: {
        "test_calc.py":
          "from calc import double, _twice_of\n\ndef test_double():\n    assert double(3) == 6\n\ndef test_own():\n    assert _twice_of(3) == 6\n",
      },
    },
    Go: {
      needs: "go",
      start: { "go.mod": "module calc\n\ngo 1.18\n", "calc.go": "package calc\n" },
      code: (rest) => ({
        "calc.go": `package calc\n\n${rest}func Double(n int) int {\n\treturn n + n\n}\n\nfunc Halve(n int) int {\n\treturn n / 2\n}\n`,
      }),
      helper: "func twiceOf(n int) int {\n\treturn n + n\n}\n\n",
      tests: {
        "calc_test.go":
          'package calc\n\nimport (\n\t"fmt"\n\t"testing"\n)\n\nfunc TestDouble(t *testing.T) {\n\tif Double(3) != 6 {\n\t\tt.Fail()\n\t}\n}\n\nfunc TestOwn(t *testing.T) {\n\tif fmt.Sprint(twiceOf(3)) != "6" {\n\t\tt.Fail()\n\t}\n}\n',
      },
    },
    Rust: {
      needs: "cargo",
      start: {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "",
      },
      code: (rest, tests = "") => ({
        "src/lib.rs": `${rest}pub fn double(n: i32) -> i32 {\n    n + n\n}\n\npub fn halve(n: i32) -> i32 {\n    n / 2\n}\n${tests}`,
      }),
      helper: "fn twice_of(n: i32) -> i32 {\n    n + n\n}\n\n",
      inline:
        "\n#[cfg(test)]\nmod tests {\n    use super::{double, twice_of};\n\n    #[test]\n    fn doubles() {\n        assert_eq!(double(3), 6);\n    }\n\n    #[test]\n    fn own() {\n        assert_eq!(twice_of(3), 6);\n    }\n}\n",
    },
  };

  it.for(Object.entries(LANGUAGES))(
    "sets aside the test of a private name, and finds the untested function, in $0",
    async ([, { needs, start, code, helper, tests, inline }], { skip }) => {
      skip(!works(`command -v ${needs}`), `${needs} is not available here`);
      const { task } = await mined(
        changed("Add double and halve for whole numbers", start, { ...code(helper, inline), ...tests }),
      );
      expect(task.screening[0].right_solutions).toMatchObject([
        { kind: "private-name", set_aside: [expect.stringMatching(/own/i)] },
      ]);
      expect(statementOf(task)).not.toMatch(/twice/);
      expect(task.flags).toEqual([expect.stringMatching(/^untested: .*function halve/i)]);
      const [[path, text]] = Object.entries(code(""));
      expect((await tried(task, `cat > ${path} <<'END'\n${text}END`)).verdict).toBe("passed");
    },
  );
});
