import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { splitImages } from "../../src/benchmarks/agentswe/images.ts";
import { agentswe } from "../../src/benchmarks/agentswe/index.ts";
import { judgeByRubric } from "../../src/benchmarks/agentswe/rubric.ts";
import { InfrastructureError } from "../../src/core/errors.ts";
import { applyRunOptions } from "../../src/engine/commission/options.ts";
import { loadTasks } from "../../src/index.ts";
import { uploadsOf } from "../../src/lib/os/folders.ts";
import { PNG } from "../support/agentswe-adapter.ts";
import {
  build,
  commission,
  commissionFiles,
  HONEST,
  RUN,
  useEnv,
  useModel,
  write,
} from "../support/commissions.ts";
import { folder, within } from "../support/files.ts";

const PARTS = ["02_interface_and_delivery", "03_requirements_and_constraints", "04_resources"];

function published(family, id, files, manifest) {
  const requirement = Object.fromEntries(PARTS.map((part) => [`benchmark/input/${part}.md`, part]));
  const all = { ...requirement, "adapter/task-template/tests/score_case.py": "", ...files };
  const options = { family, toml: null, manifest: { id, runner: "v1", ...manifest }, files: all };
  return within(`tasks/${family}/${id}`, commissionFiles(options));
}

const repository = (...tasks) => folder(Object.assign({ "agentswe/cli.py": "" }, ...tasks));
const CONFIG = { model: null, wires: [], judges: ["openai:j"], agents: [], allowHostCommands: true };
const configured = (task, onMissing) => applyRunOptions(task, CONFIG, { warn() {} }, onMissing);

describe("the published repository", () => {
  it("loads a contract whose fixed_space is a list, and lists a broken task beside it", async () => {
    const files = {
      "benchmark/task_contract.json": '{"fixed_space": ["vm"]}',
      "benchmark/starter_harness/a": "",
    };
    const [broken, listed] = await loadTasks([
      repository(
        published("creation", "broken", { "task.json": '{"family": "creation",' }),
        published("optimization", "osworld", files),
      ),
    ]);
    expect(listed.steps[0].checks).toHaveLength(3);
    expect(agentswe.needs(broken)).toEqual([]);
    expect(configured(broken, () => {}).refusal).toContain("this is not valid JSON");
  });

  it("names the programs that a task's files ask for, which stop a run and not a plan", async () => {
    const files = {
      "env/env.json": '{"lean": "0.19.0 (official release)"}',
      "env/conda-explicit.txt": "linux-64/poppler-25.1-h1.conda\nnoarch/tesseract-data-1.conda\n",
    };
    const manifest = {
      host: { host_tools: ["absent-tool"] },
      images: ["trusted-browser", "pptx-libreoffice"],
    };
    const [task] = await loadTasks([repository(published("creation", "proofs", files, manifest))]);
    expect(
      agentswe
        .needs(task)
        .map(({ what }) => what)
        .join(", "),
    ).toBe("python3, absent-tool, pdftoppm, soffice, Lean 0.19, lake, Chromium, Node 22 or later, --judge");
    expect(() => configured(task)).toThrow("it needs absent-tool");
    const lacks = [];
    expect(configured(task, (lack) => lacks.push(lack)).refusal).toBeUndefined();
    expect(lacks).toContainEqual(expect.stringContaining("it needs Lean 0.19"));
  });

  it("needs the packages of another task whose environment it uses", async () => {
    const reader = published("creation", "reader", { "env/requirements.lock": "absent-pdf-reader==1.0\n" });
    const report = published("creation", "report", {}, { envs: ["report-agent-v2", "reader-agent-v2"] });
    const [, task] = await loadTasks([repository({ ...reader, ...report })]);
    expect(task.refusal).toMatch(/lacks absent-pdf-reader\. Install \S+reader\/env\/requirements\.lock/);
  });

  it("gives Lite's builder the files of its profile, and Lite's harness its name", async () => {
    const files = { "profiles/lite-v1.1/benchmark/input/04_resources.md": "the-lite-model" };
    const tasks = await loadTasks([repository(published("creation", "a", files), published("editing", "b"))]);
    const stepsIn = (name) =>
      tasks
        .map(agentswe.presets.paper.edit)
        .map((task) => configured({ ...task, dataset: { name } }, () => {}).steps[0]);
    const resources = ({ commission }) =>
      commission.shown
        .flatMap(({ at, files }) => uploadsOf(files, at))
        .filter(({ path }) => path.endsWith("04_resources.md"))
        .map(({ size }) => size);
    const [[lite, liteEditing], [full, fullEditing]] = ["agentswe-lite", "agentswe"].map(stepsIn);
    expect([lite, full].map(({ instruction }) => instruction.includes("the-lite-model"))).toEqual([
      true,
      false,
    ]);
    expect([lite, full].map(resources)).toEqual([["the-lite-model".length], ["04_resources".length]]);
    expect([liteEditing, fullEditing].map(({ agent }) => agent.env.AGENTSWE_PROFILE)).toEqual([
      "lite-v1.1",
      "paper",
    ]);
  });

  it("names the models of an Optimization's broker that are not the published ones, and no other family's differences", async () => {
    const files = { "benchmark/starter_harness/run_harness.py": "x" };
    const controller = { "runners/optimization/optimization_native/tau3_controller.py": "docker" };
    const [task] = await loadTasks([repository(published("optimization", "tau3", files), controller)]);
    const keys = folder({ env: "AGENTSWE_RUNTIME_MODEL=gpt-5.6-sol\r\nAGENTSWE_JUDGE_EFFORT='medium'\r\n" });
    useEnv({ AGENTSWE_CREDENTIAL_FILE: join(keys, "env") });
    const named = (name, other = {}) =>
      agentswe.presets.paper
        .differencesOf({ ...task, ...other, dataset: { name } })
        .flatMap((difference) => difference.match(/AGENTSWE_\w+ at [^,]+|Creation|Editing/) ?? []);
    expect(named("agentswe")).toEqual(["AGENTSWE_RUNTIME_EFFORT at high"]);
    expect(named("agentswe", { name: "osworld" })).toEqual([]);
    expect(named("agentswe-lite")).toEqual([
      "AGENTSWE_RUNTIME_MODEL at gpt-5.6-sol",
      "AGENTSWE_JUDGE_EFFORT at medium",
    ]);
  });

  it("says which of its own harness's needs BrowseComp lacks", async () => {
    const unmet = async (files) => {
      const task = published("optimization", "browsecomp", {}, { tier: "T2", encrypted_rows: {} });
      const [loaded] = await loadTasks([repository(task, { "agentswe/setup.py": "", ...files })]);
      return agentswe
        .needs(loaded)
        .flatMap(({ what, met }) => (met || !/agentswe/i.test(what) ? [] : [what]));
    };
    const settings = "AGENTSWE_HOME='my home' # here\r\nAGENTSWE_SEARCH_BASE_URL=https://search.invalid\r\n";
    expect(await unmet({ ".env": `${settings}AGENTSWE_SEARCH_API_KEY= # none\r\n` })).toEqual([
      "agentswe setup",
      "AGENTSWE_SEARCH_API_KEY",
    ]);
    const state = { "my home/state/setup.json": '{"tasks": {"browsecomp": {}}}' };
    expect(await unmet({ ".env": `${settings}export AGENTSWE_SEARCH_API_KEY=k`, ...state })).toEqual([]);
  });

  it("hands a task whose deliveries run among its own containers to its own harness", async () => {
    const files = { "adapter/task-template/environment/candidate_runner.py": "" };
    const [task] = await loadTasks([join(repository(published("creation", "desktop", files)), "tasks")]);
    expect(task.steps[0].handover.command).toContain("agentswe run desktop");
  });
});

