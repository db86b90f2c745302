import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { CLARIFICATION_CATEGORIES, type Gold } from "../../core/gold.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { isFile, readText } from "../../lib/parse/text-file.ts";

const points = z.array(z.string()).default([]);

const schema = z.object({
  clarifications: z
    .array(
      z.object({
        category: z.enum(CLARIFICATION_CATEGORIES).nullable().default(null),
        question: z.string(),
        answer: z.string(),
      }),
    )
    .default([]),
  plan: z
    .array(
      z.object({
        goal: points,
        location: points,
        approach: points,
        constraints: points,
        validation: points,
        patch: z.string().optional(),
      }),
    )
    .default([]),
});

/** A task's gold.json, if it has one. */
export function readGold(path: string): Gold | undefined {
  if (!isFile(path)) return undefined;
  const data = parseJson(readText(path));
  if (data === undefined)
    throw new InputError(`${path}: this is not valid JSON. Fix it, or remove the file.`);
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  throw new InputError(
    result.error.issues.map(
      (issue) => `${path}: ${issue.path.join(".")}: ${issue.message}. Fix it, or remove the file.`,
    ),
  );
}
