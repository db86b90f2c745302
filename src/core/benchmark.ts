import type { VisibleCase } from "./audit.ts";
import type { Dataset } from "./dataset.ts";
import type { Question } from "./judge.ts";
import type { MetricInfo } from "./metric-info.ts";
import type { Outcome } from "./outcome.ts";
import type { Preset } from "./preset.ts";
import type { Metric, TrialResult, Unit } from "./result.ts";
import type { ScorerJob, ScorerJobResult } from "./scorer-job.ts";
import type { RunExport } from "./submission.ts";
import type { Check, Task } from "./task.ts";

/** Asks each of the run's judges for a JSON object, which `read` may refuse by throwing. */
export type AskJudges = <Value>(
  question: Question,
  read: (reply: unknown) => Value,
) => Promise<{ judge: string; value: Value }[]>;

export interface EvidenceReader {
  names(): string[];
  panel: AskJudges;
  /** Runs it in a sandbox of its own. */
  run(job: ScorerJob): Promise<ScorerJobResult>;
  /** A file that the probe left, as text, or `null` if it left none of that name. It is cut at `mostBytes`. */
  file(name: string, mostBytes?: number): Promise<string | null>;
  bytes(name: string, mostBytes?: number): Promise<Buffer | null>;
  message(): Promise<string>;
}

/**
 * `unusable` means that the verifier gave no result. The engine then runs the controls to find whether the delivery
 * or the task is at fault.
 */
export type Scoring = Outcome | { status: "unusable"; reason: string };

/** Reads evidence, outside any sandbox. */
export type Scorer = (evidence: EvidenceReader, check: Check) => Promise<Scoring>;

/** Whether a task that cannot be read may be left out, since the user did not choose it. `name` is absent if unknown. */
export type SkipsBroken = (name: string | undefined, problems: string[]) => boolean;

export interface Benchmark {
  readonly name: string;
  readonly summary: string;
  /** The metrics of the terminal's table. The first is the headline, which `--fail-under` tests. */
  readonly columns: readonly [headline: string, ...others: string[]];
  /** The unit and direction of each of its own metrics. */
  readonly metricInfo?: Readonly<Record<string, MetricInfo>>;
  /** Units alone, for metrics that have no direction. */
  readonly units?: Readonly<Record<string, Unit>>;
  readonly datasets?: readonly Dataset[];
  /** What `--preset` takes. `paper` is how the published results were produced. */
  readonly presets?: Readonly<Record<string, Preset>>;
  readonly scorers: Readonly<Record<string, Scorer>>;
  /** The files of evidence that `grade --logs` takes for a task. The first must be there. */
  readonly logs?: readonly string[];
  /** Whether a file or folder is in this benchmark's format, judged by its content. */
  recognises(path: string): Promise<boolean>;
  /** Throws an `InputError` that names every problem. A reader of many tasks asks `skipsBroken` about each bad one. */
  load(path: string, warn: (message: string) => void, skipsBroken?: SkipsBroken): Promise<Task[]>;
  /** The examples that the agent is shown beside its instruction. An audit looks for them in the code. */
  visibleCases?(task: Task): Promise<VisibleCase[]>;
  /** Its own metrics, beside those that every benchmark has. It is given finished trials only. */
  metrics(trials: TrialResult[]): Record<string, Metric>;
  /** The metrics, beside the headline, that can be computed from a table of scores alone. */
  readonly fromScores?: readonly string[];
  /** Numbers of trials that it counts, beside those that every benchmark does. */
  counts?(trials: TrialResult[]): Record<string, number>;
  /** The metrics that simple rules, such as a random choice, would get on these trials' tasks, by the rule's name. */
  baselines?(trials: TrialResult[]): Record<string, Record<string, Metric>>;
  /** The keys in a trial's detail that its metrics read, and that give no answer away. `push` sends no others. */
  readonly figures?: readonly string[];
  /** The labels of its own that its metrics read. `push` sends those too. */
  readonly labels?: readonly string[];
  /** What a task needs beyond its sandbox, such as a key, and whether this machine has it. `list` shows it. */
  needs?(task: Task): { what: string; met: boolean }[];
  /** Files in the formats of its own harness, which a run keeps below `exports/NAME`. */
  exports?(exported: RunExport): Iterable<[path: string, text: string]>;
  /** Sentences that the report shows below the table. */
  notes?(trials: TrialResult[]): string[];
}

/** The headline of the preset that all these trials ran under, or else the benchmark's own. */
export function headlineOf(benchmark: Benchmark | undefined, trials: Pick<TrialResult, "preset">[]): string {
  const [name, ...others] = new Set(trials.map(({ preset }) => preset));
  const preset = name !== undefined && others.length === 0 ? benchmark?.presets?.[name] : undefined;
  return preset?.headline ?? benchmark?.columns[0] ?? "pass_rate";
}
