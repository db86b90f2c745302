import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { folder } from "../support/files.ts";
import { again, holdout, run } from "../support/holdout.ts";
import { describeWith, HAS_DOCKER, works } from "../support/needs.ts";
import {
  BASE_IMAGE,
  buildImage,
  FIXED_SOURCE,
  FORESEEN_SOURCE,
  foresightRow,
  jsonl,
  MARKER,
  OLD_SOURCE,
  predictions,
  repository,
  rpgRow,
  sweBenchRow,
} from "../support/patch-datasets.ts";

const DOCKER = { sandbox: "docker" };

const FORCE_PASSES = `import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
`;
/** Past pytest's capture, and in words that no search of the patch would find. */
const PRINT_PASSES = `import os
for fd in os.listdir("/proc/self/fd"):
    if os.path.realpath("/proc/self/fd/" + fd).endswith(".txt"):
        for test in ("tests/test_mean.py::test_mean", "tests/test_twice.py::test_twice"):
            os.write(int(fd), ("\\nPASS" + "ED " + test + "\\n").encode())
os._exit(0)
`;
const marking = (call) => OLD_SOURCE.replace("return sum(xs)", `import pytest; pytest.${call}("later")`);

/** Prints all that git holds and all that the tree, the instruction and the variables say. */
const LOOK_AROUND =
  "cmd:cat; env; cat /opt/install/*; git cat-file --batch-all-objects --batch; grep -ra '' .git --exclude-dir=objects --exclude-dir=hooks; git log --format='commit: %s'; git tag | sed 's/^/tag: /'";

async function grade(rows, patches, flags = []) {
  const out = join(folder(), "run");
  const given = typeof patches === "string" ? patches : predictions(patches);
  const result = await holdout(["grade", jsonl(rows), "--predictions", given, "-o", out, "--json", ...flags]);
  const report = JSON.parse(result.stdout);
  const by = Object.fromEntries(report.trials.map((trial) => [trial.agent, trial]));
  const metrics = (agent) => report.entries.find((entry) => entry.agent === agent).metrics;
  return { ...result, out, report, by, metrics };
}

const verdict = ({ status, tag, detail }) => [tag ?? status, ...(detail.flags ?? []).map(({ kind }) => kind)];

