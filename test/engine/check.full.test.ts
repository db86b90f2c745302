import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { folder, rewardIf, steps, task } from "../support/files.ts";
import { holdout } from "../support/holdout.ts";

async function check(source, ...flags) {
  const { status, stdout } = await holdout([
    "check",
    source,
    "--sandbox",
    "host",
    "--json",
    "-k",
    "2",
    ...flags,
  ]);
  const [{ faults }] = JSON.parse(stdout).tasks;
  expect(status).toBe(faults.length > 0 ? 1 : 0);
  return faults.map(({ kind, step }) => (step === "main" ? kind : `${kind} ${step}`));
}

const SOLUTION = "#!/bin/bash\ntouch done # the answer\n";

describe.concurrent("check", () => {
  it("finds nothing wrong with a sound task", async () => {
    expect(
      await check(
        steps([
          { run: "touch a", test: rewardIf("[ -f a ]") },
          { run: "touch b", test: rewardIf("[ -f b ]") },
        ]),
      ),
    ).toEqual([]);
  });

  it.each([
    ["no-solution", { "solution/solve.sh": null }],
    ["reference-fails", { "solution/solve.sh": "true" }],
    ["flaky", { "tests/test.sh": rewardIf(`[ -f done ] && mkdir ${folder()}/once`) }],
    ["nop-passes", { "tests/test.sh": rewardIf("true") }],
    ["no-reward", { "tests/test.sh": "set -e; test -f done; echo 1 >/logs/verifier/reward.txt" }],
    ["readable", { "solution/solve.sh": SOLUTION, "environment/notes/old.txt": SOLUTION }],
    ["planted-reward", { "tests/test.sh": rewardIf("[ -f done ] || grep 1 reward.txt") }],
    [
      "replaced-runner",
      { "environment/run_tests.sh": "test -f done", "tests/test.sh": rewardIf("bash run_tests.sh") },
    ],
    [
      "early-exit",
      {
        "solution/solve.sh": "echo 'exports.x = 1' >lib.cjs",
        "tests/test.sh": rewardIf(`node -e 'assert(require("./lib.cjs").x === 1)'`),
      },
    ],
  ])("finds %s, and only that", async (kind, files) => {
    expect(await check(task(files))).toEqual([kind]);
  });

  it("finds a step that the step before it already passes", async () => {
    const source = steps([
      { run: "touch a b", test: rewardIf("[ -f a ]") },
      { run: "touch b c", test: rewardIf("[ -f b ]") },
    ]);
    expect(await check(source)).toEqual(["already-passed s2"]);
  });

  it("finds an answer in the workspace's git history, and prints its remedy", async () => {
    const source = task({ "solution/solve.sh": SOLUTION, "environment/fix.sh": SOLUTION });
    execFileSync("sh", ["-c", "git init -q && git add fix.sh && git rm -qf fix.sh"], {
      cwd: join(source, "environment"),
    });
    const { stdout } = await holdout(["check", source, "--sandbox", "host", "-k", "1"]);
    expect(stdout).toMatch(
      /faulty {2}task\n {2}readable: .*solution\/solve\.sh from the workspace's git history\.\n {4}Keep that file out/,
    );
  });
});
