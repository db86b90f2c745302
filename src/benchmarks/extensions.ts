import type { Agent, AgentRecipe } from "../core/agent.ts";
import type { Benchmark } from "../core/benchmark.ts";
import { BENCHMARKS } from "./registry.ts";

export interface Extensions {
  /** Your own benchmarks. They are asked about a source before the built-in ones. */
  benchmarks?: Benchmark[];
}

export function allBenchmarks({ benchmarks = [] }: Extensions): Benchmark[] {
  return [...benchmarks, ...BENCHMARKS];
}

type AgentDefinition = Omit<Agent, "usesModel"> & Partial<Pick<Agent, "usesModel">>;

/**
 * An agent for `run`: a recipe, as in holdout.toml, or one with a `work` function of its own. Unless that says
 * otherwise, it reaches a model only when the run names one.
 */
export function defineAgent(agent: AgentDefinition): Agent;
export function defineAgent(recipe: AgentRecipe): AgentRecipe;
export function defineAgent(agent: AgentDefinition | AgentRecipe): Agent | AgentRecipe {
  return "work" in agent ? { usesModel: "optional", fingerprint: agent.work.toString(), ...agent } : agent;
}

/** A benchmark for `loadTasks`, `run` and `report`. Unless it says otherwise, it has the common metrics alone. */
export function defineBenchmark(
  benchmark: Omit<Benchmark, "columns" | "metrics"> & Partial<Pick<Benchmark, "columns" | "metrics">>,
): Benchmark {
  return { columns: ["pass_rate", "mean_score"], metrics: () => ({}), ...benchmark };
}
