import { datasetsOf } from "../../benchmarks/names.ts";
import type { Benchmark } from "../../core/benchmark.ts";
import { SAMPLE } from "../../core/dataset.ts";
import { InputError } from "../../core/errors.ts";
import type { Preset, PresetRecord } from "../../core/preset.ts";
import type { Task } from "../../core/task.ts";
import { findDownload } from "../../lib/os/downloads.ts";
import { didYouMean } from "../../lib/text/spelling.ts";
import { counted } from "../../lib/text/words.ts";
import type { PlannedTrial } from "../plan/plan.ts";
import { flagName, type RunOptions } from "./options.ts";

/** Flags that change what an agent meets or how it is graded, and that a published run had only if its preset says so. */
const DEPARTURES: (keyof RunOptions)[] = [
  "smoke",
  "prompt",
  "maxTurns",
  "trialBudget",
  "timeoutMultiplier",
  "overrideCpus",
  "overrideMemoryMb",
  "agentEnv",
  "verifierEnv",
  "allowAgentHosts",
  "resumeTrajectory",
];

export interface WithPreset<Options> {
  options: Options;
  tasks: Task[];
  /** Absent where no preset was asked for. */
  recordOf?(trial: PlannedTrial): PresetRecord;
}

/** Fills the options that the user left open from the benchmark's preset. */
export function withPreset<Options extends RunOptions>(
  options: Options,
  tasks: Task[],
  benchmarks: readonly Benchmark[],
): WithPreset<Options> {
  const { preset: name } = options;
  if (name === undefined) return { options, tasks };
  const { benchmark, preset } = findPreset(name, tasks, benchmarks);
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => isGiven(value)));
  const edition = editionOf(preset, tasks);
  const settings = { ...preset.settings, ...preset.settingsFor?.[edition] };
  const ofRun = [
    ...dataDifferences(benchmark, tasks, preset.tasks[edition]),
    ...flagDifferences(settings, given),
  ];
  return {
    options: { ...options, ...settings, ...given },
    tasks: preset.edit ? tasks.map(preset.edit) : tasks,
    recordOf: (trial) => ({
      name,
      differences: [...ofRun, ...trialDifferences(preset, trial), ...preset.differences],
    }),
  };
}

function isGiven(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== false;
}

function findPreset(
  name: string,
  tasks: Task[],
  benchmarks: readonly Benchmark[],
): { benchmark: Benchmark; preset: Preset } {
  const used = [...new Set(tasks.map((task) => task.benchmark))];
  if (used.length > 1)
    throw new InputError(
      `--preset ${name}: the tasks belong to ${used.join(" and ")}, and a preset is one benchmark's. Run each by itself.`,
    );
  const benchmark = benchmarks.find((each) => each.name === used[0]);
  const presets = new Map(Object.entries(benchmark?.presets ?? {}));
  const preset = presets.get(name);
  if (benchmark && preset) return { benchmark, preset };
  const known = [...presets.keys()];
  throw new InputError(
    known.length > 0
      ? `--preset ${name}: ${used[0]} has no such preset.${didYouMean(name, known)} Choose ${known.join(" or ")}.`
      : `--preset ${name}: ${used[0]} has no published settings. Leave the flag out.`,
  );
}

/**
 * The dataset whose published results the run is compared with: the one that was named, or one of the same size, or
 * the first.
 */
function editionOf({ tasks: counts }: Preset, tasks: Task[]): string {
  const names = Object.keys(counts);
  const named = names.find((name) => name === tasks[0]?.dataset?.name);
  return named ?? names.find((name) => counts[name] === tasks.length) ?? names[0] ?? "";
}

function dataDifferences(benchmark: Benchmark, tasks: Task[], published: number | undefined): string[] {
  const datasets = datasetsOf([benchmark]).map(({ dataset }) => dataset);
  const origins = tasks.map(({ dataset: origin }) => {
    if (origin?.revision === SAMPLE) return "The tasks are a sample, and not the published ones.";
    // The halves of one file share a checksum, so a copy of it may be known by the other's name.
    const isPinned = datasets.some(
      (dataset) =>
        origin?.revision && [dataset.revision, findDownload(dataset)?.revision].includes(origin.revision),
    );
    return isPinned ? undefined : "The tasks are not known to be those of the published revision.";
  });
  return [
    ...new Set(origins.filter((origin) => origin !== undefined)),
    ...(published && published !== tasks.length
      ? [`It has ${counted(tasks.length, "task")}, where the published results have ${published}.`]
      : []),
  ];
}

function flagDifferences(settings: Record<string, unknown>, given: Record<string, unknown>): string[] {
  const show = (value: unknown): string => [value].flat().join(", ");
  return [...new Set([...Object.keys(settings), ...DEPARTURES])].flatMap((key) => {
    const flag = flagName(key);
    if (!(key in given)) return [];
    // Without its value, which may be a secret.
    if (!(key in settings)) return [`${flag} is given, which the published run did without.`];
    const [mine, theirs] = [show(given[key]), show(settings[key])];
    return mine === theirs ? [] : [`${flag} is ${mine}, where the published run had ${theirs}.`];
  });
}

function trialDifferences({ agents }: Preset, { agent, task, plan, sandboxes }: PlannedTrial): string[] {
  const harness = agent.command ? "a cmd: agent" : agent.name.replace(/@.*/, "");
  const hasImage = task.environment.system.kind !== "machine";
  return [
    ...(agents && !agents.includes(harness) ? [`No published result is by ${harness}.`] : []),
    ...(plan.variant ? [`It runs in the variant ${plan.variant}.`] : []),
    ...(hasImage && !sandboxes.capabilities.containerEngine
      ? [`The sandbox is ${plan.sandbox}, and not Docker.`]
      : []),
    ...plan.warnings.map((warning) => `In this sandbox, ${warning}.`),
  ];
}
