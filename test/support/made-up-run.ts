import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { addFiles, folder, within } from "./files.ts";

/** A run folder as the engine would leave it, for results that only a paid model or a judge could give. */
export function madeUpRun(trials, { commands = [], at = folder() } = {}) {
  addFiles(at, { "run.json": JSON.stringify({ format: 1, commands }), "journal.jsonl": "" });
  for (const trial of trials) addTrial(at, trial);
  return at;
}

/** Each step is `{ passes, ending, stage, detail, files }`. */
export function addTrial(
  run,
  { task = "parser", agent = "steady", attempt = 1, cost = 1, review, steps = [{}], ...rest },
) {
  const ids = steps.map((_, index) => (steps.length > 1 ? `s${index + 1}` : "main"));
  const plan = {
    id: `${task}.${agent}.${attempt}`,
    benchmark: "harbor",
    task,
    labels: {},
    agent,
    attempt,
    steps: ids,
    grading: ids,
    model: null,
    effort: null,
    sandbox: "host",
    metered: true,
    warnings: [],
    ...(review && { variant: "self-review" }),
    ...rest,
  };
  const outcomes = steps.map(({ passes, score = passes ? 1 : 0, detail = {} }) =>
    passes ? { status: "passed", score, detail } : { status: "failed", score, tag: "TESTS_FAILED", detail },
  );
  const events = steps.flatMap(({ ending, stage, files = {} }, index) => {
    const step = ids[index];
    addFiles(run, within(`trials/${plan.id}/${step}`, files));
    const spent = (costUsd) => ({
      type: "spent",
      step,
      by: "agent",
      call: callOf(plan.model, costUsd / steps.length),
    });
    const audited = (audit, by, label) => ({ type: "audited", step, result: { audit, by, key: "", label } });
    const diagnosis = {
      stage,
      reason: "It looked elsewhere.",
      steps: [1],
      coverage: [],
      basis: "gold",
      parts: 1,
    };
    return [
      spent(cost),
      review && { ...spent(review), review: true },
      { type: "delivered", step, turn: TURN, delivery: { snapshot: "", artifacts: "", message: "" } },
      { type: "graded", step, outcome: outcomes[index] },
      ending && audited("ending", "rule:endings/1", { ending, reason: "" }),
      stage && audited("diagnosis", "scripted", diagnosis),
    ].filter(Boolean);
  });
  const outcome = outcomes.find(({ status }) => status === "failed") ?? outcomes[0];
  events.push({
    type: "finished",
    verdict: { outcome, steps: ids.map((id, index) => ({ id, outcome: outcomes[index] })) },
  });
  const entries = [{ type: "planned", plan }, ...events.map((event) => ({ trial: plan.id, ...event }))];
  appendFileSync(join(run, "journal.jsonl"), entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
}

const TURN = {
  agentVersion: "1",
  startedAt: "2026-01-01T00:00:00Z",
  seconds: 90,
  limitSec: 3600,
  exit: { kind: "exited", code: 0 },
  blockedHosts: [],
  excerpt: "Finished.",
};

function callOf(model, costUsd) {
  return { model: model ?? "scripted", tokens: { input: 900, cached: 0, output: 70 }, costUsd };
}
