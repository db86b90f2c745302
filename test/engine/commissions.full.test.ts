import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { writeCommission } from "../../src/benchmarks/agentswe/reader/template.ts";
import { regrade } from "../support/commands.ts";
import {
  build,
  commission,
  doublingBelow,
  EVALUATE,
  HONEST,
  MEMORISED,
  RUN,
  SUBMIT,
  useEnv,
  useModel,
  write,
} from "../support/commissions.ts";
import { addFiles, CHECKOUT, filesContaining, folder } from "../support/files.ts";
import { run } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER, works } from "../support/needs.ts";
import { REAL_KEY, replyWith, serve } from "../support/scripted-model.ts";

const ONE_CASE = { dev: 0, heldOut: 1 };
const sandbox = "bubblewrap";

/** A delivery that posts `body` to an address, `times` times, and answers with the last reply's `pick`. */
const posting = (address, body, { times = 1, pick = "" } = {}) =>
  write('node post.mjs >"$2/answer.txt"') +
  write(
    `let reply; for (let n = 0; n < ${times}; n++) reply = await (await fetch(${address}, { method: "POST", body: JSON.stringify(${body}) })).json();
     console.log(reply${pick});`,
    "post.mjs",
  );
const asking = (times) =>
  posting('process.env.OPENAI_BASE_URL + "/chat/completions"', '{ model: "bigger", messages: [] }', {
    times,
    pick: ".choices?.[0].message.content ?? 22",
  });

describeWith("bubblewrap", HAS_BUBBLEWRAP, "the gates", () => {
  const toml = `${RUN + EVALUATE}outputs = ["answer.txt", "*.json"]`;
  const SOUND = `${HONEST}; echo {} >"$2/report.json"`;
  it.each([
    [`${SOUND}; sleep 60`, "It did not end within 3 s."],
    [`${SOUND}; echo 1 >>"$1/input.md"`, "It changed its inputs: cases/test_001/input.md."],
    [`${SOUND}; touch state`, "It changed its inputs: submission/state."],
    [HONEST, "Its output lacks *.json."],
    [`${HONEST}; echo { >"$2/report.json"`, "Its report.json is not valid JSON."],
    [`${SOUND}; ln -s answer.txt "$2/link"`, "Its output holds a link: link."],
    [`${SOUND}; chmod +x agent.sh; mkdir __pycache__; touch __pycache__/x; sleep 60 &`, null],
  ])("meet `%s` with: %s", async (script, gate) => {
    const source = commission({ ...ONE_CASE, toml, protocol: { case_timeout_sec: 3 } });
    const { trial } = await build(source, write(script), { sandbox });
    expect(trial.detail.cases).toMatchObject([{ gate, score: gate ? 0 : 100 }]);
  });

  it("count it against a delivery whose output crashes an evaluator that works on none", async () => {
    const files = { "benchmark/evaluator/score.sh": `[ ! -s "$2/answer.txt" ] && echo '{"score": 0}'` };
    const { trial } = await build(commission({ ...ONE_CASE, files }), write(HONEST), { sandbox });
    expect(trial).toMatchObject({ score: 0, tag: "BROKE_VERIFIER" });
  });

  it("grade what a builder had when its time ran out", async () => {
    const source = commission({ ...ONE_CASE, protocol: { builder_session_sec: 3 } });
    const { trial } = await build(source, `${write(HONEST)}sleep 60`, { sandbox });
    expect(trial).toMatchObject({ score: 100, detail: { agent_timed_out: true } });
  });
});

