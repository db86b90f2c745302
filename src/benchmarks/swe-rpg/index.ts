import type { Benchmark } from "../../core/benchmark.ts";
import { passValue } from "../../core/result.ts";
import { hasColumn } from "../../lib/parse/dataset/rows.ts";
import { mean } from "../../lib/stats/estimates.ts";
import { shareOfTrials } from "../../lib/stats/trials.ts";
import { exportPredictions } from "../shared/patches/predictions.ts";
import { RESOLVE_RATES, strictNotes, strictValue } from "../shared/patches/strict-score.ts";
import { readInstances } from "../shared/patches/task.ts";
import { readInstance } from "./rows.ts";
import { scoreStatuses } from "./score.ts";

/** Unknown until an audit with a judge has diagnosed the trials. */
const DIAGNOSED = [
  "requirement_failures",
  "planning_failures",
  "implementation_failures",
  "verification_failures",
  "coverage",
];

export const sweRpg: Benchmark = {
  name: "swe-rpg",
  summary: "SWE-RPG: issues with gold clarifications and plans, to tell at which stage an agent went wrong",
  columns: ["resolve_rate", "strict_resolve_rate"],
  datasets: [
    {
      name: "swe-rpg",
      summary: "SWE-RPG: 163 issues in 31 Python and Java repositories, with their gold",
      host: "github",
      repository: "Xin-Zhou-smu/SWE-RPG-Bench",
      revision: "688ed7918cbcabe6c9d9b9f393fad1053b286dd9",
      path: "data/benchmark.jsonl",
      fetches: "repository",
      sha256: "90c3f55fe74a111daad93d017d38a834136411678f0f9b03e0193cd076ef35a2",
    },
  ],
  presets: {
    paper: {
      settings: { attempts: 2, judges: ["openai:gpt-5.6-sol"] },
      headline: "strict_resolve_rate",
      tasks: { "swe-rpg": 163 },
      agents: ["claude-code", "codex", "opencode"],
      differences: [
        "The authors' prompt and limits are not public. The agent gets the issues' text, no network and one hour.",
        "The authors' judge prompt is not public, so the stages and the coverage are unofficial.",
        "The headline follows the rule that the paper states. The released evaluator, which may have given its figures, follows resolve_rate.",
      ],
    },
  },
  scorers: { statuses: scoreStatuses },
  recognises: (path) => hasColumn(path, ["rebuild_cmds", "test_cmds", "print_cmds", "working_dir"]),
  async load(path, warn, skipsBroken) {
    const goldOf = (await import("./gold.ts")).goldBeside(path, warn);
    return readInstances(path, (row) => readInstance(row, path, goldOf), skipsBroken);
  },
  metricInfo: RESOLVE_RATES,
  metrics: (trials) => ({
    resolve_rate: shareOfTrials(trials, passValue),
    strict_resolve_rate: shareOfTrials(trials, strictValue),
    ...Object.fromEntries(DIAGNOSED.map((metric) => [metric, mean([])])),
  }),
  notes: strictNotes,
  exports: exportPredictions,
};
