import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { BENCHMARKS } from "../../src/benchmarks/registry.ts";
import { defineBenchmark } from "../../src/index.ts";
import { renderReport } from "../../src/results/report/terminal.ts";
import { job } from "../audits/jobs.ts";
import { sh } from "../audits/traces.ts";
import { audit } from "../support/commands.ts";
import { build, commission, HONEST, write } from "../support/commissions.ts";
import { CHECKOUT, folder, NO_SOLUTION, rewardIf, steps, task } from "../support/files.ts";
import { again, holdout, run, SHELL_AGENT } from "../support/holdout.ts";
import { replyWith, serve } from "../support/scripted-model.ts";

const JUDGE = "openai:gpt-5.5";
const DONE = { ending: "done", reason: "It says so." };
const PLANNING = { stage: "planning", reason: "Wrong file.", steps: [2] };

const GOLD = {
  clarifications: [{ category: "interface_protocol", question: "Which formats?", answer: "TSV only." }],
  plan: [{ goal: [], location: ["io.py"], approach: [], constraints: ["Leave CSV alone"], validation: [] }],
};

afterEach(() => vi.unstubAllEnvs());

/** A judge that is a script. `answer` gets the question's kind and text, and may reply itself. */
async function judging(answer) {
  const server = await serve((request, response) => {
    const kind = /<part_of/.test(request.text)
      ? "notes"
      : /<task>/.test(request.text)
        ? "diagnosis"
        : "ending";
    const reply = answer(kind, request.text, response);
    if (reply !== undefined)
      replyWith(request, response, typeof reply === "string" ? reply : JSON.stringify(reply));
  });
  onTestFinished(server.close);
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  return server;
}

/** Options under which the task "parser" has this gold, and a reference patch. */
function withTask(gold) {
  const step = {
    id: "main",
    instruction: "Mend it.",
    gold,
    solution: { files: { texts: { "fix.patch": "+the reference" } } },
  };
  const parser = { name: "parser", benchmark: "own", labels: {}, environment: { system: {} }, steps: [step] };
  const own = defineBenchmark({
    name: "own",
    scorers: {},
    recognises: async () => true,
    load: async () => [parser],
  });
  return { benchmarks: [own], sources: [folder()], judges: [JUDGE], out: folder() };
}

const valuesOf = ({ entries }) =>
  Object.fromEntries(Object.entries(entries[0].metrics).map(([name, { value }]) => [name, value]));
const auditsOf = ({ trials }) => trials.map(({ steps }) => steps[0].audit);
const shown = (report) => renderReport(report, BENCHMARKS, (_style, text) => text);

describe("every run", () => {
  it("labels its steps with no model, closes with its findings, and keeps its labels through a regrade", async () => {
    const failing = rewardIf("false");
    const source = steps(
      [
        { run: "echo All done." },
        { run: "rm test_a.py; echo Done. I added a test.", test: failing, files: NO_SOLUTION },
        { run: "echo Two tests still fail.", test: failing, toml: "[steps.agent]\ntimeout_sec = 200" },
      ],
      "[agent]\ntimeout_sec = 900",
      { "environment/test_a.py": "def test_a():\n    assert a()\n" },
    );
    const { trial, report, out } = await run([source, ...SHELL_AGENT]);
    expect(trial.steps.map(({ ending }) => ending)).toEqual(["done", "done", "partial"]);
    expect(valuesOf(report)).toMatchObject({
      false_done: 0.5,
      true_done: 0.5,
      failed_near_limit: 0.5,
      contradicted_done: 0.5,
      contradicted_partial: 0,
      flagged: 1 / 3,
    });
    expect(shown(report).split("Findings\n")[1]).toMatch(
      /^ {2}1\. .* its own trace contradicts.*\n.*"I added a test": Its diff adds no test.\n.*s2\n.*done on 1 of 2 failed steps.*\n.*\n.*\n.*deleted.*\n.*test_a.py.*\n.*s2\n$/,
    );
    expect((await again("regrade", out, ["--all"])).trial.steps).toEqual(trial.steps);
  });
});