describe("a delivery", () => {
  it.each([
    ["responses", '"input":"runtime","reasoning":{"effort":"low"}', { reasoning: { effort: "medium" } }],
    ["chat/completions", '"messages":[],"user":"runtime"', { reasoning_effort: "medium" }],
  ])(
    "calls %s at the published effort under the preset, whichever it asks for",
    async (route, fields, sent) => {
      const model = await useModel(() => ({}));
      const source = commission({ dev: 0, heldOut: 1, manifest: { roles: ["runtime"] } });
      const call = `node -e 'fetch(process.env.OPENAI_BASE_URL + "/${route}", {method: "POST", body: \`{${fields}}\`})'`;
      await build(source, write(`${HONEST}; ${call}`), { preset: "paper" });
      expect(model.requests.find(({ text }) => text.includes('"runtime"')).body).toMatchObject(sent);
    },
  );
});

describe("a judge", () => {
  it("sees the delivery's images, at the published effort under the preset", async () => {
    const model = await useModel(() => ({ dimensions: { overall: 80 } }));
    const source = commission({
      dev: 0,
      heldOut: 1,
      toml: RUN,
      files: { "benchmark/evaluator/rubric.md": "r" },
    });
    const builder = write(`${HONEST}; echo ${PNG} | base64 -d >"$2/chart.png"; echo no >"$2/text.png"`);
    expect((await build(source, builder, { preset: "paper" })).trial.score).toBe(80);
    const { text } = model.requests.find((request) => request.text.includes("<rubric>"));
    expect(text.match(/data:image[^"]*/g)).toEqual([`data:image/png;base64,${PNG}`]);
    expect(text).toMatch(/effort":"xhigh"/);
  });

  it("is given the images in the evidence apart from its text", () => {
    const { text, images } = splitImages({ a: `data:image/jpeg;base64,${PNG}`, bytes_base64: "AAAA" });
    expect(JSON.parse(text)).toEqual({ a: "[evidence image 1]", bytes_base64: "[data that is not shown]" });
    expect(images).toEqual({ "evidence image 1": { mediaType: "image/png", base64: PNG } });
  });

  it("still scores a delivery whose image the provider refuses, but never goes without the evaluator's", async () => {
    const blind = async ({ attachments }, read) => {
      if (attachments) throw new InfrastructureError("JUDGE_ERROR", "could not process image");
      return [{ judge: "j", value: read({ score: 10 }) }];
    };
    const judge = (work) =>
      judgeByRubric(
        blind,
        { text: "", dimensions: { overall: 100 } },
        { request: "", texts: {}, caps: [], ...work },
      );
    const images = { shot: { mediaType: "image/png", base64: PNG } };
    expect(await judge({ outputImages: images })).toMatchObject({
      score: 10,
      detail: { images_refused: expect.any(String) },
    });
    await expect(judge({ images, outputImages: images })).rejects.toThrow("could not process image");
  });
});