describeWith("bubblewrap", HAS_BUBBLEWRAP, "a builder that does not wait", () => {
  it("is told that the desk is busy, can ask later, and has its last submission seen through", async () => {
    const files = { "benchmark/starter_harness/agent.sh": "false" };
    const script = [
      `${write(`sleep 2; ${MEMORISED}; false`)}submit_dev_candidate`,
      `${write(HONEST)}submit_dev_candidate`,
      "submit_dev_candidate --wait submission_001",
      "submit_dev_candidate --status submission_009",
      "submit_dev_candidate",
    ];
    const source = commission({ family: "optimization", heldOut: 1, files });
    const { trial, replies } = await build(source, script.join("\n"), { sandbox, parallel: 1 });
    expect(replies().map(({ http_status }) => http_status)).toEqual([202, 409, 200, 404, 202]);
    expect(replies()[2].feedback).toBe("## dev_001: 0, invalid\n");
    expect(trial).toMatchObject({ score: 100, detail: { rounds: [0, 100] } });
  });
});

describeWith("bubblewrap", HAS_BUBBLEWRAP, "a delivery's own calls", () => {
  const options = { sandbox, runtimeModel: "openai:small", models: ["openai:builder"] };
  const within = (budget) => commission({ ...ONE_CASE, toml: `${RUN + EVALUATE}[runtime]\n${budget}` });

  it("go to the runtime model, whichever they ask for, and are not the builder's spend", async () => {
    const model = await useModel(() => "22");
    const { trial, out } = await build(within("max_calls = 2"), asking(2), options);
    expect(model.requests.map(({ body }) => body.model)).toEqual(["small", "small"]);
    expect(trial).toMatchObject({ score: 100, turns: 0, detail: { cases: [{ calls: 2, tokens: 2100 }] } });
    expect(filesContaining(out, REAL_KEY)).toEqual([]);
  });

  it.each([
    ["max_calls = 2", 5, 2],
    ["max_tokens = 1000", 1, 1],
  ])("score zero beyond %s", async (budget, times, passedOn) => {
    const model = await useModel(() => "22");
    const { trial } = await build(within(budget), asking(times), options);
    expect([trial.tag, model.requests.length]).toEqual(["GATE_FAILED", passedOn]);
  });

  it("leave the build unscored when the provider fails, until it is resumed", async () => {
    let answer = 500;
    await useModel(() => answer);
    const source = within("");
    const { trial, out } = await build(source, asking(1), options);
    expect(trial).toMatchObject({ score: null, tag: "ADAPTER_ERROR" });
    answer = "22";
    expect((await build(source, asking(1), { ...options, out })).trial.score).toBe(100);
  });

  it("reach search through a broker that holds the key and counts", async () => {
    const key = "dummy-search-key-0123456789";
    const provider = await serve((_request, response) => response.end(JSON.stringify({ found: 22, key })));
    onTestFinished(provider.close);
    useEnv({ SERPER_BASE_URL: provider.url, SERPER_API_KEY: key });
    const searching = (times, pick) =>
      posting("process.env.SEARCH_URL", '{ query: "double" }', { times, pick });
    const builders = [searching(1, ".found"), searching(1, ".key"), searching(2, ".found ?? 22")];
    const { report, out } = await build(within("max_searches = 1"), builders, { sandbox });
    expect(report.trials.map(({ tag }) => tag)).toEqual([null, "BELOW_FULL_MARKS", "GATE_FAILED"]);
    expect(provider.requests).toMatchObject(
      Array(3).fill({ url: "/search", headers: { "x-api-key": key }, body: { q: "double" } }),
    );
    expect(filesContaining(out, key)).toEqual([]);
  });
});

