import type { TrialResult } from "./result.ts";

/** The name of the patch among a delivery's artifacts. */
export const PATCH_FILE = "patch.diff";

/** Work that was done elsewhere: the artifacts of a delivery, by name. It takes the place of an agent's turn. */
export type ImportedDelivery = Record<string, string>;

/** A trial, with the files that its last step stored. */
export interface StoredTrial extends TrialResult {
  /** By its path in the step's folder. */
  file(path: string): string | null;
}

/** One attempt by one agent at each of some tasks, which is what other harnesses call a run. */
export interface RunExport {
  /** The agent and its model, as one file name. */
  author: string;
  attempt: number;
  trials: StoredTrial[];
  /** Every task that was asked for, with a trial or without. */
  tasks: string[];
}
