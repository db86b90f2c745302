import { join } from "node:path";
import { type CaseRun, type Placement, WORKSPACE } from "../../../core/commission.ts";
import { InputError } from "../../../core/errors.ts";
import { PATHS } from "../../../core/paths.ts";
import type { Check, Environment } from "../../../core/task.ts";
import { isFile, isFolder, readText } from "../../../lib/parse/text-file.ts";
import { openTaskFolder } from "./builder.ts";
import { FAMILY_RULES } from "./families.ts";
import { type Evaluator, NOTES } from "./hooks.ts";
import { type Case, type Layout, PLACEHOLDER, SETTINGS } from "./layout.ts";
import type { RubricFiles } from "./rubrics.ts";

/** What a case's scorer is given. */
export interface CaseData {
  /** How messages call the evaluator. */
  evaluator: string;
  request: string;
  rubric?: RubricFiles;
}

/** Files of a case that its delivery never sees. */
const ANSWERS = "/expected*\n";
const MOST_CALLS = 300;
const MOST_SEARCHES = 1000;
const NO_EVALUATOR: Evaluator = { scorer: "printed", name: "", command: () => "echo {}", needs: [] };

export function fillPlaceholders(command: string, id = ""): string {
  const places: Record<string, string> = {
    case: `${WORKSPACE.cases}/${id}`,
    output: WORKSPACE.output,
    delivery: WORKSPACE.delivery,
    evaluator: PATHS.tests,
  };
  return command.replace(
    PLACEHOLDER,
    (word, name: string) => (Object.hasOwn(places, name) && places[name]) || word,
  );
}

export function searchesOf({ settings, manifest }: Layout): number {
  return settings.runtime.max_searches ?? (manifest.tier === "T2" ? MOST_SEARCHES : 0);
}

export async function readChecks(
  layout: Layout,
  environment: Environment,
  evaluator: Evaluator = NO_EVALUATOR,
  rubric?: RubricFiles,
): Promise<Check[]> {
  const { folder, root, manifest, settings, file, contract } = layout;
  const { own, caseSec } = FAMILY_RULES[manifest.family];
  const run = settings.run ?? own?.run;
  if (!run)
    throw new InputError(
      `${join(folder, SETTINGS)}: run is missing, and an Editing commission has no default. Write, for example, run = "./product {case} {output}".`,
    );
  const evaluatorFolder = join(root, "evaluator");
  if (!isFolder(evaluatorFolder) && settings.evaluate?.includes("{evaluator}"))
    throw new InputError(
      `${file?.at(["evaluate"])} uses {evaluator}, but there is no ${evaluatorFolder}. Create it.`,
    );
  // A validator's own code says what /tests holds, and which files the output must have.
  const isValidator = evaluator.scorer === "validator";
  const tests =
    isFolder(evaluatorFolder) && !isValidator ? [await openTaskFolder(layout, evaluatorFolder)] : [];
  const code: Placement[] = [];
  for (const [at, path] of Object.entries(evaluator.code ?? {}))
    code.push({ at, files: await openTaskFolder(layout, path) });
  const usualOutputs = settings.run ? (settings.evaluate ? [] : ["*"]) : (own?.outputs ?? []);
  const budgets = Array.isArray(contract?.fixed_space) ? undefined : contract?.fixed_space?.budgets;
  const config: Omit<CaseRun, "command" | "inputs" | "withheld"> = {
    timeoutSec: manifest.protocol.case_timeout_sec ?? caseSec,
    outputs: settings.outputs ?? (isValidator ? [] : usualOutputs),
    model: null,
    budget: {
      calls: settings.runtime.max_calls ?? budgets?.runtime_model_calls ?? MOST_CALLS,
      tokens: settings.runtime.max_tokens ?? budgets?.runtime_tokens,
      searches: searchesOf(layout),
    },
    routes: { AGENTSWE_RESPONSES_BASE_URL: "/responses", GATEWAY_RESPONSES_ENDPOINT: "/responses" },
    evaluatesOnHost: evaluator.onHost,
    ...(isValidator && { evaluatorGatesLinks: true }),
  };

  const toCheck = async (each: Case): Promise<Check> => {
    const { id, visibility } = each;
    const at = `${WORKSPACE.cases}/${id}`;
    const input = join(each.folder, "input.md");
    const request = isFile(input) ? readText(input) : "";
    const row = { id, source: contract?.benchmark_id ?? layout.name, case_id: id, instruction: request };
    const rows = run.includes("input.jsonl")
      ? [{ at, files: { texts: { "input.jsonl": `${JSON.stringify(row)}\n` } } }]
      : [];
    const notes = evaluator.notes ? [{ at: NOTES, files: { texts: evaluator.notes } }] : [];
    const first: CaseRun = {
      ...config,
      command: fillPlaceholders(run, id),
      fixture: evaluator.fixture?.(each),
      judging: evaluator.judging?.(each),
      inputs: [
        ...rows,
        { at, files: await openTaskFolder(layout, each.folder, ANSWERS) },
        ...(evaluator.inputs ?? []),
      ],
      withheld: [{ at, files: await openTaskFolder(layout, each.folder) }, ...code, ...notes],
    };
    return {
      id,
      visibility,
      scorer: evaluator.scorer,
      data: { evaluator: evaluator.name, request, rubric } satisfies CaseData,
      probe: {
        first,
        tests,
        place: { kind: "sealed", environment },
        command: fillPlaceholders(evaluator.command(each), id),
        timeoutSec:
          settings.evaluate_timeout_sec ??
          evaluator.timeoutSec ??
          (evaluator.scorer === "printed" ? 600 : 3600),
        network: environment.network,
        env: evaluator.env ?? {},
        ...(isValidator && { user: "root" }),
      },
    };
  };
  const checks: Check[] = [];
  for (const each of layout.cases) checks.push(await toCheck(each));
  return checks;
}
