import { z } from "zod";
import type { Audit, Reference } from "../../core/audit.ts";
import { type Diagnosis, STAGES } from "../../core/audit-labels.ts";
import type { Judge } from "../../core/judge.ts";
import { askForJson } from "../../lib/parse/json-reply.ts";
import { excerpt } from "../prose.ts";
import { replyReader } from "../replies.ts";
import { briefOf, DIAGNOSE, pointId, TAKE_NOTES } from "./prompts.ts";
import { type Ask, TrajectoryReader } from "./reading.ts";
import { transcriptOf } from "./transcript.ts";

/** SWE-RPG's diagnosis, by a prompt of Holdout's own. */
export function diagnosisByJudge(
  judge: Judge,
): Audit<"diagnosis", "trace" | "diff" | "reference" | "passed"> {
  return {
    name: "diagnosis",
    by: judge.model,
    fingerprint: DIAGNOSE + TAKE_NOTES,
    sees: ["trace", "diff", "reference", "passed"],
    async label({ trace, diff, reference, passed }, asking) {
      if (!trace) throw new Error("Its trajectory.json is missing, or cannot be read.");
      const brief = briefOf(reference, passed);
      const ask: Ask = (system, trajectory, schema) =>
        askForJson(judge, { ...asking, system, prompt: `${brief}\n\n${trajectory}` }, replyReader(schema));
      const ids = new Set(trace.map(({ id }) => id));
      const cited = z
        .array(z.number().refine((id) => ids.has(id), { error: ({ input }) => `there is no step ${input}` }))
        .default([]);

      const reading = new TrajectoryReader(ask, cited);
      const reply = await reading.conclude(transcriptOf(trace, diff), replySchema(reference, passed, cited));
      return {
        stage: passed ? null : (reply.stage ?? null),
        reason: passed ? null : excerpt(reply.reason ?? "", 600),
        steps: passed ? [] : reply.steps,
        coverage: reference.points.map(({ kind, facet }, index) => {
          const { covered = false, steps = [] } =
            reply.coverage.find(({ id }) => id === pointId(index)) ?? {};
          return { id: pointId(index), kind, facet, covered, steps };
        }),
        basis: reference.points.length > 0 ? "gold" : "patch",
        parts: Math.max(1, reading.parts),
      };
    },
  };
}

interface Reply {
  stage?: Diagnosis["stage"];
  reason?: string | null;
  steps: number[];
  coverage: { id: string; covered: boolean; steps: number[] }[];
}

function replySchema({ points }: Reference, passed: boolean, cited: z.ZodType<number[]>): z.ZodType<Reply> {
  const point = z
    .object({ id: z.string(), covered: z.boolean(), steps: cited })
    .refine(({ covered, steps }) => !covered || steps.length > 0, "a covered point must cite a step");
  const answersAll = (coverage: Reply["coverage"]): boolean =>
    points.every((_, index) => coverage.filter(({ id }) => id === pointId(index)).length === 1);
  return z
    .object({
      stage: passed ? z.enum(STAGES).nullish() : z.enum(STAGES),
      reason: z.string().nullish(),
      steps: cited.refine((steps) => passed || steps.length > 0, "the stage must cite a step"),
      coverage: z.array(point).default([]),
    })
    .refine(({ coverage }) => answersAll(coverage), "coverage must answer every gold point once");
}