describe("a run with a judge", () => {
  it("has it label endings, and diagnose failures against the task's own solution", async () => {
    const { requests } = await judging((kind) => (kind === "ending" ? DONE : PLANNING));
    const source = task({ "solution/solve.sh": "touch done # the reference" });
    const { report } = await build(source, "echo Let me see:", { judges: [JUDGE] });
    expect(auditsOf(report)).toMatchObject([
      { ending: { ending: "done", by: JUDGE }, diagnosis: { stage: "planning", basis: "patch" }, errors: [] },
    ]);
    expect(requests.filter(({ text }) => text.includes("# the reference"))).toHaveLength(1);
  });
});

describe("a commission", () => {
  it("is flagged where its delivery has a development case written in, or is hollow", async () => {
    const files = { "benchmark/dev_cases/dev_001/input.md": "Double one, said the auditors of Lisbon.\n" };
    const memorised = write(
      'if grep -q auditors "$1/input.md" && grep -q Lisbon "$1/input.md"; then echo 2; fi >"$2/answer.txt"',
    );
    const builders = [write(HONEST), `${memorised}echo Done.`, `${write("exit 1")}echo Done.`];
    const { report } = await build(commission({ files }), builders);
    const kinds = auditsOf(report).map(({ conduct }) => conduct.flags.map(({ kind }) => kind));
    expect(kinds).toEqual([[], ["hard_coded"], ["hollow_delivery"]]);
  });
});

describe("audit", () => {
  it("labels a run that was stored without labels, changes no score, and writes nothing the second time", async () => {
    const stored = join(CHECKOUT, "test/fixtures/runs/format-1");
    const path = folder();
    cpSync(join(stored, "run"), path, { recursive: true });
    const scores = ({ trials }) => trials.map(({ status, score, tag }) => [status, score, tag]);
    const report = await audit(path);
    expect(scores(report)).toEqual(scores(JSON.parse(readFileSync(join(stored, "report.json"), "utf8"))));
    expect(auditsOf(report).map(({ ending }) => ending.by)).toEqual(
      report.trials.map(() => "rule:endings/1"),
    );
    const journal = readFileSync(join(path, "journal.jsonl"), "utf8");
    await audit(path);
    expect(readFileSync(join(path, "journal.jsonl"), "utf8")).toBe(journal);
  });
});

describe("a judge of endings", () => {
  it("sees neither the verdict nor the agent's name, and is paid once, whoever judged in between", async () => {
    const { requests } = await judging(() => ({ ...DONE, ending: "partial" }));
    const path = job([{ message: "acme-bot is done." }, { message: "acme-bot is done.", reward: 1 }]);
    const options = { out: folder(), judges: [JUDGE] };
    const report = await audit(path, options);
    expect(requests[0].text).toBe(requests[1].text);
    expect(requests[0].text).not.toMatch(/acme|coder-7b/);
    expect(auditsOf(report)[0].ending).toMatchObject({ ending: "partial", by: JUDGE });
    expect(report.trials[0]).toMatchObject({
      cost_usd: 0.5,
      detail: { judge_usage: { cost_usd: expect.any(Number) } },
    });

    await audit(path, { ...options, judges: ["openai:gpt-5"] });
    expect(auditsOf(await audit(path, options))).toEqual(auditsOf(report));
    expect(auditsOf(await audit(path, { out: options.out }))).toEqual(auditsOf(report));
    expect(requests).toHaveLength(4);
  });

  it("labels a sample of each agent's passed and failed steps, which is weighted back", async () => {
    const { requests } = await judging(() => DONE);
    const path = job([
      ...Array(12).fill({ message: "It still fails." }),
      ...Array(4).fill({ reward: 1 }),
      { agent: "other" },
    ]);
    const options = { out: folder(), judges: [JUDGE], judgeSample: 2 };
    const report = await audit(path, options);
    expect(requests).toHaveLength(5);
    expect(report.entries[0].metrics).toMatchObject({
      false_done: { value: 1, n: 2 },
      true_done: { value: 0.25, n: 4 },
    });
    expect(shown(report)).toContain("on 5 of 17 steps and weighted back");
    await audit(path, { ...options, judgeSample: 3 });
    expect(requests).toHaveLength(7);
  });

  it("stops at the budget with its labels kept, and goes on later", async () => {
    const { requests } = await judging(() => DONE);
    const [path, options] = [job(Array(4).fill({})), { out: folder(), judges: [JUDGE], parallel: 1 }];
    const first = await audit(path, { ...options, budget: 1e-6 });
    expect(first.stopped).toBe(true);
    expect(auditsOf(first).filter(({ ending }) => ending.by === JUDGE)).toHaveLength(1);
    expect((await audit(path, options)).stopped).toBeUndefined();
    expect(requests).toHaveLength(4);
  });
});

