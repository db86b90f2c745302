import { resolve } from "node:path";
import { APPLYING } from "../../benchmarks/shared/patches/grading.ts";
import { readPredictions } from "../../benchmarks/shared/patches/predictions.ts";
import { findLogs } from "../../benchmarks/shared/patches/saved-logs.ts";
import { REFERENCE_PATCH } from "../../benchmarks/shared/patches/task.ts";
import type { Agent } from "../../core/agent.ts";
import { gatherProblems, InputError } from "../../core/errors.ts";
import { type ImportedDelivery, PATCH_FILE } from "../../core/submission.ts";
import { probesOf, type Task } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { counted } from "../../lib/text/words.ts";
import type { Context } from "../context.ts";
import { selectTasks } from "./selection.ts";
import { type LoadOptions, loadTasks } from "./tasks.ts";

/** Work that was done elsewhere, to grade in place of any agent's. */
export interface PredictionOptions {
  /** A file of patches, or `gold` for the dataset's own. */
  predictions?: string;
  /** A folder with one for each task, which holds its test logs. */
  logs?: string;
}

const GOLD = "gold";

interface ImportedPrediction {
  task: string;
  author: string;
  files: ImportedDelivery;
}

type Options = PredictionOptions & LoadOptions & { sources: string[]; only?: ReadonlySet<string> };

/** The paths in full, as a run stores them. */
export function pinPredictions({ predictions, logs }: PredictionOptions): PredictionOptions {
  return {
    predictions: predictions === GOLD ? GOLD : predictions && resolve(predictions),
    logs: logs && resolve(logs),
  };
}

/**
 * The chosen tasks, and for each author an agent that delivers that author's work. `undefined` if no work was
 * imported.
 */
export async function readImportedWork(
  options: Options,
  context: Context,
): Promise<{ tasks: Task[]; agents: Agent[] } | undefined> {
  const { predictions, logs } = options;
  if (predictions === undefined && logs === undefined) return undefined;
  if (predictions !== undefined && logs !== undefined)
    throw new InputError("--predictions and --logs: each is graded in a run of its own. Give one of them.");
  const all = await loadTasks(
    options.sources,
    {
      ...options,
      only: undefined,
      include: [],
      exclude: [],
      limit: undefined,
    },
    context,
  );
  const chosen = selectTasks(all, { ...options, limit: undefined }).filter(
    ({ name }) => options.only?.has(name) ?? true,
  );
  const work =
    logs === undefined ? await patchesFor(all, chosen, options, context) : logsFor(all, logs, context);

  // The limit counts tasks that have something to grade.
  const submitted = new Set(work.map(({ task }) => task));
  const graded = chosen.filter(({ name }) => submitted.has(name)).slice(0, options.limit);
  const tasks = options.limit === undefined ? chosen : graded;
  const what = logs === undefined ? "prediction" : "log";
  if (graded.length === 0)
    throw new InputError(
      `${predictions ?? logs}: there is no ${what} here for the chosen tasks. Choose others.`,
    );
  await gatherProblems(logs === undefined ? graded : [], assertTakesPatch);

  const byName = new Map(graded.map((task) => [task.name, task]));
  const agents = [...new Set(work.map(({ author }) => author))].flatMap((author) => {
    const own = work.filter((each) => each.author === author && byName.has(each.task));
    if (own.length > 0 && own.length < tasks.length)
      context.log.warn(
        `${author} has no ${what} for ${tasks.length - own.length} of ${counted(tasks.length, "task")}. Those count as failed. To grade only some tasks, choose them with --include.`,
      );
    return own.length > 0
      ? standIn(author, new Map(own.map(({ task, files }) => [task, files])), byName)
      : [];
  });
  return { tasks: logs === undefined ? tasks : tasks.map(withoutProbes), agents };
}

async function patchesFor(
  all: Task[],
  chosen: Task[],
  { predictions = GOLD }: Options,
  { log }: Context,
): Promise<ImportedPrediction[]> {
  const patches =
    predictions === GOLD
      ? await gatherProblems(chosen, (task) => ({ task: task.name, author: GOLD, patch: referenceOf(task) }))
      : await readPredictions(predictions, new Set(all.map(({ name }) => name)), log.warn);
  return patches.map(({ patch, ...rest }) => ({ ...rest, files: { [PATCH_FILE]: patch } }));
}

function referenceOf({ source, name, steps }: Task): string {
  const files = steps[0]?.solution?.files;
  const patch = files && "texts" in files ? files.texts[REFERENCE_PATCH] : undefined;
  if (patch !== undefined) return patch;
  const advice = files ? 'Run its solution with "holdout run -a oracle".' : "Leave it out with --exclude.";
  throw new InputError(`${source}: ${name} has no reference patch. ${advice}`);
}

function logsFor(all: Task[], root: string, { benchmarks, log }: Context): ImportedPrediction[] {
  const logsOf = ({ benchmark, source }: Task): readonly string[] => {
    const logs = benchmarks.find(({ name }) => name === benchmark)?.logs;
    if (logs) return logs;
    const able = benchmarks.filter((each) => each.logs).map(({ name }) => name);
    throw new InputError(
      `${source}: ${benchmark} cannot be graded from logs, as ${able.join(", ")} can. Grade its patches with --predictions.`,
    );
  };
  const wanted = new Map(all.map((task) => [task.name, logsOf(task)]));
  const { found, unknowns } = findLogs(root, wanted);
  const [first = []] = wanted.values();
  const [unknown] = unknowns;
  const others = `${counted(unknowns.length, "folder")} of logs, such as ${unknown}, for no task of the dataset`;
  if (found.length === 0)
    throw new InputError(
      `--logs ${root}: there is no TASK/${first[0]} below this folder${unknown ? `, only ${others}` : ""}. Name each log's folder by its instance_id.`,
    );
  if (unknown) log.warn(`Left out: ${others}.`);
  return found;
}

function assertTakesPatch(task: Task): void {
  if (task.steps.length > 1 || probesOf(task).length === 0)
    throw new InputError(
      `${task.source}: one patch cannot stand for the work on a ${task.benchmark} task. Give it to an agent with "holdout run".`,
    );
}

/** The logs are what a probe would have found, so no image and no test command is needed. */
export function withoutProbes({ refusal: _refusal, ...task }: Task): Task {
  const steps = task.steps.map((step) => ({
    ...step,
    checks: step.checks.map((check) => ({ ...check, probe: null })),
  }));
  return { ...task, steps };
}

function standIn(author: string, work: Map<string, ImportedDelivery>, tasks: Map<string, Task>): Agent {
  const agent: Agent = {
    name: author,
    usesModel: "optional",
    work: async () => ({ message: "" }),
    at(name) {
      const [files, step] = [work.get(name), tasks.get(name)?.steps[0]];
      if (!files || !step) return { ...agent, submission: {} };
      const own = { ...agent, fingerprint: digestOf(files) };
      const deliversPatch = step.artifacts.some(({ destination }) => destination === PATCH_FILE);
      return deliversPatch
        ? { ...own, submission: files }
        : { ...own, work: applying(files[PATCH_FILE] ?? "") };
    },
  };
  return agent;
}

/** Makes an agent that applies the patch, for a task whose delivery is its workspace. */
function applying(patch: string): Agent["work"] {
  const script = `${APPLYING}\ncat >"$kept/patch"\napply "$kept/patch" >&2; status=$?\nrm -rf "$kept"\nexit $status`;
  return async (turn) => {
    if (patch.trim()) await turn.run({ script, stdin: patch });
    return { message: "" };
  };
}
