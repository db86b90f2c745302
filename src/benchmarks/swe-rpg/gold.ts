import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parse } from "yaml";
import { messageOf } from "../../core/errors.ts";
import {
  CLARIFICATION_CATEGORIES,
  type Clarification,
  type ClarificationCategory,
  type Gold,
  PLAN_DIMENSIONS,
  type PlanDimension,
  type PlanStep,
} from "../../core/gold.ts";
import { isFolder, readText } from "../../lib/parse/text-file.ts";

// The keys of the published YAML are not documented, so points are found by their shape and by the words in their keys.

const FOLDER = "mid-groundtruths";

const CATEGORY_WORDS: Record<ClarificationCategory, RegExp> = {
  functional_intent: /functional|intent/i,
  business_semantics: /business/i,
  technical_context: /technical/i,
  interface_protocol: /interface|protocol/i,
  structure_conventions: /convention|naming|(?<!data.?)structure/i,
  data_structure_semantics: /data/i,
};

const DIMENSION_WORDS: Record<PlanDimension, RegExp> = {
  goal: /goal|objective|purpose|intent|title|summary/i,
  location: /locat|file|where|target|path/i,
  approach: /approach|logic|how|action|implement|change|description/i,
  constraints: /constraint|invariant|edge/i,
  validation: /validat|verif|test|accept/i,
};

/** Finds an instance's gold in the folder beside the dataset's file. Gold that cannot be read costs a warning, never a task. */
export function goldBeside(
  dataset: string,
  warn: (message: string) => void,
): (id: string) => Gold | undefined {
  const folder = join(dirname(dataset), FOLDER);
  const names = isFolder(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const paths = new Map(names.map((name) => [basename(name), join(folder, name)]));
  const read = <Point>(name: string, find: (data: unknown) => Point[]): Point[] => {
    const path = paths.get(name);
    try {
      const points = path ? find(parse(readText(path), { uniqueKeys: false, logLevel: "error" })) : [];
      if (path && points.length === 0) throw new Error("it has no questions with answers, and no steps");
      return points;
    } catch (error) {
      warn(`${path}: the diagnosis goes without this gold (${messageOf(error).split("\n")[0]}).`);
      return [];
    }
  };
  return (id) => {
    const clarifications = read(`${id}_req_clarification_en.yaml`, (data) => clarificationsIn(data, null));
    const plan = read(`${id}_imple_logic_en.yaml`, stepsIn);
    return clarifications.length + plan.length > 0 ? { clarifications, plan } : undefined;
  };
}

function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === "object" && value !== null ? Object.entries(value) : [];
}

/** A category is named beside a question, or by a key or heading above it. */
function clarificationsIn(value: unknown, above: ClarificationCategory | null): Clarification[] {
  const entries = entriesOf(value);
  const textAt = (key: RegExp): string | undefined =>
    entries.flatMap(([name, item]) =>
      key.test(name) && !entriesOf(item).some(([, part]) => typeof part === "object")
        ? [pointsOf(item).join("\n")]
        : [],
    )[0];
  const category = categoryOf(textAt(/categor|^(type|dimension|class|name|id)$/i) ?? "") ?? above;
  const [question, answer] = [textAt(/^q$|question(_en)?$/i), textAt(/^a$|answer(_en)?$/i)];
  if (question && answer) return [{ category, question, answer }];
  return entries.flatMap(([name, item]) => clarificationsIn(item, categoryOf(name) ?? category));
}

function categoryOf(text: string): ClarificationCategory | null {
  const code = /(?<![a-z\d])C([1-6])(?!\d)/i.exec(text)?.[1];
  const byWords = CLARIFICATION_CATEGORIES.find((category) => CATEGORY_WORDS[category].test(text));
  return (code ? CLARIFICATION_CATEGORIES[Number(code) - 1] : byWords) ?? null;
}

/** The outermost mappings in a list that speak to two dimensions or more, or else the innermost anywhere. */
function stepsIn(value: unknown): PlanStep[] {
  const children = entriesOf(value).map(([, item]) => item);
  const listed = Array.isArray(value) ? children.flatMap((item) => toStep(item) ?? []) : [];
  if (listed.length > 0) return listed;
  const inner = children.flatMap(stepsIn);
  const own = toStep(value);
  return inner.length > 0 || !own ? inner : [own];
}

function toStep(value: unknown): PlanStep | undefined {
  const step: PlanStep = { goal: [], location: [], approach: [], constraints: [], validation: [] };
  for (const [name, item] of entriesOf(value)) {
    // From the last, since "implementation_constraints" is about constraints.
    const dimension =
      PLAN_DIMENSIONS.findLast((each) => name.includes(each)) ??
      PLAN_DIMENSIONS.findLast((each) => DIMENSION_WORDS[each].test(name));
    if (/patch|diff/i.test(name) && typeof item === "string") step.patch = item;
    else if (dimension) step[dimension].push(...pointsOf(item));
  }
  return PLAN_DIMENSIONS.filter((dimension) => step[dimension].length > 0).length >= 2 ? step : undefined;
}

/** A list's items are its points. A mapping is one point. */
function pointsOf(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(pointsOf);
  const parts = entriesOf(value).map(([name, item]) => `${name}: ${pointsOf(item).join(", ")}`);
  return [typeof value === "object" ? parts.join("; ") : String(value).trim()].filter(Boolean);
}
