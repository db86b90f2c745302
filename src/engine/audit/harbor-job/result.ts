import { z } from "zod";
import { readRewards } from "../../../benchmarks/shared/harbor/read-reward.ts";
import { InputError } from "../../../core/errors.ts";
import type { ErrorTag, Outcome } from "../../../core/outcome.ts";
import { parseJson } from "../../../lib/parse/json.ts";
import { readText } from "../../../lib/parse/text-file.ts";

/** Harbor's versions and forks differ in what they leave out, so all but a trial's identity may be absent. */
const maybe = <Schema extends z.ZodType>(schema: Schema): z.ZodOptional<z.ZodNullable<Schema>> =>
  schema.nullish();
const [count, text] = [maybe(z.number()), maybe(z.string())];

const phases = z.object({
  agent_result: maybe(
    z.object({ n_input_tokens: count, n_cache_tokens: count, n_output_tokens: count, cost_usd: count }),
  ),
  verifier_result: maybe(z.object({ rewards: maybe(z.record(z.string(), z.unknown())) })),
  exception_info: maybe(
    z.object({
      exception_type: z.string(),
      exception_message: text,
      policy: maybe(z.object({ has_valid_reward: maybe(z.boolean()) })),
    }),
  ),
  reward_valid: maybe(z.boolean()),
  agent_execution: maybe(z.object({ started_at: text, finished_at: text })),
});

const stepName = z.string().regex(/^(?!\.\.?$)[^/\\\0]+$/, "must be the name of one folder");

const trialResult = phases.extend({
  task_name: z.string(),
  source: text,
  started_at: text,
  agent_info: z.object({
    name: z.string(),
    version: text,
    model_info: maybe(z.object({ name: z.string(), provider: text })),
  }),
  config: maybe(
    z.object({
      timeout_multiplier: count,
      agent_timeout_multiplier: count,
      agent: maybe(
        z.object({
          override_timeout_sec: count,
          max_timeout_sec: count,
          kwargs: maybe(z.record(z.string(), z.unknown())),
        }),
      ),
      environment: maybe(z.object({ type: text })),
    }),
  ),
  step_results: maybe(z.array(phases.extend({ step_name: stepName }))),
});

/** What Harbor records of one step, or of a trial without steps. */
export type Phases = z.output<typeof phases>;
export type TrialResultFile = z.output<typeof trialResult>;

export function readTrialResult(path: string): TrialResultFile {
  const advice = "Restore the file, or move its trial out of the job.";
  const json = parseJson(readText(path, 512));
  if (json === undefined) throw new InputError(`${path}: this is not JSON. ${advice}`);
  const { data, error } = trialResult.safeParse(json);
  if (data) return data;
  const [issue] = error.issues;
  throw new InputError(
    `${path}: this is not the result of a Harbor trial (${issue?.path.join(".") || "the file"}: ${issue?.message}). ${advice}`,
  );
}

export function rewardOf({ verifier_result }: Phases): number | undefined {
  const reading = readRewards(verifier_result?.rewards ?? {});
  return "score" in reading ? reading.score : undefined;
}

export function timedOut({ exception_info }: Phases): boolean {
  return exception_info?.exception_type === "AgentTimeoutError";
}

const OWNERS: [RegExp, ErrorTag][] = [
  [/Verifier|Reward|Tests/, "VERIFIER_ERROR"],
  [
    /Api|API|RateLimit|Connection|ServerError|BadRequest|Authentication|ModelNotFound|Overloaded/,
    "ADAPTER_ERROR",
  ],
];

/** By the rules of a run of Holdout's own, except that no control can be run on a verifier that gave no reward. */
export function outcomeOf(step: Phases): Outcome {
  const detail = step.verifier_result?.rewards ?? {};
  const reading = readRewards(detail);
  const { exception_type: type = "", exception_message: cause, policy } = step.exception_info ?? {};
  const owner = OWNERS.find(([pattern]) => pattern.test(type))?.[1];
  const isValid = step.reward_valid ?? policy?.has_valid_reward;
  if ("score" in reading && isValid !== false) {
    const { score } = reading;
    if (score >= 1) return { status: "passed", score, detail };
    // Only a job that does not say whether its reward counts is judged by the exception's name.
    if (isValid || owner !== "ADAPTER_ERROR")
      return { status: "failed", score, tag: timedOut(step) ? "TIMEOUT" : "TESTS_FAILED", detail };
  }
  if (type)
    return {
      status: "error",
      tag: owner ?? "HARNESS_ERROR",
      message: `${type}: ${cause?.slice(0, 2000) ?? ""}`,
    };
  const message =
    "problem" in reading
      ? `The job records no usable "reward" for it: ${reading.problem.replace(/ If that is meant.*/, "")}`
      : "The job marks its reward as invalid.";
  return { status: "error", tag: "VERIFIER_ERROR", message };
}
