import type { Benchmark } from "../../core/benchmark.ts";
import type { Dataset } from "../../core/dataset.ts";
import { passValue } from "../../core/result.ts";
import { hasColumn } from "../../lib/parse/dataset/rows.ts";
import { shareOfTrials } from "../../lib/stats/trials.ts";
import { RESOLVE_RATES, strictNotes, strictValue } from "../shared/patches/strict-score.ts";
import { readInstances } from "../shared/patches/task.ts";
import { exportRun } from "./exports.ts";
import { readInstance } from "./rows.ts";
import { scoreLog, TEST_LOG } from "./score.ts";

const ON_HUB = { host: "huggingface", path: "data/test-00000-of-00001.parquet", fetches: "file" } as const;

const DATASETS: Dataset[] = [
  {
    ...ON_HUB,
    name: "swe-bench",
    summary: "SWE-bench Verified: 500 issues in 12 Python repositories",
    repository: "SWE-bench/SWE-bench_Verified",
    revision: "78f471bf655a3137b2e8a75af1501690ec009ec3",
    sha256: "030cfd7f2a704c4c0226e7f104c725a3b41230b1d3517f9c915ad7ea5be3fa25",
  },
  {
    ...ON_HUB,
    name: "swe-bench-lite",
    summary: "SWE-bench Lite: 300 issues in the same repositories",
    repository: "SWE-bench/SWE-bench_Lite",
    revision: "b0dde1093fe417d83b7184254edf8199c1f0dff5",
  },
  {
    ...ON_HUB,
    name: "swe-bench-multilingual",
    summary: "SWE-bench Multilingual: 300 issues in 41 repositories of other languages",
    repository: "SWE-bench/SWE-bench_Multilingual",
    revision: "846e647b9f33c0b51b739d005d13d85493c9af09",
  },
];

export const sweBench: Benchmark = {
  name: "swe-bench",
  summary: "SWE-bench, and any dataset with its rows",
  columns: ["resolve_rate", "strict_resolve_rate"],
  datasets: DATASETS,
  presets: {
    paper: {
      settings: { attempts: 1 },
      tasks: { "swe-bench": 500, "swe-bench-lite": 300, "swe-bench-multilingual": 300 },
      differences: [
        "SWE-bench fixes the grading only: each published result has its own agent, prompt and limits.",
        "The agent has no network and one hour.",
        "Hidden tests replace an agent's files at their paths, and a reset of no files does not undo the image's setup.",
        "Tests run without the SYS_ADMIN capability, which a browser's own sandbox needs.",
      ],
    },
  },
  scorers: { log: scoreLog },
  logs: [TEST_LOG],
  recognises: (path) => hasColumn(path, ["FAIL_TO_PASS", "test_patch", "eval_script"]),
  load: (path, _warn, skipsBroken) => readInstances(path, (row) => readInstance(row, path), skipsBroken),
  metricInfo: RESOLVE_RATES,
  metrics: (trials) => ({
    resolve_rate: shareOfTrials(trials, passValue),
    strict_resolve_rate: shareOfTrials(trials, strictValue),
  }),
  notes: strictNotes,
  exports: exportRun,
};
