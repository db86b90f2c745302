import type { Benchmark } from "../../core/benchmark.ts";
import { groupBy } from "../../lib/groups.ts";
import type { ReportedTrial, ResultSource } from "../viewer/source.ts";
import { type Bundle, PUSHED_FILES } from "./bundle.ts";
import { type Extras, pushedName, sawHeldOut, shareable } from "./shareable.ts";

type Evidence = Required<Pick<ResultSource, "files" | "brief">>;

/** What of a run may leave the machine. Without `evidence`, that is its scores and labels alone. */
export async function pack(
  trials: ReportedTrial[],
  benchmarks: readonly Benchmark[],
  evidence: Evidence | undefined,
  extras: Extras,
): Promise<Pick<Bundle, "trials" | "steps" | "tasks">> {
  const open = new Set(evidence ? trials.filter((trial) => !sawHeldOut(trial, extras)) : []);
  return {
    trials: trials.map((trial) =>
      shareable(
        trial,
        benchmarks.find(({ name }) => name === trial.benchmark),
        open.has(trial),
        extras,
      ),
    ),
    steps: evidence ? await stepsOf([...open], evidence) : [],
    tasks: evidence ? await tasksOf(trials, evidence) : [],
  };
}

async function stepsOf(trials: ReportedTrial[], evidence: Evidence): Promise<Bundle["steps"]> {
  const steps: Bundle["steps"] = [];
  for (const trial of trials) {
    // A turn that is still running has not been audited for access to hidden files.
    for (const { id } of trial.status === "unfinished" ? [] : trial.steps) {
      const texts = await evidence.files(trial, id);
      const [named, renamed] = [trial.agent, pushedName(trial.agent)].map(
        (name) => `"name": ${JSON.stringify(name)}`,
      );
      if (named && texts["trajectory.json"])
        texts["trajectory.json"] = texts["trajectory.json"].replace(named, () => renamed ?? "");
      const files = PUSHED_FILES.flatMap((name) => (name in texts ? [[name, texts[name]]] : []));
      if (files.length > 0) steps.push({ trial: trial.id, id, files: Object.fromEntries(files) });
    }
  }
  return steps;
}

async function tasksOf(trials: ReportedTrial[], evidence: Evidence): Promise<Bundle["tasks"]> {
  const tasks: Bundle["tasks"] = [];
  for (const [trial] of groupBy(trials, ({ benchmark, task }) => `${benchmark}/${task}`).values()) {
    const brief = await evidence.brief(trial);
    if (!brief) continue;
    // The defect and its tests are what a foresight pair holds out.
    const sequel = brief.sequel && { ...brief.sequel, defect: null, tests: [] as [] };
    tasks.push({ benchmark: trial.benchmark, name: trial.task, brief: { steps: brief.steps, sequel } });
  }
  return tasks;
}