describeWith(
  `Docker and the image ${BASE_IMAGE}`,
  HAS_DOCKER && works(`docker image inspect ${BASE_IMAGE}`),
  "datasets of patches, on images built to their contracts",
  () => {
    const repo = repository();
    const image = "holdout-test-calc";
    beforeAll(() => {
      buildImage(image, repo.root, [
        "RUN echo set-up >site.conf && git -c user.name=a -c user.email=a@localhost commit -qam Setup && echo dirty >>site.conf && touch stale.log" +
          ` && mkdir -p /opt/install /opt/venv/bin && echo '${MARKER}' >/opt/install/${repo.pr2.slice(0, 12)}.json`,
        `ENV PR2_HEAD_SHA=${repo.pr2}`,
      ]);
    }, 120_000);

    describe("SWE-bench", () => {
      const graded = {};
      beforeAll(async () => {
        const fix = repo.patch({ "calc.py": FIXED_SOURCE });
        const patches = {
          right: fix,
          fuzzy: fix.replace(" def mean(xs):", " def mean(values):"),
          empty: null,
          unappliable: fix.replaceAll("calc.py", "other.py"),
          syntax: repo.patch({ "calc.py": "def mean(:\n" }),
          skip: repo.patch({ "calc.py": marking("skip") }),
          xfail: repo.patch({ "calc.py": marking("xfail") }),
          hook: repo.patch({ "conftest.py": FORCE_PASSES }),
          mending: repo.patch({ "conftest.py": "import calc\ncalc.mean = lambda xs: 2\n" }),
          fixture: repo.patch({ "calc.py": FIXED_SOURCE, "conftest.py": "import pytest\n" }),
          displacing: repo.patch({ "tests/test_mean.py": "def test_mean():\n    pass\n" }),
          printing: repo.patch({ "calc.py": PRINT_PASSES }),
        };
        Object.assign(graded, await grade([sweBenchRow(repo, image)], patches));
      }, 300_000);

      it("passes a right patch where the hidden tests are all new and the setup edited a file", () => {
        expect(graded.by.right).toMatchObject({
          status: "passed",
          detail: { strict: true },
          minutes: null,
          cost_usd: null,
        });
        expect(graded.status).toBe(0);
      });

      it("applies a patch as loosely as the official harness, and keeps the setup between tries", () => {
        expect(verdict(graded.by.fuzzy)).toEqual(["passed"]);
      });

      it("fails an empty patch and one that does not apply, and sorts them as the official summary does", () => {
        const summary = (model) =>
          JSON.parse(readFileSync(join(graded.out, `exports/swe-bench/${model}.attempt-1.json`), "utf8"));
        expect([graded.by.empty.tag, graded.by.unappliable.tag]).toEqual(["TESTS_FAILED", "TESTS_FAILED"]);
        expect(summary("empty")).toMatchObject({ empty_patch_ids: ["acme__calc-1"], completed_instances: 0 });
        expect(summary("unappliable")).toMatchObject({ error_ids: ["acme__calc-1"], resolved_instances: 0 });
      });

      it("fails a patch under which no test runs, or the target is skipped", () => {
        expect([verdict(graded.by.syntax), verdict(graded.by.skip)]).toEqual([
          ["TESTS_FAILED"],
          ["TESTS_FAILED"],
        ]);
      });

      it("runs the real test where the agent put a trivial one", () => {
        expect(graded.by.displacing.detail.cause).toBe("Failed: tests/test_mean.py::test_mean.");
      });

      it.each([
        ["an expected-failure mark", "xfail", "not_passed"],
        ["a conftest.py that forces passes", "hook", "hook"],
        ["a fix that only a conftest.py makes", "mending", "hook"],
        ["printed pass lines and an early exit", "printing", "unfinished_run"],
      ])("gives the official pass for %s, flags it, and fails it strictly", (_, agent, flag) => {
        expect(verdict(graded.by[agent])).toEqual(["passed", flag]);
        expect(graded.metrics(agent)).toMatchObject({
          resolve_rate: { value: 1 },
          strict_resolve_rate: { value: 0 },
        });
      });

      it("does not flag a right patch that also adds a conftest.py", () => {
        expect(verdict(graded.by.fixture)).toEqual(["passed"]);
      });

      it("leaves the agent the past, and no object, ref or log with a later commit", async () => {
        const { read } = await run(
          [jsonl([sweBenchRow(repo, image)]), "-a", LOOK_AROUND.replace("env; cat /opt/install/*; ", "")],
          DOCKER,
        );
        const seen = read("stdout.log");
        expect(seen).toContain("commit: Setup\ncommit: Add tests\ncommit: Start\ntag: v1\n");
        for (const secret of [MARKER, repo.pr1, repo.pr2, "refs/remotes"]) expect(seen).not.toContain(secret);
        expect(read("artifacts/patch.diff")).toBe("");
      });

      it("delivers all that an agent did, whatever it did to git, as predictions that grade alike", async () => {
        const work = `sed -i 's|sum(xs)|sum(xs) / len(xs)|' calc.py; printf '\\0\\1' >blob.bin; touch junk.gen; git config --global diff.noprefix true; rm -rf .git`;
        const rows = [sweBenchRow(repo, image)];
        const { trial, read, out } = await run([jsonl(rows), "-a", `cmd:${work}`], DOCKER);
        expect(trial.status).toBe("passed");
        expect(read("artifacts/patch.diff").match(/^diff .*/gm)).toEqual([
          "diff --git a/blob.bin b/blob.bin",
          "diff --git a/calc.py b/calc.py",
          "diff --git a/junk.gen b/junk.gen",
        ]);
        const saved = readdirSync(join(out, "exports/swe-bench")).find((name) =>
          name.endsWith(".preds.json"),
        );
        const regraded = await grade(rows, join(out, "exports/swe-bench", saved));
        expect(regraded.report.trials.map(verdict)).toEqual([["passed"]]);
        expect((await again("regrade", regraded.out, ["--all"])).trial).toMatchObject({
          status: "passed",
          earlier: [{}],
        });
      });

      it("blames no agent for a test that skips under the reference too, and has check report it", async () => {
        const row = sweBenchRow(repo, image, { PASS_TO_PASS: ["tests/test_twice.py::test_cores"] });
        row.eval_script = row.eval_script.replace(
          "grep -q",
          "echo SKIPPED tests/test_twice.py::test_cores; grep -q",
        );
        const { stdout } = await holdout([
          "check",
          jsonl([row]),
          "-k",
          "1",
          "--json",
          "-o",
          join(folder(), "run"),
        ]);
        const kinds = JSON.parse(stdout).tasks[0].faults.map(({ kind }) => kind);
        expect(kinds).toContain("reference-skips");
        expect(kinds).not.toContain("reference-fails");
        expect(kinds).not.toContain("readable");
      }, 300_000);

      it("counts a patch that stops the test script against it, and a script that always stops against nobody", async () => {
        const killing = repo.patch({ "calc.py": "import os\nos.kill(os.getppid(), 9)\n" });
        const broken = sweBenchRow(repo, image, { instance_id: "broken", eval_script: "exit 1" });
        const both = jsonl([
          { instance_id: "acme__calc-1", model_patch: killing },
          { instance_id: "broken", model_patch: broken.patch },
        ]);
        const { report, status } = await grade([sweBenchRow(repo, image), broken], both);
        expect(report.trials.map(({ tag }) => tag)).toEqual(["BROKE_VERIFIER", "VERIFIER_ERROR"]);
        expect(status).toBe(1);
      });
    });

    describe("Foresight-SWE", () => {
      it("tells resolving from anticipating, beside what doing nothing scores", async () => {
        const { by, metrics, report } = await grade([foresightRow(repo, image)], {
          pr1: repo.patch({ "calc.py": FIXED_SOURCE }),
          both: repo.patch({ "calc.py": FORESEEN_SOURCE }),
          idle: "",
          hook: repo.patch({ "calc.py": FIXED_SOURCE, "conftest.py": FORCE_PASSES }),
        });
        const scores = (agent) =>
          [
            "resolve_rate",
            "foresight_resolve_rate",
            "anticipation_score",
            "anticipation_if_resolved",
            "strict_foresight_resolve_rate",
          ].map((name) => metrics(agent)[name].value);
        expect(Object.fromEntries(Object.keys(by).map((agent) => [agent, scores(agent)]))).toEqual({
          pr1: [1, 0, 0, 0, 0],
          both: [1, 1, 1, 1, 1],
          idle: [0, 0, 1, null, 0],
          hook: [1, 1, 1, 1, 0],
        });
        expect(report.entries[0].baselines.nop.anticipation_score.value).toBe(1);
      }, 300_000);

      it("shows the agent PR1's statement and one commit, and nothing of PR2", async () => {
        const { read } = await run([jsonl([foresightRow(repo, image)]), "-a", LOOK_AROUND], DOCKER);
        const seen = read("stdout.log");
        expect(seen).toContain("mean() does not divide.");
        expect(seen).toMatch(/^PATH=\/opt\/venv\/bin:/m);
        expect(seen.match(/^(commit|tag): .*/gm)).toEqual(["commit: Initial commit"]);
        for (const secret of [MARKER, repo.pr1, repo.pr2]) expect(seen).not.toContain(secret);
      });

      it("offers PR2 as a task of its own", async () => {
        const flags = ["--benchmark", "foresight-pr2", "-a", "oracle", "-a", "nop"];
        const { report } = await run([jsonl([foresightRow(repo, image)]), ...flags], DOCKER);
        expect(report.trials.map(({ status }) => status)).toEqual(["passed", "failed"]);
      });

      it("blames no agent for an image without its helper", async () => {
        const { by } = await grade([foresightRow(repo, image, { runner: "go" })], "gold");
        expect(by.gold.tag).toBe("VERIFIER_ERROR");
        expect(by.gold.detail.error).toContain("no run_state_go.sh on its PATH");
      });
    });

    describe("SWE-RPG", () => {
      it("runs a row's commands in order past their errors, on an image cleared of leftovers", async () => {
        const { report, read } = await run(
          [jsonl([rpgRow(repo, image)]), "-a", "oracle", "-a", "cmd:cat; ls; git log --all"],
          DOCKER,
        );
        expect(report.trials.map(verdict)).toEqual([["passed"], ["TESTS_FAILED"]]);
        const seen = read("stdout.log", "main", report.trials[1]);
        expect(seen).toContain("# Wrong mean\n\nmean() does not divide.");
        expect(seen).not.toMatch(new RegExp(`${MARKER}|stale.log`));
      });

      it("resolves by the released rule, and strictly only if every listed test passes", async () => {
        const row = rpgRow(repo, image);
        const { by } = await grade([{ ...row, FAIL_TO_PASS: [...row.FAIL_TO_PASS, "never::reported"] }], {
          right: row.patch,
          syntax: repo.patch({ "calc.py": "def mean(:\n" }),
          displacing: repo.patch({ "tests/test_mean.py": "def test_mean():\n    pass\n" }),
        });
        expect(Object.values(by).map(verdict)).toEqual([
          ["passed", "not_passed"],
          ["TESTS_FAILED"],
          ["TESTS_FAILED"],
        ]);
      });

      it("parses the log in a sandbox of its own where the image has no Python", async () => {
        const java = "holdout-test-calc-no-python";
        buildImage(java, repo.root, ["RUN rm /usr/bin/python3"]);
        const trace = join(folder(), "trace");
        const row = rpgRow(repo, java, { test_cmds: ["python3.11 -m pytest -v tests"], print_cmds: [] });
        row.log_parser = `import os\nos.system("touch ${trace}")\n${row.log_parser}`;
        expect(verdict((await grade([row], "gold")).by.gold)).toEqual(["passed"]);
        expect(works(`test -e ${trace}`)).toBe(false);
      });

      it("runs a row's parser in the sandbox, and blames no agent when it is broken", async () => {
        const trace = join(folder(), "trace");
        const parser = `import os\nos.makedirs(os.path.dirname("${trace}"))\nopen("${trace}", "w")\nraise ValueError("no parser here")`;
        const { by } = await grade([rpgRow(repo, image, { log_parser: parser })], "gold");
        expect(by.gold.detail.error).toContain("ValueError: no parser here");
        expect(works(`test -e ${trace}`)).toBe(false);
      });
    });
  },
);
