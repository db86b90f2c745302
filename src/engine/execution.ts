import type { TrialRecord } from "../core/records.ts";
import type { LeftOut } from "../core/result.ts";
import type { RunStore } from "../core/store.ts";
import type { Secret } from "../lib/secrets/rules.ts";
import type { AuditorOptions } from "./audit/auditor.ts";
import type { ClusterOptions, RunOptions } from "./config/options.ts";
import type { LocalRun } from "./local.ts";
import type { PlannedTrial } from "./plan/plan.ts";
import type { Prepared } from "./plan/prepare.ts";
import type { ReadyTasks } from "./plan/ready-tasks.ts";
import type { RunFolder } from "./store/run-folder.ts";
import type { RunDependencies } from "./to-trial.ts";

export interface Execution {
  out: string;
  /** What the trials came from, newest first. */
  prepared: (ReadyTasks & Partial<Prepared>)[];
  trials: PlannedTrial[];
  /** Secrets that stored deliveries may hold, and that no task or agent of this command has. */
  secrets?: Secret[];
  /** The settings to keep for `resume`. */
  command?: object;
  /** Settings that take the place of those that the run's earlier commands were given. */
  amendments?: object;
  /** Grades what is stored, and calls no agent: the deliveries whose tests have changed, or all. */
  regrades?: "changed" | "all";
  /** Replaces the default of running each trial once, on this machine. */
  runTrials?(
    store: RunStore,
    runAll: (trials: PlannedTrial[], phases: LocalRun["phases"]) => Promise<void>,
  ): Promise<void>;
}

/** What a command has left in a run folder. */
export interface RunResult {
  out: string;
  records: TrialRecord[];
  /** The pairings that were asked for and cannot work. */
  leftOut?: LeftOut[];
}

/** What every command that runs trials takes. */
export type ExecutionOptions = ClusterOptions & Pick<RunOptions, "parallel" | "budget">;

export type AuditorSettings = Omit<AuditorOptions, "judges">;

/** A run whose folder is open and knows its trials. Either engine takes it from here. */
export interface OpenRun {
  store: RunFolder;
  dependencies: RunDependencies;
  auditing: AuditorSettings;
  records: TrialRecord[];
}
