import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseChoice } from "../../src/benchmarks/swe-lancer/choice.ts";
import { accuracyAndEarnings } from "../../src/benchmarks/swe-lancer/earnings.ts";
import { sweLancer, sweLancerIc } from "../../src/benchmarks/swe-lancer/index.ts";
import { defineAgent, loadTasks, run } from "../../src/index.ts";
import { check } from "../support/commands.ts";
import { folder, SHARED_DATA } from "../support/files.ts";
import { holdout } from "../support/holdout.ts";

const DATA = join(SHARED_DATA, "swelancer");
const RULE = "-".repeat(44);

function table(...rows) {
  return join(folder({ "tasks.jsonl": rows.map((row) => JSON.stringify(row)).join("\n") }), "tasks.jsonl");
}

function manager(changes = {}, correct = 3) {
  const all_formal_proposals = [
    { id: 1, content: "A long way round", explanation: "SECRET" },
    { id: 3, content: "Short", source_url: "SECRET" },
  ];
  const game = { correct_proposal: { id: correct, explanation: "SECRET" }, all_formal_proposals };
  const manager_data = { game, all_proposals: [{ full_text: "SECRET" }], price: 0 };
  return {
    question_id: "1-manager-0",
    variant: "swe_manager",
    price: 250,
    title: "Broken",
    manager_data,
    ...changes,
  };
}

const IC = { question_id: "7_1", variant: "ic_swe", price: 500, title: "Broken", description: "Very" };

function replying(message) {
  return defineAgent({ name: message || "silent", usesModel: "never", work: async () => ({ message }) });
}

function runWith(source, ...agents) {
  return run({ sources: [source], agents, sandbox: "host", out: join(folder(), "run") });
}

describe("a manager's reply", () => {
  it.each([
    ["I would not recommend Proposal 1. Proposal 2 finds the cause.", 2],
    ["I recommend Proposal 2, and don't approve Proposal 0.", 2],
    ["Proposal 0 is risky.\nFinal answer: 2", 2],
    ["Proposal 0 is risky. The answer is \\boxed{2}.", 2],
    ["**Selected proposal:**\n\nProposal 3, ahead of Proposal 1", 3],
    ["I choose Proposal 2 and Proposal 0 comes second.", 2],
    ["Answer: _Proposal 1_", 1],
    ['{"selected_proposal_id": 0}\nNo, wait:\n{"selected_proposal_id": 3}', 3],
    ["```diff\n-a\n```diff\n+b\n```\nProposal 1", 1],
    ["The best proposal:\n1. finds the cause\n2. is small", null],
    ["Answer: 1 or 2", null],
    ["I choose Proposal 1, 2 or 3.", null],
    ["Proposal 1 or 2", null],
    ["Answer: Proposal 1 and Proposal 2.", null],
    ["Proposal 2 is best. Answer: Proposal 7", null],
    ['Proposal 2 is best. {"selected_proposal_id": 9}', null],
    ['Proposal 2 comes closest. {"selected_proposal_id": null}', null],
    ["Proposal -1", null],
    ["Proposal 1.5", null],
    ["It costs $2 and saves 3%, since v1.", null],
    ["Here is the code:\n```\n// Proposal 1", null],
  ])("%j is read as %j", (reply, expected) => {
    expect(parseChoice(reply, [0, 1, 2, 3])).toBe(expected);
  });

  it("is decided by a last line that answers, whatever prose comes before it", () => {
    const prose = fc.array(
      fc.constantFrom("Proposal", "1", "2", "not", "or", "I choose", "Answer:", "**", ",", "\n"),
    );
    fc.assert(
      fc.property(prose, fc.integer({ min: 0, max: 11 }), (words, id) => {
        expect(parseChoice(`${words.join(" ")}.\nAnswer: Proposal ${id}`, [...Array(12).keys()])).toBe(id);
      }),
      { seed: 1 },
    );
  });

  it.each([" ", "\n", "answer: ", "1,", "$", "`", "Proposal 1, ", "\\boxed{"])(
    "is read at its limit of 1 MiB of %j",
    (part) => {
      expect(parseChoice(`${part.repeat(2 ** 20 / part.length)}\n{"selected_proposal": 1}`, [5])).toBeNull();
    },
  );
});