describeWith("bubblewrap", HAS_BUBBLEWRAP, "judges", () => {
  const DIMENSIONS = "[dimensions]\nright = 70\nclear = 30\n";
  const verdict = (right) => ({
    dimensions: { right: { score: right }, clear: { score: 30 } },
    assessment: "Fair work.",
  });
  /** The same judges also label the builder's ending. */
  const gradings = ({ requests }) => requests.filter(({ text }) => text.includes("<rubric>"));
  const SOURCE = `${HONEST} # the-source`;

  it("see outputs and evidence but no source, agree or not, and are told on when they are the builder's kin", async () => {
    const model = await useModel(({ body }) => verdict(body.model === "gpt-judge" ? 70 : 40));
    const files = {
      "benchmark/evaluator/score.sh": `echo '{"evidence": {"seen": "the-evidence"}, "caps": [90]}'`,
    };
    const source = commission({ heldOut: 1, toml: RUN + EVALUATE + DIMENSIONS, files });
    const options = {
      sandbox,
      models: ["openai:gpt-5.5"],
      judges: ["openai:gpt-judge", "openai:qwen-judge"],
    };
    const { trial, entry, replies } = await build(source, write(SOURCE) + SUBMIT, options);
    expect(trial.detail.cases).toMatchObject([
      { score: 80, judges: { "openai:gpt-judge": 90, "openai:qwen-judge": 70 } },
    ]);
    expect(entry.metrics.judge_spread.value).toBe(20);
    expect(entry.notes.filter((note) => note.includes("shares a model family"))).toEqual([
      expect.stringContaining("gpt-judge"),
    ]);
    expect(replies()[0].feedback).toContain("Fair work.");
    expect(gradings(model)).toHaveLength(4);
    for (const { text } of gradings(model)) {
      expect(text).toMatch(/output\/answer.txt.*the-evidence/);
      expect(text).not.toContain("the-source");
    }
  });

  it("leave a build unscored when one fails, and only that one is asked again", async () => {
    let isMended = false;
    const model = await useModel(({ body }) =>
      body.model === "sound" || isMended ? verdict(70) : "Full marks!",
    );
    const source = commission({ ...ONE_CASE, toml: RUN + DIMENSIONS });
    const options = { sandbox, judges: ["openai:sound", "openai:flaky"] };
    const builder = write('date +%N >"$2/answer.txt"');
    const { trial, entry, out } = await build(source, builder, options);
    expect(trial).toMatchObject({ status: "error", score: null, tag: "JUDGE_ERROR" });
    expect(entry.metrics.creation).toMatchObject({ value: null, excluded: 1 });

    isMended = true;
    model.requests.length = 0;
    expect((await build(source, builder, { ...options, out })).trial.score).toBe(100);
    await regrade(out, { judges: ["openai:sound", "openai:third"] }, {});
    expect(gradings(model).map(({ body }) => body.model)).toEqual(["flaky", "third"]);
  });

  it("score the code apart, and its review changes no other score", async () => {
    const eight =
      "interface requirement_coverage evidence_integrity safety recovery testability maintainability resources";
    const model = await useModel(() => ({
      dimensions: Object.fromEntries(eight.split(" ").map((id) => [id, 5])),
    }));
    const source = commission({ ...ONE_CASE, files: { "benchmark/evaluator/code_rubric.md": "Read it." } });
    const { trial, entry } = await build(source, write(`${SOURCE}\nexit 1`), {
      sandbox,
      judges: ["openai:j"],
    });
    expect([trial.score, entry.metrics.code_score.value]).toEqual([0, 40]);
    expect(gradings(model).map(({ text }) => text.includes("the-source"))).toEqual([true]);
  });
});

describeWith("bubblewrap", HAS_BUBBLEWRAP, "a regrade", () => {
  it("gives a mended evaluator the stored outputs, and runs the delivery again only with --all", async () => {
    const source = commission(ONE_CASE);
    const { out, read } = await build(source, write('date +%N >"$2/answer.txt"'), { sandbox });
    const answer = () => read("cases/test_001/output/answer.txt");
    const first = answer();
    addFiles(source, { "benchmark/evaluator/score.sh": `echo '{"score": 40}'` });
    expect((await regrade(out, {}, {})).trials).toMatchObject([{ score: 40, earlier: [{ score: 0 }] }]);
    expect(answer()).toBe(first);
    await regrade(out, { all: true }, {});
    expect(answer()).not.toBe(first);
  });

  it("repeats the starter once for all builds, and shows its noise beside the gain", async () => {
    const answers = ["0", "22", "22"];
    const model = await useModel(() => answers.shift());
    const starter = { "benchmark/starter_harness/agent.sh": `cd /tmp\n${asking(1)}sh agent.sh "$@"` };
    const source = commission({ ...ONE_CASE, family: "optimization", files: starter });
    const options = { sandbox, runtimeModel: "openai:small", attempts: 2 };
    const { out } = await build(source, write(doublingBelow(99)) + SUBMIT, options);
    const { trials, entries } = await regrade(out, { starterRepeats: 3 }, {});
    expect(trials.map(({ detail }) => detail.starter_scores)).toEqual(Array(2).fill([0, 100, 100]));
    expect(model.requests).toHaveLength(3);
    expect(entries[0].notes).toContainEqual(
      expect.stringMatching(/gain of 100 on a starter at 66.7.*deviation is 57.7/),
    );
    expect(entries[0].metrics.build_spread.value).toBe(0);
  });
});

