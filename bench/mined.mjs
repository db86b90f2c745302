import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { timeHarbor } from "./harbor.mjs";
import { scriptedModel } from "./internals.mjs";
import { folder, holdoutRun, MAIN, median, ms, row, run } from "./measure.mjs";
import { LANGUAGES, repositoryIn } from "./repositories.mjs";

const TRIALS = 5;
const WORK_MS = 10_000;
const AGENTS = { Python: ["claude-code", "anthropic:claude-sonnet-4-6"], Node: ["codex", "openai:gpt-5.5"] };

function edited(task, name, edit) {
  const copy = join(folder(), "task");
  cpSync(task, copy, { recursive: true });
  writeFileSync(join(copy, name), edit(readFileSync(join(copy, name), "utf8")));
  return copy;
}

/** The model is a script, which has the agent run each command that the instruction holds. */
function withCommands(task, commands) {
  return edited(
    task,
    "instruction.md",
    (text) => text + commands.map((command) => `\nRUN<<${command}>>\n`).join(""),
  );
}

/** For each trial, its whole time by the journal, and how much of that was the agent's and the repository's tests'. */
function timesOf({ out, trials }) {
  const events = readFileSync(join(out, "journal.jsonl"), "utf8").trim().split("\n").map(JSON.parse);
  return trials.map(({ id }) => {
    const event = (type) => events.find((each) => each.trial === id && each.type === type);
    const tests = JSON.parse(readFileSync(join(out, "trials", id, "main/verifier/results.json"), "utf8"));
    const whole = Date.parse(event("finished").at) - Date.parse(event("started").at);
    const work = (event("delivered").turn.seconds + tests.seconds) * 1000;
    return { whole, work, own: whole - work };
  });
}

const medianBy = (times, key) => median(times.map((each) => each[key]));

async function besideHarbor(language, task) {
  // To cut the network, Harbor would pull and start a sidecar as well.
  const online = edited(task, "task.toml", (text) => text.replace('"no-network"', '"public"'));
  const harbor = await timeHarbor(online, { trials: 3, atOnce: 1 }).catch(
    (error) => void console.error(`No Harbor: ${error.message}`),
  );
  if (!harbor) return [];
  const alone = { flags: ["-a", "oracle", "-n", "1"] };
  const own = medianBy(timesOf(await holdoutRun(task, "bubblewrap", 3, alone)), "whole");
  const what = `Harbor ${harbor.version} / Holdout, with oracle on the ${language} task`;
  return [row(what, `${ms(harbor.verdict)} to a verdict / ${ms(own)}`, harbor.verdict / own)];
}

async function measure(language, model) {
  const { path, testCommand } = await repositoryIn(language);
  const mining = [path, "-o", join(folder(), "tasks"), "--no-screen", "--export", "--sandbox", "bubblewrap"];
  const [task] = JSON.parse(await run([process.execPath, MAIN, "mine", ...mining, "--json"])).tasks;
  const patch = readFileSync(join(task.path, "solution/change.patch")).toString("base64");
  const solved = withCommands(task.path, [`echo ${patch} | base64 -d | git apply`, testCommand]);
  const unsolved = withCommands(task.path, ["git status", testCommand]);

  const [agent, modelName] = AGENTS[language];
  const flags = ["-a", agent, "-m", modelName, "-n", "1"];
  const env = { ...process.env, ...model.env, HOLDOUT_CACHE: join(folder(), "cache") };
  const attempt = (source, count, status) => holdoutRun(source, "bubblewrap", count, { flags, status, env });
  model.delayMs = 0;
  const cold = await attempt(solved, 1, "passed");
  const callsBefore = model.sent.calls;
  const warm = await attempt(solved, 1, "passed");
  // The model takes as long to answer as brings the agent and the tests to ten seconds.
  model.delayMs = Math.max(0, WORK_MS - timesOf(warm)[0].work) / (model.sent.calls - callsBefore);
  const passing = timesOf(await attempt(solved, TRIALS, "passed"));
  const [firstFailure, failing] = timesOf(await attempt(unsolved, 2, "failed"));

  const [own, whole] = [medianBy(passing, "own"), medianBy(passing, "whole")];
  return [
    row(
      `Holdout's share of a mined ${language} trial with ${agent}, in %`,
      `${ms(own)} / ${ms(whole)}; ${ms(firstFailure.own)} at a task's first failure`,
      (100 * own) / whole,
      { atMost: 5 },
      (100 * failing.own) / failing.whole,
    ),
    row(
      "Its first run, on a cold cache / a warm one",
      `${ms(cold.wholeMs)} / ${ms(warm.wholeMs)}`,
      cold.wholeMs / warm.wholeMs,
    ),
    ...(await besideHarbor(language, task.path)),
  ];
}

export async function mined() {
  const model = await scriptedModel(() => sleep(model.delayMs, false));
  try {
    const rows = [];
    for (const language of LANGUAGES) rows.push(...(await measure(language, model)));
    return rows;
  } finally {
    model.close();
  }
}