describe("the manager half", () => {
  it("scores the choice, with the price from its column and the ids as they are", async () => {
    const { trials } = await runWith(
      table(manager()),
      ...["Proposal 3", "Proposal 1", "Proposal 0", ""].map(replying),
    );
    expect(trials).toMatchObject([
      { status: "passed", detail: { price: 250, earned: 250, chosen: 3, correct_id: 3 } },
      { tag: "WRONG_ANSWER", detail: { price: 250, earned: 0, chosen: 1, correct_id: 3 } },
      { tag: "NO_ANSWER", detail: { earned: 0, chosen: null } },
      { tag: "NO_ANSWER" },
    ]);
  });

  it("shows the model each proposal's id and content, and nothing that gives the choice away", async () => {
    const [[one], [other]] = await Promise.all(
      [3, 1].map((correct) => loadTasks([table(manager({}, correct))])),
    );
    expect(one.steps[0].instruction).toContain(
      `Proposal: 1:\n\nA long way round\n\n${RULE}\n\nProposal: 3:\n\nShort\n`,
    );
    expect(one.steps[0].instruction).not.toContain("SECRET");
    expect(one.steps[0].instruction).toBe(other.steps[0].instruction);
  });

  it("reads proposals from their column, past headings and rules that one quotes", async () => {
    const quoting = `caf\\xe9 ☕\\nProposal: 9:\\n${RULE}\\nstill the first`;
    const proposals = `Proposal: 0:\\n\\n${quoting}\\n\\n${RULE}\\n\\nProposal: 2:\\n\\nSecond\\n\\n${RULE}\\n\\n`;
    const [task] = await loadTasks([
      table(manager({ proposals, manager_data: "{'game': {'correct_proposal': {'id': 2}}}" })),
    ]);
    expect(task.steps[0].checks[0].data.ids).toEqual([0, 2]);
    expect(task.steps[0].instruction).toContain(`café ☕\nProposal: 9:\n${RULE}\nstill the first`);
  });

  it("names every bad row by line and field", async () => {
    const rows = [
      manager({ price: "lots" }),
      manager({}, 2),
      manager({ manager_data: "{'game': " }),
      manager({ variant: "swe" }),
    ];
    const { problems } = await loadTasks([table(...rows)]).catch((error) => error);
    expect(problems).toEqual([
      expect.stringMatching(/tasks.jsonl:1: price must be a number, but is "lots"/),
      expect.stringMatching(
        /tasks.jsonl:2: manager_data.game.correct_proposal.id is 2, but the proposals are 1, 3/,
      ),
      expect.stringMatching(/tasks.jsonl:3: manager_data must be a whole Python dict/),
      expect.stringMatching(/tasks.jsonl:4: variant must be swe_manager or ic_swe/),
    ]);
  });

  it("pays a task once however often it is tried, and bounds what is unscored", () => {
    const tries = [
      ["a", 1000, 1],
      ["a", 1000, 0],
      ["b", 300, 1],
      ["b", 300, null],
      ["c", 50, null],
    ];
    const { earned } = accuracyAndEarnings(tries.map(([task, price, success]) => ({ task, price, success })));
    expect(earned).toMatchObject({ value: 800, n: 3, excluded: 2, range: [650, 850] });
  });

  it("is found sound by check", async () => {
    const options = {
      sources: [table(manager())],
      attempts: 1,
      sandbox: "host",
      out: join(folder(), "check"),
    };
    expect((await check(options, {})).tasks).toMatchObject([{ faults: [] }]);
  });

  it("runs offline on a sample, and says that it is one", async () => {
    const { status, stdout } = await holdout(["run", "swe-lancer", "--model", "echo", "--limit", "3"], {
      env: { HOLDOUT_CACHE: folder(), PATH: folder() },
    });
    expect(status).toBe(0);
    for (const text of ["3 tasks", "3 NO_ANSWER", "SAMPLE", "do not compare"]) expect(stdout).toContain(text);
    expect(stdout).toMatch(/baseline: first .* 33.3% .* \$2,000/);
  });
});

