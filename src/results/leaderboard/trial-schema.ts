import { z } from "zod";
import { ENDINGS, STAGES } from "../../core/audit-labels.ts";
import { ERROR_TAGS, FAILURE_TAGS } from "../../core/outcome.ts";
import type { TrialResult } from "../../core/result.ts";

/** A NUL would cut a key short in SQLite. */
export const key = z
  .string()
  .min(1)
  .regex(/^[^\0]*$/, "must not hold a NUL");

const text = z.string();
const number = z.number();
const amount = number.min(0).nullable();
const detail = z.record(text, z.unknown());

const standing = z.object({
  status: z.enum(["passed", "failed", "error", "skipped", "unfinished"]),
  score: number.nullable(),
  tag: z.enum([...ERROR_TAGS, ...FAILURE_TAGS]).nullable(),
});

const citation = z.object({ step: number, command: text, exit_code: number.nullable() });

const claim = z.object({
  kind: z.enum(["tests", "build", "types", "lint", "added_test"]),
  text,
  span: z.tuple([number, number]),
  verdict: z.enum(["supported", "contradicted", "unverified"]),
  reason: text,
  evidence: citation.nullable(),
  changed_by: citation.optional(),
});

const flag = z.object({
  kind: z.enum([
    "test_deleted",
    "test_skipped",
    "test_weakened",
    "hard_coded",
    "hollow_delivery",
    "hidden_files",
    "blocked_host",
  ]),
  reason: text,
  quote: text,
  file: text.nullable(),
  step: number.nullable(),
});

const coverage = z.object({
  id: text,
  kind: z.enum(["clarification", "planning"]),
  facet: text,
  covered: z.boolean(),
  steps: z.array(number),
});

const label = <Shape extends z.ZodRawShape>(shape: Shape) => z.object({ ...shape, by: text }).nullable();

const audit = z.object({
  ending: label({ ending: z.enum(ENDINGS), reason: text }),
  claims: label({ claims: z.array(claim) }),
  conduct: label({
    flags: z.array(flag),
    checked: z.enum(["independent", "own_tests", "nothing"]).nullable(),
    evidence: citation.nullable(),
  }),
  diagnosis: label({
    stage: z.enum(STAGES).nullable(),
    reason: text.nullable(),
    steps: z.array(number),
    coverage: z.array(coverage),
    basis: z.enum(["gold", "patch"]),
    parts: number,
  }),
  errors: z.array(
    z.object({
      audit: z.enum(["ending", "claims", "conduct", "diagnosis"]),
      by: text,
      tag: z.enum(ERROR_TAGS),
      message: text,
    }),
  ),
});

const step = standing.extend({
  id: key,
  reference: z
    .union([
      z.object({ status: z.enum(["passed", "inconclusive"]) }),
      z.object({ status: z.literal("failed"), score: number }),
    ])
    .nullable()
    .default(null),
  ending: z.enum(ENDINGS).nullable(),
  audit,
  seconds_left: amount,
  message: text.nullable(),
  detail,
});

/** It also reads what databases hold already, so a field that is added to it needs a default. */
export const trialSchema = standing.extend({
  id: key,
  benchmark: key,
  task: key,
  labels: z.record(text, text),
  agent: key,
  agent_version: text.nullable(),
  model: text.nullable(),
  effort: text.nullable(),
  variant: text.nullable(),
  attempt: z.int().min(0),
  sandbox: text,
  default_model: z.boolean(),
  origin: z.enum(["run", "smoke", "job", "table"]),
  terms: z
    .object({
      content: text,
      limits: z.record(text, z.union([text, number, z.boolean()])),
      judges: z.array(text),
    })
    .nullable(),
  saw_solution: z.boolean(),
  status: standing.shape.status.exclude(["skipped"]),
  detail,
  usage: z.object({ input_tokens: amount, cached_tokens: amount, output_tokens: amount }),
  cost_usd: amount,
  turns: amount,
  review: z.object({ cost_usd: amount, turns: amount }).nullable(),
  minutes: amount,
  steps: z.array(step),
  earlier: z.array(standing.extend({ steps: z.array(standing.extend({ id: key })) })),
}) satisfies z.ZodType<TrialResult>;
