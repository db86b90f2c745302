export interface Call {
  /** The `step_id` of the step that made it. */
  step: number;
  name: string;
  arguments: Record<string, unknown>;
  output: string | null;
  exitCode: number | null;
}

export interface TraceStep {
  id: number;
  source: string;
  text: string;
  reasoning: string;
  calls: Call[];
  /** Output that belongs to no tool call, as when an agent writes its commands in prose. */
  observed: string;
}

/** A trajectory as audits read it: each call with its answer, however its writer laid them out. */
export type Trace = TraceStep[];
