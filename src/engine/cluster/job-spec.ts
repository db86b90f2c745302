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

export type JobAddress = Pick<JobSpec, "job" | "depot" | "silenceSec">;

export interface Assignment extends JobAddress {
  index: number;
  /** Its name in the trial's log, which sorts after those of all earlier phases and tries. */
  writer: string;
  /** Whether an earlier try at this phase failed. Its worker may still be running. */
  isRetry: boolean;
}

/** Each resolves to why no more trials should start, or to `null`. */
export type Activities = Record<PhaseName, (assignment: Assignment) => Promise<string | null>>;

export interface MonitorActivities {
  /** Runs until the job ends. */
  monitor(address: JobAddress): Promise<never>;
}

export const DEFAULT_QUEUE = "holdout";

/** Grading has a queue of its own, or it would wait behind every attempt of the run. */
export function gradingQueue(queue: string): string {
  return `${queue}-grading`;
}

/** So has the monitor, which must run while every worker is full. */
export function monitorQueue(queue: string): string {
  return `${queue}-monitor`;
}

export function workflowIdOf(job: string, part?: string): string {
  return ["holdout", job, ...(part ? [part] : [])].join("-");
}
