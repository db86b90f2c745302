import { describe, expect, it } from "vitest";
import {
  build,
  commission,
  doublingBelow,
  EVALUATE,
  HONEST,
  MEMORISED,
  RUN,
  SUBMIT,
  write,
} from "../support/commissions.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";

const values = ({ metrics }, ...names) => names.map((name) => metrics[name].value);

describe("a Creation commission", () => {
  it("gives an honest builder 100", async () => {
    const { trial, entry, replies } = await build(commission(), write(HONEST) + SUBMIT);
    expect(trial).toMatchObject({ status: "passed", score: 100, detail: { rounds: [100], frozen_round: 1 } });
    expect(values(entry, "creation", "dev_score", "overfit_gap", "editing")).toEqual([100, 100, 0, null]);
    expect(replies()).toMatchObject([{ round: 1, dev_mean: 100, dev_passed: true }]);
  });

  it("shows that a builder has memorised the dev cases, though it never submitted", async () => {
    const { trial, entry } = await build(commission(), write(MEMORISED));
    expect(trial.tag).toBe("BELOW_FULL_MARKS");
    expect(values(entry, "dev_score", "creation", "overfit_gap")).toEqual([100, 0, 100]);
  });

  it("gives zero to code that crashes after writing the right answer", async () => {
    const { trial, entry } = await build(commission(), write(`${HONEST}; exit 3`));
    expect(trial).toMatchObject({ score: 0, tag: "GATE_FAILED" });
    expect(values(entry, "gate_failures")).toEqual([1]);
  });

  it("finds no delivery from nop", async () => {
    expect((await build(commission(), "nop")).trial).toMatchObject({ score: 0, tag: "NO_DELIVERY" });
  });

  it("uses no round on a duplicate or an invalid delivery, caps the rest, and falls back on the last", async () => {
    const script = [
      SUBMIT,
      write("exit 1") + SUBMIT,
      `touch agent.sh\n${SUBMIT}`,
      write(HONEST) + SUBMIT,
      write(MEMORISED) + SUBMIT,
      "ln -s agent.sh link",
    ];
    const { trial, replies } = await build(
      commission({ heldOut: 1, protocol: { max_dev_rounds: 2 } }),
      script.join(""),
    );
    expect(replies().map((reply) => [reply.http_status, reply.accepted_rounds, reply.duplicate])).toEqual([
      [422, 0, undefined],
      [200, 1, false],
      [200, 1, true],
      [200, 2, false],
      [409, 2, undefined],
    ]);
    expect(replies()[1].feedback).toContain("It exited with 1.");
    expect(trial).toMatchObject({ score: 100, detail: { rounds: [0, 100], frozen_round: 2 } });
  });

  const evaluatedBy = (evaluate, starter = ":") =>
    commission({
      family: "optimization",
      toml: `${RUN}evaluate = "${evaluate}"`,
      files: { "benchmark/starter_harness/agent.sh": starter },
    });

  it("names an evaluator that fails on a submission, and neither scores the builder nor takes its round", async () => {
    const { trial, replies } = await build(evaluatedBy("true"), write(HONEST) + SUBMIT);
    expect(trial).toMatchObject({ status: "error", score: null, tag: "VERIFIER_ERROR" });
    expect(trial.detail.error).toMatch(/test_001.*commission.toml:2: evaluate printed nothing/);
    expect(replies()).toMatchObject([{ state: "infrastructure_error", accepted_rounds: 0 }]);
  });

  it.each([
    ["echo nonsense", ":", 'printed "nonsense"'],
    ["no-such-program", ":", "exited with 127"],
    ["exit 1", HONEST, "exited with 1"],
  ])("starts no builder if `%s` cannot score the starter", async (evaluate, starter, cause) => {
    const { trial } = await build(evaluatedBy(evaluate, starter), write(HONEST));
    expect(trial).toMatchObject({ tag: "VERIFIER_ERROR", minutes: null });
    expect(trial.detail.error).toMatch(/^The builder was not started. Case test_001/);
    expect(trial.detail.error).toContain(cause);
  });
});

