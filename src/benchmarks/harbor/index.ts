import type { Benchmark } from "../../core/benchmark.ts";
import { isHarborTask, readHarborTask } from "../../formats/harbor/task.ts";
import { scoreReward } from "../../scorers/reward.ts";

export const harbor: Benchmark = {
  name: "harbor",
  summary: "Any task folder in Harbor's format",
  columns: ["pass_rate", "mean_score"],
  scorers: { reward: scoreReward },
  recognises: async (path) => isHarborTask(path),
  load: async (path, warn) => [await readHarborTask(path, "harbor", warn)],
  metrics: () => ({}),
};