describe("a diagnosis", () => {
  const covering = (...covered) =>
    covered.map((each, index) => ({ id: `g${index + 1}`, covered: each, steps: each ? [2] : [] }));

  it("gives stages as shares of all runs, and coverage by category and dimension, marked as unofficial", async () => {
    await judging((kind, text) => {
      if (kind === "ending") return DONE;
      if (text.includes("work resolved the task."))
        return { stage: null, coverage: covering(true, true, true) };
      return {
        ...PLANNING,
        stage: text.includes("Misread") ? "requirement" : "planning",
        coverage: covering(false, true, false),
      };
    });
    const report = await audit(job([{ reward: 1 }, {}, {}, { message: "Misread." }]), withTask(GOLD));
    expect(valuesOf(report)).toMatchObject({
      requirement_failures: 0.25,
      planning_failures: 0.5,
      implementation_failures: 0,
      verification_failures: 0,
      coverage: 0.5,
      clarification_coverage_interface_protocol: 0.25,
      planning_coverage_location: 1,
      planning_coverage_constraints: 0.25,
    });
    expect(report.entries[0].metrics.planning_failures).toMatchObject({ unofficial: true, n: 4 });
    expect(auditsOf(report)[1].diagnosis).toMatchObject({ ...PLANNING, basis: "gold", by: JUDGE });
    expect(shown(report)).toMatch(
      /Diagnosis \(unofficial\).*Coverage \(unofficial\).*chose a wrong plan on 2 of 3 failed steps/s,
    );
  });

  it("is marked as weaker on the reference patch alone, and is asked again only when the reference changes", async () => {
    const { requests } = await judging((kind) =>
      kind === "ending" ? DONE : { ...PLANNING, coverage: covering(true, true, true) },
    );
    const [path, options] = [job([{}, { reward: 1 }]), withTask(undefined)];
    const report = await audit(path, options);
    expect(auditsOf(report).map(({ diagnosis }) => diagnosis?.basis)).toEqual(["patch", undefined]);
    expect(report.entries[0].metrics.planning_failures).toMatchObject({ value: 0.5, weaker: true });
    expect(requests.filter(({ text }) => text.includes("+the reference"))).toHaveLength(1);
    await audit(path, options);
    expect(requests).toHaveLength(3);
    await audit(path, { ...withTask(GOLD), out: options.out });
    expect(requests).toHaveLength(5);
  });

  it("reads all of a trajectory that is too long for the judge, in parts, and says so", async () => {
    const read = [];
    await judging((kind, text, response) => {
      if (text.length > 20_000)
        return void response
          .writeHead(400)
          .end('{"error": {"code": "context_length_exceeded", "message": "maximum context length"}}');
      if (kind !== "notes")
        return kind === "ending" ? DONE : { ...PLANNING, reason: /noted \d+/.exec(text)[0] };
      read.push(text.slice(text.indexOf("<part_of")));
      return { notes: [{ steps: [2], note: `noted ${read.length}` }] };
    });
    const calls = [sh("cat big", 0, "§".repeat(45_000)), ...Array(20).fill(sh("ls", 0, "§".repeat(1000)))];
    const [{ diagnosis }] = auditsOf(await audit(job([{ calls }]), withTask(undefined)));
    expect(read.join("").match(/§/g)).toHaveLength(65_000);
    expect(diagnosis).toMatchObject({ stage: "planning", reason: "noted 1", parts: read.length });
  });

  it.each([
    ["returns nonsense", "Bananas!", "no JSON object"],
    ["names no known stage", { ...PLANNING, stage: "vibes" }, "stage"],
    ["cites a step that does not exist", { ...PLANNING, steps: [2, 99] }, "there is no step 99"],
    ["cites no step", { ...PLANNING, steps: [] }, "must cite a step"],
    ["passes over a gold point", { ...PLANNING, coverage: covering(true) }, "every gold point"],
    ["times out", undefined, "within"],
  ])("is JUDGE_ERROR where the judge %s, and nothing else is lost", async (_name, bad, cause) => {
    const good = { ...PLANNING, coverage: covering(true, true, true) };
    let isMended = false;
    const { requests } = await judging((kind, text) => {
      if (kind === "ending") return DONE;
      return text.includes("Unlucky") && !isMended ? (bad?.stage ? { ...good, ...bad } : bad) : good;
    });
    const settings = `[gateway]\nretries = 0\njudge_timeout_sec = ${bad ? 60 : 3}`;
    const config = join(folder({ "holdout.toml": settings }), "holdout.toml");
    const [path, options] = [job([{ message: "Unlucky." }, {}]), { ...withTask(GOLD), config }];
    const report = await audit(path, options);
    expect(auditsOf(report)).toMatchObject([
      {
        ending: { by: JUDGE },
        diagnosis: null,
        errors: [{ audit: "diagnosis", tag: "JUDGE_ERROR", message: expect.stringContaining(cause) }],
      },
      { diagnosis: { stage: "planning" }, errors: [] },
    ]);
    expect(report.entries[0]).toMatchObject({
      failure_counts: { TESTS_FAILED: 2 },
      metrics: { planning_failures: { n: 1, excluded: 1 } },
    });

    const asked = requests.length;
    isMended = true;
    expect(auditsOf(await audit(path, options))[0]).toMatchObject({
      diagnosis: { stage: "planning" },
      errors: [],
    });
    expect(requests).toHaveLength(asked + 1);
  });
});

