import type { Benchmark } from "../core/benchmark.ts";
import type { TrialEvent, TrialRecord } from "../core/records.ts";
import type { SandboxName } from "../core/sandbox.ts";

/** What the command line needs of a run beyond its options. */
export interface RunHooks {
  /** What `auto` turns to where bubblewrap is missing. */
  fallbackSandbox?: SandboxName;
  /** Is told of the benchmarks that the tasks belong to, before anything runs, and may refuse them. */
  onBenchmarks?(benchmarks: Benchmark[]): void;
  /** Takes a missing key or sandbox, which is otherwise an error. The plan can then be read, and not run. */
  onLack?(message: string): void;
  onNotice?(message: string): void;
  onStart?(out: string, trials: TrialRecord[], parallel: number): void;
  onEvent?(trial: TrialRecord, event: TrialEvent): void;
}
