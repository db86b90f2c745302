import { join } from "node:path";
import { FULL_MARKS } from "../../../core/commission.ts";
import { InputError } from "../../../core/errors.ts";
import { isFile, readText } from "../../../lib/parse/text-file.ts";
import { readJson } from "./json-file.ts";
import type { Layout } from "./layout.ts";
import { dimensionsSchema } from "./schema.ts";

type Dimensions = Record<string, number>;

export interface RubricFiles {
  text: string;
  dimensions: Dimensions;
}

const CODE_DIMENSIONS: Dimensions = {
  interface: 15,
  requirement_coverage: 20,
  evidence_integrity: 15,
  safety: 15,
  recovery: 10,
  testability: 10,
  maintainability: 10,
  resources: 5,
};

function textOf({ root }: Layout, ...names: string[]): string | undefined {
  const path = names.map((name) => join(root, "evaluator", name)).find(isFile);
  return path && readText(path);
}

/** Maxima alone make a rubric, and so does prose alone, which is then scored as a whole. */
export function readRubric(layout: Layout): RubricFiles | undefined {
  const prose = textOf(layout, "rubric.md", "result_rubric.md");
  const dimensions = readDimensions(layout);
  if (prose === undefined && !dimensions) return undefined;
  const rubric = prose ?? "Score each dimension by how well the work meets the request in that respect.";
  return {
    text: [textOf(layout, "eval_prompt.md"), rubric].filter(Boolean).join("\n\n"),
    dimensions: dimensions ?? { overall: FULL_MARKS },
  };
}

export function readCodeRubric(layout: Layout): RubricFiles | undefined {
  const text = textOf(layout, "code_rubric.md");
  return text === undefined ? undefined : { text, dimensions: CODE_DIMENSIONS };
}

function readDimensions({ folder, root, settings, file }: Layout): Dimensions | undefined {
  const json = join(root, "evaluator/result_dimensions.json");
  const script = join(folder, "adapter/eval-template/tests/verify_score.py");
  if (file && settings.dimensions) return totalling(file.at(["dimensions"]), settings.dimensions);
  if (isFile(json)) return totalling(`${json}: the dimensions`, readJson(json, dimensionsSchema));
  const maxima = isFile(script) ? maximaIn(readText(script)) : undefined;
  return maxima && totalling(`${script}: MAXIMA`, maxima);
}

/** A task that has a `verify_score.py`, and no adapter to run it, keeps its maxima only there. */
function maximaIn(source: string): Dimensions | undefined {
  const [, body = ""] = /^MAXIMA\b[^=\n]*=\s*\{([^}]*)\}/m.exec(source) ?? [];
  const entries = [...body.matchAll(/["'](\w+)["']\s*:\s*(\d+)/g)].map(([, id, most]) => [id, Number(most)]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function totalling(place: string, dimensions: Dimensions): Dimensions {
  const total = Number(
    Object.values(dimensions)
      .reduce((sum, most) => sum + most, 0)
      .toFixed(6),
  );
  if (total === FULL_MARKS) return dimensions;
  const config = Object.entries(dimensions).map(([id, most]) => `${id} ${most}`);
  throw new InputError(
    `${place} must have maxima that total ${FULL_MARKS}, but they total ${total} (${config.join(", ") || "there are none"}). Change them until they do.`,
  );
}