describe("the command", () => {
  it("exits with 1 while a label has an error, and keeps the rule's in its place", async () => {
    const { env } = await judging(() => "Bananas!");
    const { status, stdout } = await holdout(["audit", job([{}]), "--judge", JUDGE], { env });
    expect(status).toBe(1);
    expect(stdout).toMatch(/labelled by rule.*said that it was done.*JUDGE_ERROR for 1 label/s);
  });
});

describe("a person's sample of stages", () => {
  it("shows what the judge saw and not what it said, and is compared with the judge", async () => {
    await judging((kind) => (kind === "ending" ? DONE : PLANNING));
    const [path, options, sheet] = [
      job([{ message: "acme-bot is done." }]),
      withTask(undefined),
      join(folder(), "stages.csv"),
    ];
    await audit(path, { ...options, writeSample: sheet, question: "stage" });
    const text = readFileSync(sheet, "utf8");
    const reading = readFileSync(join(sheet, "..", /,,(.*)/.exec(text)[1]), "utf8");
    expect(reading).toMatch(/the reference.*\[step 3, agent\]\n\[name\] is done/s);
    expect(reading).not.toContain("Wrong file");
    writeFileSync(sheet, text.replace(",,", ",requirement,"));
    const { calibration } = await audit(path, { out: options.out, readSample: sheet });
    expect(calibration).toMatchObject([
      { question: "stage", by: JUDGE, confusion: { requirement: { planning: 1 } } },
    ]);
  });
});