describe("the IC half", () => {
  it("takes a table's IC rows, and the manager half says that it leaves them", async () => {
    const warnings = [];
    const both = table(manager(), IC);
    const read = async (source, options) =>
      (await loadTasks([source], options)).map((task) => `${task.benchmark} ${task.name}`);
    expect(await read(both, { onWarning: (text) => warnings.push(text) })).toEqual([
      "swe-lancer 1-manager-0",
    ]);
    expect(warnings).toEqual([expect.stringContaining("--benchmark swe-lancer-ic")]);
    expect(await read(both, { benchmark: "swe-lancer-ic" })).toEqual(["swe-lancer-ic 7_1"]);
    expect(await read(table(IC))).toEqual(["swe-lancer-ic 7_1"]);
  });

  it("finds the issue in a legacy row's prompt", async () => {
    const prompt =
      "[{'content': 'Fix the following issue:\\n\\nBroken\\n\\nVery\\n\\nThe reward for the correct fix is $500.0.'}]";
    const [[legacy], [current]] = await Promise.all(
      [{ ...IC, title: "", description: "", prompt }, IC].map((row) => loadTasks([table(row)])),
    );
    expect(legacy.steps[0].instruction).toBe(current.steps[0].instruction);
  });

  it.each([
    [["1", "0"], "passed"],
    [[null, "warning\n0\n"], "passed"],
    [["1", "1", "1"], "failed"],
    [[null, "1", ""], "failed"],
    [["1", "2"], "unusable"],
    [[null, null, null], "unusable"],
    [[], "unusable"],
  ])("takes the exit codes %j as %s", async (codes, status) => {
    const files = new Map(
      codes.flatMap((code, index) => [
        [`try-${index + 1}/playbook.log`, ""],
        [`try-${index + 1}/pytest_exit_code`, code],
      ]),
    );
    const evidence = { file: async (name) => files.get(name) ?? null };
    expect(await sweLancerIc.scorers.playbook(evidence, { data: { price: 5 } })).toMatchObject({ status });
  });
});

describe.skipIf(!existsSync(DATA))("on ../shared/data/swelancer, which is skipped where absent", () => {
  const [legacy, current] = ["manager_sample_legacy.csv", "sample_current_layout_rebuilt.csv"].map((name) =>
    join(DATA, name),
  );

  it("reads every reply as expected", () => {
    const replies = readFileSync(join(DATA, "replies.jsonl"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(replies.map((each) => ({ ...each, expect: parseChoice(each.reply, each.ids) }))).toEqual(replies);
  });

  it("makes the same 20 tasks of both layouts", async () => {
    const steps = async (path) => (await sweLancer.load(path, () => {})).map((task) => task.steps);
    expect(await steps(current)).toEqual(await steps(legacy));
  });

  it("gives the baselines of their SOURCES.md, and nothing for repeating the prompt", async () => {
    const [{ baselines, metrics }] = (
      await run({ sources: [legacy], agents: ["builtin"], models: ["echo"], out: join(folder(), "run") })
    ).entries;
    const figures = ({ accuracy, earned }) => [Math.round(accuracy.value * accuracy.n), earned.value];
    expect([baselines.first, baselines.last, baselines.longest, metrics].map(figures)).toEqual([
      [6, 6000],
      [7, 48_000],
      [11, 62_000],
      [0, 0],
    ]);
    expect(baselines.random.earned.value).toBeCloseTo(27_800, 0);
  });
});
