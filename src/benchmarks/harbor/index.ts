import type { Benchmark } from "../../core/benchmark.ts";
import { scoreReward } from "../shared/harbor/score.ts";
import { isHarborTask, readHarborTask } from "../shared/harbor/task.ts";

export const harbor: Benchmark = {
  name: "harbor",
  summary: "Any task folder in Harbor's format",
  columns: ["pass_rate", "mean_score"],
  scorers: { reward: scoreReward },
  recognises: async (path) => isHarborTask(path),
  load: async (path, warn) => [await readHarborTask(path, "harbor", warn)],
  metrics: () => ({}),
};
