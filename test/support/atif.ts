import { z } from "zod";

const extra = z.record(z.string(), z.unknown()).optional();
const count = z.int().min(0).optional();

const step = z
  .strictObject({
    step_id: z.int(),
    source: z.enum(["system", "user", "agent"]),
    message: z.string(),
    timestamp: z.iso.datetime().optional(),
    reasoning_content: z.string().optional(),
    tool_calls: z
      .array(
        z.strictObject({ tool_call_id: z.string(), function_name: z.string(), arguments: extra.unwrap() }),
      )
      .optional(),
    observation: z
      .strictObject({
        results: z.array(z.strictObject({ source_call_id: z.string(), content: z.string(), extra })),
      })
      .optional(),
  })
  .refine(
    ({ source, tool_calls, reasoning_content }) => source === "agent" || !(tool_calls || reasoning_content),
  )
  .refine(({ observation, tool_calls }) =>
    (observation?.results ?? []).every((result) =>
      tool_calls?.some((call) => call.tool_call_id === result.source_call_id),
    ),
  );

const trajectory = z.strictObject({
  schema_version: z.literal("ATIF-v1.7"),
  session_id: z.string(),
  agent: z.strictObject({ name: z.string(), version: z.string(), model_name: z.string().optional() }),
  steps: z
    .array(step)
    .min(1)
    .refine((steps) => steps.every(({ step_id }, index) => step_id === index + 1)),
  final_metrics: z.strictObject({
    total_prompt_tokens: count,
    total_cached_tokens: count,
    total_completion_tokens: count,
    total_cost_usd: z.number().optional(),
    total_steps: count,
  }),
});

/** Throws unless the text keeps to ATIF, which rejects unknown fields. */
export function parseTrajectory(text) {
  return trajectory.parse(JSON.parse(text));
}
