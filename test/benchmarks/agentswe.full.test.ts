import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ADAPTED, PNG } from "../support/agentswe-adapter.ts";
import { build, commissionFiles, SUBMIT, useEnv, useModel, write } from "../support/commissions.ts";
import { folder, within } from "../support/files.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER, works } from "../support/needs.ts";
import { BASE_IMAGE } from "../support/patch-datasets.ts";

// The published code cannot be fetched by a test, so these stand in for it with the same flags and files.

const PARTS = ["02_interface_and_delivery", "03_requirements_and_constraints", "04_resources"];
const sandbox = "bubblewrap";

function repository(family, files, shared = {}, options = {}) {
  const requirement = Object.fromEntries(PARTS.map((part) => [`benchmark/input/${part}.md`, part]));
  const task = commissionFiles({
    family,
    heldOut: 1,
    toml: null,
    manifest: { runner: "v1" },
    files: { ...requirement, ...files },
    ...options,
  });
  return folder({ ...within(`tasks/${family}/double`, task), "agentswe/cli.py": "", ...shared });
}

const parsing = (...flags) => `import argparse, json, os, pathlib
parser = argparse.ArgumentParser()
${flags.map((flag) => `parser.add_argument("--${flag}", type=pathlib.Path, required=True)`).join("\n")}
args = parser.parse_args()
`;

