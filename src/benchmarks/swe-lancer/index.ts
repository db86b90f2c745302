import { join } from "node:path";
import type { Benchmark } from "../../core/benchmark.ts";
import type { Dataset } from "../../core/dataset.ts";
import { PACKAGE_ROOT } from "../../lib/os/package.ts";
import { strictNotes, strictValue } from "../shared/patches/strict-score.ts";
import { accuracyAndEarnings, METRIC_INFO, toPricedAttempt } from "./earnings.ts";
import { icTask } from "./ic.ts";
import { scorePlaybook } from "./ic-score.ts";
import { managerBaselines, managerTask, scoreChoice } from "./manager.ts";
import { BENCHMARK_OF, hasRowsOf, isTable, readPricedRows } from "./table.ts";

/** One table holds both halves. */
const TABLE: Omit<Dataset, "name" | "summary"> = {
  host: "github",
  repository: "openai/frontier-evals",
  revision: "51052cede8cc608f95bb00346635e03759013e5a",
  path: "project/swelancer/all_swelancer_tasks.csv",
  fetches: "file",
  sha256: "5c3a6d4570b49be0d9fced98f5b32487420b16f25c98d6658830e31fa03f049a",
};

const EFFORT = "The preset sets no effort, so a model keeps its default, which may not be the published one.";

const { swe_manager: MANAGER, ic_swe: IC } = BENCHMARK_OF;

export const sweLancer: Benchmark = {
  name: MANAGER,
  summary: "SWE-Lancer's manager half: choose the proposal that the real manager chose",
  columns: ["accuracy", "earned"],
  labels: ["set", "proposals"],
  metricInfo: METRIC_INFO,
  fromScores: ["earned"],
  datasets: [
    {
      ...TABLE,
      name: MANAGER,
      summary: "SWE-Lancer Diamond: 265 manager tasks",
      sample: join(PACKAGE_ROOT, "examples/swe-lancer/sample.json"),
    },
  ],
  presets: {
    paper: {
      settings: { attempts: 1 },
      tasks: { [MANAGER]: 265 },
      differences: [
        "The model sees only text. The paper's could browse the repository.",
        "The prompt is Holdout's, with the same title, description, price and proposals.",
        "The choice is read from the reply, and not from manager_decisions.json.",
        EFFORT,
      ],
    },
  },
  scorers: { choice: scoreChoice },
  recognises: async (path) => (await isTable(path)) && hasRowsOf("swe_manager", path),
  load: (path, warn, skipsBroken) =>
    readPricedRows(path, "swe_manager", warn, (job) => managerTask(job, path), skipsBroken),
  metrics: (trials) => accuracyAndEarnings(trials.map(toPricedAttempt)),
  baselines: managerBaselines,
  notes: () => [
    "These scores do not compare with the SWE-Lancer paper's, whose models could browse the repository.",
  ],
};

export const sweLancerIc: Benchmark = {
  name: IC,
  summary: "SWE-Lancer's IC half: fix a priced issue, graded by a browser test",
  columns: ["accuracy", "earned", "strict_accuracy"],
  labels: ["set", "proposals"],
  metricInfo: METRIC_INFO,
  fromScores: ["earned"],
  datasets: [{ ...TABLE, name: IC, summary: "SWE-Lancer Diamond: the 198 IC tasks that run offline" }],
  presets: {
    paper: {
      settings: { attempts: 1, maxTurns: 40 },
      tasks: { [IC]: 198 },
      agents: [],
      differences: [
        "The paper had 237 tasks. Only the leaderboard's results are on the 198 that run offline.",
        "The prompt is Holdout's, with the same title, description and price, and the user tool is a command.",
        "The turn as a whole has a limit of 40 times 300 s, in place of 300 s for each action.",
        "The tests and the user tool run in a fresh container, which gets the changes below /app/expensify and no others.",
        EFFORT,
      ],
    },
  },
  scorers: { playbook: scorePlaybook },
  recognises: isTable,
  load: (path, warn, skipsBroken) =>
    readPricedRows(path, "ic_swe", warn, (job) => icTask(job, path), skipsBroken),
  metrics(trials) {
    const strict = accuracyAndEarnings(
      trials.map((trial) => ({ ...toPricedAttempt(trial), success: strictValue(trial) })),
    );
    return {
      ...accuracyAndEarnings(trials.map(toPricedAttempt)),
      strict_accuracy: strict.accuracy,
      strict_earned: strict.earned,
    };
  },
  notes: strictNotes,
};
