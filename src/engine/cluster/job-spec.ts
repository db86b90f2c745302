// All that passes through Temporal. Workflows import this file, so it imports nothing.

/** `regrade` is the grade phase of a trial that was not attempted in this job. */
export type PhaseName = "attempt" | "grade" | "regrade" | "audit";

/** A job is a batch of a run's trials that is sent to Temporal, with the phases to run on them. */
export interface JobSpec {
  job: string;
  /** The address of the job's blob store. Run folders store it under this name. */
  depot: string;
  queue: string;
  phases: PhaseName[];
  trials: number;
  atOnce: number;
  /** How long a worker may be silent before its trials go to another. */
  silenceSec: number;
  /** The whole run's. */
  budgetUsd?: number;
}

export interface Assignment extends Pick<JobSpec, "job" | "depot"> {
  index: number;
}

/** Each resolves to why no more trials should start, or to `null`. */
export type Activities = Record<PhaseName, (assignment: Assignment) => Promise<string | null>>;

export const DEFAULT_QUEUE = "holdout";

/** Grading has a queue of its own, or it would wait behind every attempt of the run. */
export function gradingQueue(queue: string): string {
  return `${queue}-grading`;
}

export function workflowIdOf(job: string, part?: string): string {
  return ["holdout", job, ...(part ? [part] : [])].join("-");
}
