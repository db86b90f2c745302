import type { Benchmark } from "../core/benchmark.ts";

/** A benchmark for `loadTasks`, `run` and `report`. Unless it says otherwise, it has the common metrics alone. */
export function defineBenchmark(
  benchmark: Omit<Benchmark, "columns" | "metrics"> & Partial<Pick<Benchmark, "columns" | "metrics">>,
): Benchmark {
  return { columns: ["pass_rate", "mean_score"], metrics: () => ({}), ...benchmark };
}