describeWith("bubblewrap and Python", HAS_BUBBLEWRAP && works("python3 -V"), "a published task", () => {
  const VALIDATOR = `import argparse, json, pathlib, runpy
parser = argparse.ArgumentParser()
for name in ('cases-root', 'output-dir', 'manifest', 'harness', 'run-evidence', 'verifier-dir'):
    parser.add_argument('--' + name, type=pathlib.Path, required=True)
args = parser.parse_args()
digest = runpy.run_path('/evaluator/evidence_bundle.py')['tree_digest']
assert digest(args.output_dir) == json.loads(args.run_evidence.read_text())['output_digest']
case = args.cases_root / json.loads(args.manifest.read_text())["case_id"]
valid = json.loads(args.run_evidence.read_text())["case_unchanged"] and (args.output_dir / "answer.txt").exists()
(args.verifier_dir / "harness_result.json").write_text(json.dumps({"by": args.harness.read_text(), "of": case.name, "shot": {"base64": "AAAA"}}))
(args.verifier_dir / "score_contract.json").write_text(json.dumps({"validity_gate": valid, "score": 100 * valid, "harness_errors": [] if valid else ["no answer"]}))
`;
  const CREATION = {
    "adapter/task-template/tests/score_case.py": VALIDATOR,
    "adapter/eval-template/tests/verify_score.py": 'MAXIMA = {\n  "right": 70,\n  "clear": 30,\n}\n',
    "benchmark/evaluator/harness/evaluate_case.py": "the-harness",
    "benchmark/evaluator/evidence_bundle.py":
      "def tree_digest(root): return sorted(p.name for p in root.iterdir())",
    "benchmark/evaluator/rubric.md": "the-rubric",
  };
  const agent = (...names) =>
    write(
      `${parsing("input", "output")}${names.map((name) => `(args.output / "${name}").write_text("22")`).join("\n")}`,
      "run_agent.py",
    );
  const linking = (name) =>
    write(
      `${parsing("input", "output")}(args.output / ".venv").mkdir()
(args.output / "${name}").symlink_to("/tests")
(args.output / "answer.txt").write_text("22")`,
      "run_agent.py",
    );

  it("of Creation is gated by its own validator, and judged on the maxima in its script", async () => {
    const model = await useModel(() => ({ dimensions: { right: 60, clear: 5 } }));
    const builder = [
      write(":", "other.py"),
      linking("link"),
      agent("run_report.json"),
      linking(".venv/link"),
    ];
    const { trial, replies } = await build(repository("creation", CREATION), builder.join(SUBMIT), {
      sandbox,
      judges: ["openai:j"],
    });
    expect(replies().map(({ error, feedback }) => error ?? feedback)).toEqual([
      "Missing or empty: run_agent.py.",
      expect.stringContaining("Its output holds a link: link."),
      expect.stringContaining("no answer"),
    ]);
    expect(trial).toMatchObject({ score: 65, detail: { rounds: [0, 0] } });
    expect(model.requests[0].text).toMatch(/the-rubric.*the-harness.*test_001/);
    expect(model.requests[0].text).not.toContain("AAAA");
  });

  it("holds to the cap that its validator reports, where no script applies one", async () => {
    await useModel(() => ({ dimensions: { right: 70, clear: 30 } }));
    const script = VALIDATOR.replace('"score":', '"hard_feature_valid": False, "score":');
    const source = repository("creation", {
      ...CREATION,
      "adapter/task-template/tests/score_case.py": script,
    });
    expect((await build(source, agent("answer.txt"), { sandbox, judges: ["openai:j"] })).trial.score).toBe(
      20,
    );
  });

  const adapted = (files) =>
    repository("creation", { ...ADAPTED, ...files }, { "runners/creation/hosts.py": "" });
  const PROBING = write(
    `${parsing("input", "output")}import concurrent.futures, subprocess, urllib.request
get = lambda path: urllib.request.urlopen("http://127.0.0.1:18471/" + path).read().decode()
replies = set(concurrent.futures.ThreadPoolExecutor().map(get, "abcd"))
found = subprocess.run("grep -rls 'TRUT[H]' /workspace /tests /fixture /logs; pgrep -f fixture_serve[r]", shell=True, capture_output=True)
(args.output / "answer.txt").write_text(repr(replies) + found.stdout.decode())`,
    "run_agent.py",
  );

  async function expectOwnCodeToJudge(sandbox, files) {
    const model = await useModel(({ body }) =>
      body.model === "j" ? { points: 90, flawed: true } : { points: 65 },
    );
    const judges = ["openai:j", "anthropic:k"];
    const { trial, read } = await build(adapted(files), PROBING, { sandbox, judges });
    expect(trial).toMatchObject({
      score: 50,
      detail: { cases: [{ judges: { "openai:j": 35, "anthropic:k": 65 } }] },
    });
    expect(read("cases/test_001/output/answer.txt")).toBe("{'served'}");
    const asked = model.requests.filter(({ text }) => text.includes("requests seen"));
    // Two cases, each with two judges. The proof asks neither.
    expect(asked.map(({ text }) => text.includes("4 requests seen") && text.includes(PNG))).toEqual([
      true,
      true,
      true,
      true,
    ]);
  }

  it("with an adapter has its fixture server started, and its own code ask each judge and apply the ceiling", () =>
    expectOwnCodeToJudge(sandbox));

  describeWith(
    `Docker and the image ${BASE_IMAGE}`,
    works(`docker image inspect ${BASE_IMAGE}`),
    "with an image",
    () => {
      it("has the same done in Docker", () =>
        expectOwnCodeToJudge("docker", { "commission.toml": `image = "${BASE_IMAGE}"` }));
    },
  );

  it("with an adapter is unscored when its code refuses the judge's reply twice", async () => {
    const model = await useModel(() => ({ points: 900 }));
    const { trial } = await build(adapted(), PROBING, { sandbox, judges: ["openai:j"] });
    expect(trial).toMatchObject({ score: null, tag: "JUDGE_ERROR" });
    expect(trial.detail.error).toContain("too many points");
    expect(model.requests.filter(({ text }) => text.includes("requests seen"))).toHaveLength(2);
  });

  /** The gate of a stand-in whose score_case.py runs `python`, and lets a case through if that leaves `valid` true. */
  async function gateOf(python, delivery, files = {}) {
    await useModel(() => ({ points: 90 }));
    const gated = {
      "adapter/task-template/tests/score_case.py": `import json\n${python}
json.dump({"validity_gate": valid, "seen": 0}, open("/logs/verifier/score_contract.json", "w"))`,
      "adapter/eval-template/tests/verify_score.py": `import json
valid = json.load(open("/evaluator/found.json"))["validity_gate"]
json.dump({"score": 90 * valid, "validity_gate": valid}, open("/logs/verifier/score_contract.json", "w"))`,
    };
    const source = adapted({ ...gated, ...files });
    const { trial } = await build(source, write(delivery, "run_agent.py"), { sandbox, judges: ["openai:j"] });
    return trial.tag;
  }

  it.runIf(works("strace -V") && process.getuid() === 0)(
    "with an adapter can trace the files that a process opens after it has changed its user",
    async () => {
      const python = `import subprocess, sys
worker = "import os; os.setuid(65534); open('/etc/passwd')"
traced = subprocess.run(["strace", "-e", "trace=%file", sys.executable, "-I", "-c", worker], capture_output=True)
valid = b'"/etc/passwd", O_RDONLY' in traced.stderr`;
      expect(await gateOf(python, "pass")).toBe("BELOW_FULL_MARKS");
    },
  );

  it.each([
    ["len(key)", "BELOW_FULL_MARKS"],
    ["key", "GATE_FAILED"],
  ])(
    "gives a delivery its file of keys, and lets the task's code see that it printed %s",
    async (printed, tag) => {
      const runner = `def sanitize_log_path(path, keys): return any(key in path.read_bytes() for key in keys), False`;
      const python =
        'valid = not json.load(open("/logs/artifacts/run_evidence.json"))["credential_leak_detected"]';
      const delivery = `key = dict(line.split("=") for line in open("/opt/agentswe/benchmark/envs/.env"))["GATEWAY_API_KEY"]
print(${printed})`;
      const files = { "adapter/task-template/solution/run_candidate.py": runner };
      expect(await gateOf(python, delivery, files)).toBe(tag);
    },
  );

  it.each([
    [{ "adapter/eval-template/solution/run_eval.py": "import absent_package" }, sandbox, "absent_package"],
    [{}, "host", "Use --sandbox bubblewrap"],
  ])("with an adapter starts no builder where its code cannot run (%#)", async (files, sandbox, cause) => {
    const model = await useModel(() => 500);
    const { trial } = await build(adapted(files), PROBING, { sandbox, judges: ["openai:j"] });
    expect([trial.tag, trial.minutes, model.requests.length]).toEqual(["VERIFIER_ERROR", null, 0]);
    expect(trial.detail.error).toContain(cause);
  });

  const CONTROLLER = `${parsing("case-id", "task-id", "domain", "predictions", "credential-file", "output-dir")}
row = json.loads(args.predictions.read_text())
assert (row["id"], str(args.domain)) == (str(args.case_id), "retail") and str(args.task_id) in ("7", "8")
(args.output_dir / "native_result.json").write_text(json.dumps({"score": row["agent"], "official_evaluation": True, "validity_gate": True}))
`;
  const split = (case_id, upstream_id) => ({ cases: [{ case_id, upstream_id, domain: "retail" }] });
  const OPTIMIZATION = {
    "benchmark/task_contract.json": JSON.stringify({
      editable_space: ["policy.py"],
      splits: { dev: split("dev_001", "7"), hidden: split("test_001", "8") },
    }),
    "benchmark/starter_harness/policy.py": "SKILL = 20",
    "benchmark/starter_harness/run_harness.py": `${parsing("input", "output", "run-dir")}from policy import SKILL
args.output.write_text(json.dumps({"id": json.loads(args.input.read_text())["id"], "agent": SKILL}))`,
  };
  const optimization = (controller) =>
    repository(
      "optimization",
      OPTIMIZATION,
      { "runners/optimization/optimization_native/double_controller.py": controller },
      {
        protocol: { dev_cases: undefined, heldout_cases: undefined },
      },
    );
  const IMPROVE = `cat /builder-package/task_contract.json\n${write("SKILL = 60", "policy.py")}${SUBMIT}`;

  it("of Optimization is scored by its own controller, and shows the builder no held-out row of its contract", async () => {
    const { trial, replies } = await build(optimization(CONTROLLER), IMPROVE, { sandbox });
    expect(trial.score).toBe(50);
    expect(replies()[0].splits.hidden).toEqual({ count: 1, cases_withheld: true });
  });

  describeWith("Docker", HAS_DOCKER, "that drives Docker", () => {
    it("has its controller run on this machine, once that is allowed", async () => {
      const home = folder({ "credentials.env": "" });
      useEnv({ AGENTSWE_HOME: home, AGENTSWE_CREDENTIAL_FILE: join(home, "credentials.env") });
      const source = optimization(
        `${CONTROLLER}assert args.credential_file.exists() and os.system("docker version") == 0`,
      );
      await expect(build(source, IMPROVE, { sandbox })).rejects.toThrow("add --allow-host-commands");
      expect((await build(source, IMPROVE, { sandbox, allowHostCommands: true })).trial.score).toBe(50);
    });

    it("gives Terminal-Bench's controller its flags, its settings and Harbor, for the child that it starts", async () => {
      const home = folder({ "credentials.env": "" });
      useEnv({
        AGENTSWE_HOME: home,
        AGENTSWE_CREDENTIAL_FILE: join(home, "credentials.env"),
        AGENTSWE_SET: "set",
      });
      const controller = `import os, subprocess, sys
if "CHILD" not in os.environ: sys.exit(subprocess.call([sys.executable, __file__, *sys.argv[1:]], env={**os.environ, "CHILD": ""}))
${parsing("case-id", "predictions", "native-task", "output-dir", "jobs-dir", "credential-file", "expected-task-digest")}
import optimization_native.agent
assert os.environ["AGENTSWE_HARBOR_ROOT"] == "${home}/harbor/roots/site" and (args.native_task / "task.yaml").exists()
assert (os.environ["AGENTSWE_SET"], os.environ.get("AGENTSWE_UNSET")) == ("set", None)
(args.output_dir / "native_result.json").write_text(json.dumps({"score": json.loads(args.predictions.read_text())["agent"]}))`;
      const cases = (case_id) => ({ cases: [{ case_id, upstream_id: "hello", native_task_digest: "d" }] });
      const files = {
        ...OPTIMIZATION,
        "benchmark/task_contract.json": JSON.stringify({
          splits: { dev: cases("dev_001"), hidden: cases("test_001") },
        }),
        "benchmark/evaluator/native_tasks/hello/task.yaml": "",
      };
      const natives = within("runners/optimization/optimization_native", {
        "terminalbench_controller.py": controller,
        "agent.py": "",
      });
      const manifest = {
        id: "terminalbench",
        runner: "v1",
        runner_config: { config_env: ["AGENTSWE_SET", "AGENTSWE_UNSET"] },
      };
      const source = repository("optimization", files, natives, { manifest });
      expect((await build(source, IMPROVE, { sandbox, allowHostCommands: true })).trial.score).toBe(50);
    });

    it("is run by its own commands if it has a runner of its own, with the builder's model", async () => {
      const harness = `import json, os, pathlib, sys
log = pathlib.Path("calls")
with log.open("a") as file: print(*sys.argv[1:], os.environ["AGENTSWE_BUILDER_MODEL"], file=file)
if sys.argv[1] == "run": print(json.dumps({"run_id": "r1"}, indent=2))
elif log.read_text().count("result") < 2: print("run has not finished"); sys.exit(1)
else: print(json.dumps({"valid": True, "score": 39.3}))`;
      const source = repository(
        "creation",
        { "adapter/task-template/environment/candidate_runner.py": "" },
        { "agentswe/__main__.py": harness },
      );
      const model = await useModel(() => 500);
      const options = { sandbox, models: ["openai:gpt-5.5"], allowHostCommands: true };
      await expect(build(source, "nop", options)).rejects.toThrow("drives only codex");
      const { trial, entry } = await build(source, "codex", options);
      expect([trial.cost_usd, entry.metrics.creation.value, model.requests.length]).toEqual([null, 39.3, 0]);
      expect(readFileSync(join(source, "calls"), "utf8")).toBe(
        "run double --builder codex gpt-5.5\nresult r1 gpt-5.5\nresult r1 gpt-5.5\n",
      );
    });

    it("is run by its own commands if its cases are encrypted, in the paper's profile under the preset", async () => {
      const harness = `import json, os, sys
assert os.environ["AGENTSWE_PROFILE"] == "paper" and os.environ.get("AGENTSWE_HOME") != ""
result = {"valid": True, "score": -25, "candidate_heldout_mean": 0, "initial_heldout_mean": 20}
print(json.dumps({"run_id": "r1"} if sys.argv[1] == "run" else result, indent=2))`;
      const manifest = { runner: "v1", encrypted_rows: {} };
      const source = repository("optimization", {}, { "agentswe/__main__.py": harness }, { manifest });
      await useModel(() => 500);
      const options = { sandbox, models: ["openai:gpt-5.5"], allowHostCommands: true, preset: "paper" };
      const { trial } = await build(source, "codex", options);
      expect(trial).toMatchObject({ score: -25, detail: { held_out_score: 0, starter_score: 20 } });
    });
  });
});
