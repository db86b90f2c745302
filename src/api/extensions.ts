import { BENCHMARKS } from "../benchmarks/registry.ts";
import type { Agent } from "../core/agent.ts";
import type { Benchmark } from "../core/benchmark.ts";

export interface Extensions {
  /** Your own benchmarks. They are asked about a source before the built-in ones. */
  benchmarks?: Benchmark[];
}

export function allBenchmarks({ benchmarks = [] }: Extensions): Benchmark[] {
  return [...benchmarks, ...BENCHMARKS];
}

/** An agent for `run`. Unless it says otherwise, it reaches a model only when the run names one. */
export function defineAgent(agent: Omit<Agent, "usesModel"> & Partial<Pick<Agent, "usesModel">>): Agent {
  return { usesModel: "optional", fingerprint: agent.work.toString(), ...agent };
}

/** A benchmark for `loadTasks`, `run` and `report`. Unless it says otherwise, it has the common metrics alone. */
export function defineBenchmark(
  benchmark: Omit<Benchmark, "columns" | "metrics"> & Partial<Pick<Benchmark, "columns" | "metrics">>,
): Benchmark {
  return { columns: ["pass_rate", "mean_score"], metrics: () => ({}), ...benchmark };
}
