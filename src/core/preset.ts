import type { Task } from "./task.ts";

/** Flags of `run`, by their names in the API. One that the user gives wins, and is listed as a difference. */
export interface PresetSettings {
  attempts?: number;
  effort?: string;
  maxTurns?: number;
  trialBudget?: number;
  judges?: string[];
  runtimeModel?: string;
}

/** The settings that may differ between the entries of one run. */
export type EntrySettings = Pick<PresetSettings, "effort" | "maxTurns" | "trialBudget">;

/** The settings of one model's published result. Without `model`, those for any other model. */
export interface PublishedEntry {
  /** Matches the model's name, without its provider. */
  model?: RegExp;
  /** The harness that the model ran in. Without `model`, the harness that the settings are for; any when absent. */
  agent?: string;
  settings: EntrySettings;
}

/** How a benchmark's published results were produced. */
export interface Preset {
  settings: PresetSettings;
  /** Laid over `settings` for a dataset that was published with its own, by its name. */
  settingsFor?: Readonly<Record<string, PresetSettings>>;
  /** Where models were published with settings of their own. The first that fits an entry is laid over `settings`. */
  entries?: readonly PublishedEntry[];
  /** The paper's own metric, where that is not the benchmark's usual headline. */
  headline?: string;
  /** The number of tasks behind the published results, by the name of each dataset that has some. */
  tasks: Readonly<Record<string, number>>;
  /** The published harnesses, by Holdout's names for them. Any other agent is listed as a difference. */
  agents?: readonly string[];
  /** Gives a task the published limits or wording, where no flag does. */
  edit?(task: Task): Task;
  /** How this task differs from its published form, where that depends on what was found beside it. */
  differencesOf?(task: Task): string[];
  /** How every run differs, whatever its flags. Each is a sentence. */
  differences: readonly string[];
}

/** The preset that a trial ran under, and every way in which it still differed. */
export interface PresetRecord {
  name: string;
  differences: string[];
}