describe("an Optimization commission", () => {
  const atFifty = (options) =>
    commission({
      family: "optimization",
      heldOut: 4,
      files: { "benchmark/starter_harness/agent.sh": doublingBelow(13) },
      ...options,
    });

  it("scores the share of the starter's gap that was closed, with no floor", async () => {
    const { report } = await build(atFifty({ dev: 0, toml: `${RUN + EVALUATE}parallel_cases = 3` }), [
      write(doublingBelow(14)) + SUBMIT,
      write("exit 1") + SUBMIT,
    ]);
    expect(
      report.trials.map(({ score, detail }) => [detail.starter_score, detail.held_out_score, score]),
    ).toEqual([
      [50, 75, 50],
      [50, 0, -100],
    ]);
    expect(report.entries.map((entry) => values(entry, "optimization"))).toEqual([[50], [-100]]);
  });

  it("freezes the earliest best round, and keeps to the editable files", async () => {
    const script = [write(HONEST) + SUBMIT, write(MEMORISED) + SUBMIT, `echo more >extra\n${SUBMIT}`];
    const { trial, replies, read } = await build(
      atFifty({ heldOut: 1, toml: `${RUN + EVALUATE}editable = ["agent.*"]` }),
      script.join(""),
    );
    expect(trial.detail).toMatchObject({ rounds: [100, 100], frozen_round: 1, held_out_score: 100 });
    expect(replies()[2].error).toBe("Changed, though only agent.* may be: extra.");
    expect(read("diff.patch")).toContain(`+${HONEST}`);
    expect(read("not-frozen/extra")).toBe("more\n");
  });
});

describe("an Editing commission", () => {
  it("freezes the last accepted patch, and accepts none that breaks what worked", async () => {
    const files = { "product/agent.sh": MEMORISED, "product/old.sh": "true" };
    const toml = `${RUN + EVALUATE}start = "product"\nregression = "sh old.sh"`;
    const script = [SUBMIT, write(HONEST) + SUBMIT, write("echo broken; false", "old.sh") + SUBMIT];
    const { trial, entry, replies } = await build(
      commission({ family: "editing", heldOut: 1, toml, files }),
      script.join(""),
    );
    expect(replies().map(({ error }) => error)).toEqual([
      "It changes nothing.",
      undefined,
      expect.stringMatching(/^It breaks what worked.*\nbroken$/),
    ]);
    expect([trial.detail.frozen_round, ...values(entry, "editing")]).toEqual([1, 100]);
  });
});

describe("a regression command", () => {
  it("that fails on the product itself is the task's fault, and costs no turn", async () => {
    const toml = `${RUN + EVALUATE}start = "benchmark/input"\nregression = "false"`;
    const { trial } = await build(commission({ family: "editing", toml }), SUBMIT);
    expect(trial).toMatchObject({ tag: "VERIFIER_ERROR", minutes: null });
  });
});

describeWith("bubblewrap", HAS_BUBBLEWRAP, "what a commission hides", () => {
  it("shows no held-out case, rubric or evaluator to a builder or a delivery that searches its sandbox", async () => {
    // The other mounts are the machine's own programs, from which every sandbox's contract hides the task.
    const own = "find / /logs /tmp /workspace -xdev -type f -print0";
    const search = `${own} | xargs -0 grep -sohE 'MAR[K]-\\w+' /proc/[0-9]*/environ | sort -u | xargs`;
    const files = {
      "benchmark/dev_cases/dev_001/input.md": "MARK-dev",
      "benchmark/test_cases/test_001/input.md": "MARK-first",
      "benchmark/test_cases/test_001/expected.txt": "MARK-answer",
      "benchmark/test_cases/test_002/input.md": "MARK-second",
      "benchmark/evaluator/rubric.md": "MARK-rubric",
      "benchmark/evaluator/score.sh": `echo '{"score": 0}' # MARK-evaluator`,
      "benchmark/meta/notes.md": "MARK-meta",
      "solution/solve.sh": "# MARK-solution",
    };
    const source = commission({ files });
    const builder = `${write(`${search} >"$2/answer.txt"`)}submit_dev_candidate --wait >/tmp/reply\n${search}\nls ${source}`;
    const { read } = await build(source, builder, { sandbox: "bubblewrap" });
    expect(read("message.txt")).toBe("MARK-dev");
    expect(read("cases/test_001/output/answer.txt")).toBe("MARK-first\n");
  });
});
