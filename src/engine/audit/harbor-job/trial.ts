import { readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../../core/errors.ts";
import { isWithin } from "../../../core/files.ts";
import type { Logger } from "../../../core/logger.ts";
import type { ModelCall } from "../../../core/model.ts";
import { decidingOutcome, type Outcome } from "../../../core/outcome.ts";
import type { TrialEvent, TrialPlan, TurnRecord, Verdict } from "../../../core/records.ts";
import type { Trace } from "../../../core/trace.ts";
import { finalMessageOf, parseTrace } from "../../../lib/parse/atif.ts";
import { isFile, readText } from "../../../lib/parse/text-file.ts";
import { outcomeOf, type Phases, rewardOf, type TrialResultFile, timedOut } from "./result.ts";

const TEST_LOG = "verifier/test-stdout.txt";
const LARGEST_LOG = 32 * 2 ** 20;

export interface History {
  events: TrialEvent[];
  /** What a run would have in each step's folder, by name. */
  files: Map<string, Record<string, string>>;
}

const EXCERPT_LENGTH = 300;

/** A job keeps no snapshot, so an imported delivery names no stored object and cannot be graded again. */
const NO_OBJECTS = { snapshot: "", artifacts: "", message: "" };

export function stepsOf(result: TrialResultFile): Map<string, Phases> {
  const steps = result.step_results ?? [];
  return new Map<string, Phases>(
    steps.length > 0 ? steps.map((step) => [step.step_name, step]) : [["main", result]],
  );
}

export function historyOf(folder: string, result: TrialResultFile, plan: TrialPlan, log: Logger): History {
  const history: History = { events: [], files: new Map() };
  const ran = [...stepsOf(result).values()];
  const outcomes = ran.map(outcomeOf);
  for (const [index, phases] of ran.entries()) {
    const [step = "", outcome] = [plan.steps[index], outcomes[index] as Outcome];
    const places = [
      ...(phases === result ? [] : [join(folder, "steps", step)]),
      ...(ran.length === 1 ? [folder] : []),
    ];
    const trajectory = readTrajectory(places, log);
    const message = finalMessageOf(trajectory?.trace ?? []);
    const testLog = readTestLog(places, folder);
    history.files.set(step, {
      "outcome.json": `${JSON.stringify(outcome, null, 2)}\n`,
      ...(trajectory && { "trajectory.json": trajectory.text, "message.txt": message }),
      ...(testLog && { [TEST_LOG]: testLog }),
    });

    const call = callsOf(phases, plan, trajectory?.trace);
    if (call) history.events.push({ type: "spent", step, by: "agent", call });
    if (trajectory || phases.agent_execution)
      history.events.push({
        type: "delivered",
        step,
        turn: turnOf(result, phases, message),
        delivery: NO_OBJECTS,
      });
    history.events.push({ type: "graded", step, outcome });
  }
  history.events.push({ type: "finished", verdict: verdictOf(result, plan, outcomes) });
  return history;
}

/** For people to read. An agent can leave a link in its place, which must not bring in this machine's files. */
function readTestLog(places: string[], trial: string): string | undefined {
  const path = places.map((place) => join(place, TEST_LOG)).find(isFile);
  return path && isWithin(realpathSync(path), realpathSync(trial)) && statSync(path).size <= LARGEST_LOG
    ? readFileSync(path, "utf8")
    : undefined;
}

function readTrajectory(places: string[], log: Logger): { text: string; trace: Trace } | undefined {
  const path = places.map((place) => join(place, "agent/trajectory.json")).find(isFile);
  if (!path) return undefined;
  try {
    const text = readText(path, 256);
    const trace = parseTrace(text);
    if (trace) return { text, trace };
    log.warn(`${path}: this is not an ATIF trajectory, so its step has a score and no ending.`);
  } catch (error) {
    log.warn(`${messageOf(error)} Its step has a score and no ending.`);
  }
  return undefined;
}

function turnOf({ agent_info, config }: TrialResultFile, phases: Phases, message: string): TurnRecord {
  const { started_at: start, finished_at: end } = phases.agent_execution ?? {};
  const seconds = Math.max(0, (Date.parse(end ?? "") - Date.parse(start ?? "")) / 1000) || 0;
  const { override_timeout_sec: limit, max_timeout_sec: cap } = config?.agent ?? {};
  const multiplier = config?.agent_timeout_multiplier ?? config?.timeout_multiplier ?? 1;
  const crashed = phases.exception_info?.exception_type === "NonZeroAgentExitCodeError";
  const code = Number(
    /\bexit (?:code )?(\d+)/.exec(phases.exception_info?.exception_message ?? "")?.[1] ?? 1,
  );
  return {
    agentVersion: agent_info.version ?? null,
    startedAt: start ?? "",
    seconds,
    // The job does not record the task's time limit. If it were taken from the trials that timed out, every trial
    // with a known limit would be one that timed out.
    limitSec: limit ? Math.min(limit, cap ?? limit) * multiplier : null,
    exit: timedOut(phases) ? { kind: "timeout" } : { kind: "exited", code: crashed ? code : 0 },
    blockedHosts: [],
    excerpt: message.slice(0, EXCERPT_LENGTH),
  };
}

/** A job has each step's totals, and not its calls. */
function callsOf(
  { agent_result: totals }: Phases,
  { model }: TrialPlan,
  trace: Trace | undefined,
): ModelCall | undefined {
  const { n_input_tokens: input, n_output_tokens: output, cost_usd: costUsd = null } = totals ?? {};
  if (typeof (input ?? costUsd) !== "number") return undefined;
  const cached = totals?.n_cache_tokens ?? 0;
  return {
    model: model ?? "unknown",
    // Some agents count cached input apart, against Harbor's rule.
    tokens:
      typeof input === "number"
        ? { input: input < cached ? input + cached : input, cached, output: output ?? 0 }
        : null,
    costUsd,
    count:
      trace?.filter(
        ({ source, text, reasoning, calls }) => source === "agent" && (text || reasoning || calls.length > 0),
      ).length ?? 0,
  };
}

function verdictOf(result: TrialResultFile, plan: TrialPlan, outcomes: Outcome[]): Verdict {
  const after = outcomes.at(-1)?.status === "error" ? "error" : "gate";
  const steps = plan.steps.map((id, index) => ({
    id,
    outcome: outcomes[index] ?? ({ status: "skipped", after } as const),
  }));
  const deciding = decidingOutcome(outcomes);
  if (deciding.status === "error") return { outcome: deciding, steps };
  if (result.reward_valid === false) return { outcome: outcomeOf(result), steps };
  const scores = outcomes.flatMap((outcome) => (outcome.status === "error" ? [] : outcome.score));
  const score = rewardOf(result) ?? scores.reduce((sum, each) => sum + each) / scores.length;
  const wasCutOff = deciding.status === "passed" && outcomes.length < steps.length;
  return {
    outcome: wasCutOff
      ? { status: "failed", score, tag: "TESTS_FAILED", detail: {} }
      : { ...deciding, score, detail: {} },
    steps,
  };
}
