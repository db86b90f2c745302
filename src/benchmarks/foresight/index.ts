import type { Benchmark, SkipsBroken } from "../../core/benchmark.ts";
import { passValue } from "../../core/result.ts";
import type { Task } from "../../core/task.ts";
import { hasColumn } from "../../lib/parse/dataset/rows.ts";
import { isFolder } from "../../lib/parse/text-file.ts";
import { shareOfTrials } from "../../lib/stats/trials.ts";
import { scoreReward } from "../shared/harbor/score.ts";
import { exportPredictions } from "../shared/patches/predictions.ts";
import { RESOLVE_RATES, strictNotes, strictValue } from "../shared/patches/strict-score.ts";
import { readInstances } from "../shared/patches/task.ts";
import { HELPER_SOURCE, helpersFor } from "./helpers.ts";
import { FORESIGHT_METRIC_INFO, foresightMetrics, foresightNotes, nopBaseline } from "./metrics.ts";
import { isMinedPair, readMinedPair, scoreShare } from "./mined.ts";
import { PAPER } from "./paper.ts";
import { readFix, readPair } from "./rows.ts";
import { ANTICIPATION, REPORTS, scoreJunit } from "./score.ts";

function readWith(read: typeof readPair, path: string, skipsBroken?: SkipsBroken): Promise<Task[]> {
  const helpers = helpersFor(path);
  return readInstances(path, (row) => read(row, path, helpers), skipsBroken);
}

export const foresight: Benchmark = {
  name: "foresight",
  summary: "Foresight-SWE, and mined pairs: does a change avoid the defect that a later one fixed?",
  columns: [
    "resolve_rate",
    "strict_resolve_rate",
    "foresight_resolve_rate",
    "anticipation_score",
    "anticipation_if_resolved",
  ],
  datasets: [
    {
      name: "foresight",
      summary: "Foresight-SWE: 212 changes, each with the later fix of a defect that it left",
      host: "huggingface",
      repository: "shaswat123/Foresight-SWE",
      revision: "main",
      path: "data/verified.jsonl",
      fetches: "file",
      companion: HELPER_SOURCE,
    },
  ],
  presets: { paper: { ...PAPER, headline: "foresight_resolve_rate" } },
  scorers: { junit: scoreJunit, reward: scoreReward, share: scoreShare },
  logs: [REPORTS.pr1, REPORTS.anticipation],
  recognises: async (path) =>
    isMinedPair(path) ||
    hasColumn(path, ["ANTICIPATION_FAIL_TO_PASS", "anticipation_test_files", "pr2_head_sha"]),
  load: async (path, warn, skipsBroken) =>
    isFolder(path) ? [await readMinedPair(path, warn)] : readWith(readPair, path, skipsBroken),
  metricInfo: FORESIGHT_METRIC_INFO,
  metrics: foresightMetrics,
  figures: [ANTICIPATION, "untouched_score"],
  baselines: nopBaseline,
  notes: foresightNotes,
  exports: exportPredictions,
};

/** It reads the same rows as `foresight`, so it is chosen only by `--benchmark`. */
export const foresightFix: Benchmark = {
  name: "foresight-pr2",
  summary: "Foresight-SWE's later fixes as tasks of their own, with the defect described",
  columns: ["resolve_rate", "strict_resolve_rate"],
  presets: { paper: PAPER },
  scorers: { junit: scoreJunit },
  logs: [REPORTS.anticipation],
  recognises: async () => false,
  load: (path, _warn, skipsBroken) => readWith(readFix, path, skipsBroken),
  metricInfo: RESOLVE_RATES,
  metrics: (trials) => ({
    resolve_rate: shareOfTrials(trials, passValue),
    strict_resolve_rate: shareOfTrials(trials, strictValue),
  }),
  notes: strictNotes,
  exports: exportPredictions,
};