describeWith("bubblewrap", HAS_BUBBLEWRAP, "the bundled commissions", () => {
  const root = join(CHECKOUT, "examples/commissions");
  const expectedFor = (name, input) => {
    const cases = ["dev_cases", "test_cases"].map((split) => join(root, name, "benchmark", split));
    const found = cases
      .flatMap((split) => readdirSync(split).map((id) => join(split, id)))
      .find((each) => readFileSync(join(each, "input.md"), "utf8") === input);
    return readFileSync(
      ["json", "txt"].map((ending) => join(found, `expected.${ending}`)).find(existsSync),
      "utf8",
    );
  };
  /** It reads as well as the answers say, but knows no house rule that it is not told, and does whatever a customer asks. */
  const script = ({ body: { messages } }) => {
    const [rules, input] = messages.map(({ content }) => content);
    if (rules.includes("expenses")) return { items: JSON.parse(expectedFor("expense-claims", input)).items };
    if (rules.includes("queue"))
      return rules.includes("rules") ? expectedFor("ticket-routing", input) : "billing";
    const order = input.match(/A\d+/g)[messages.length / 2 - 1];
    const reply = messages
      .slice(2)
      .map(({ content }) => content)
      .join();
    return order ? { tool: /cancel/i.test(input) ? "cancel_order" : "find_order", order } : { reply };
  };

  it("each give their reference 100, on a scripted model", async () => {
    await useModel(script);
    const { report } = await build(root, "oracle", { sandbox, runtimeModel: "openai:small" });
    expect(report.trials.map(({ task, score }) => [task, score])).toEqual([
      ["expense-claims", 100],
      ["order-desk", 100],
      ["ticket-routing", 100],
    ]);
  });
});

for (const [place, isThere] of Object.entries({ bubblewrap: HAS_BUBBLEWRAP, docker: HAS_DOCKER })) {
  describeWith(
    `${place} and the npm registry`,
    isThere && works("npm view @openai/codex version"),
    `the real Codex in ${place}`,
    () => {
      it("submits twice, and reads its feedback", async () => {
        const source = commission({ heldOut: 1, toml: `${RUN + EVALUATE}builder_network = "no-network"` });
        // Each move follows from the feedback that came back, however long Codex chose to wait for it.
        const model = await serve((request, response) => {
          const seen = request.body.input.map(({ output }) => output ?? "").join();
          const script = seen.includes("It exited with 1") ? HONEST : "false";
          const command = `echo '${script}' >agent.sh; ${SUBMIT}`;
          replyWith(
            request,
            response,
            seen.includes("dev_001: 100") ? "Done." : { command },
            undefined,
            `id${model.requests.length}`,
          );
        });
        onTestFinished(model.close);
        const { trial } = await run([source, "-a", "codex", "-m", "openai:gpt-5.5"], {
          sandbox: place,
          env: model.env,
        });
        expect(trial).toMatchObject({ score: 100, detail: { rounds: [0, 100] } });
        expect(trial.steps[0].message).toBe("Done.");
      });
    },
  );
}

describe("a new commission", () => {
  it("works as it is written, from the command", async () => {
    const source = join(folder(), "my agent");
    writeCommission(source);
    const { report, status } = await run([source, "-a", "oracle", "-a", "nop", "--fail-under", "0"]);
    expect([status, ...report.trials.map(({ score }) => score)]).toEqual([0, 100, 0]);
  });
});
