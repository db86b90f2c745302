import { InputError } from "../../core/errors.ts";
import type { TrialTerms } from "../../core/records.ts";
import type { SandboxProvider } from "../../core/sandbox.ts";
import type { EnvironmentSource, Task } from "../../core/task.ts";
import { environmentUses } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import type { Secret } from "../../lib/secrets/rules.ts";
import type { RunLimits } from "./conditions.ts";
import { comparisonTerms } from "./conditions.ts";
import { envInIds, type IdRule } from "./id-rule.ts";
import { type Overrides, withOverrides } from "./overrides.ts";
import { pinEnvironment } from "./pinned-environment.ts";
import { expandVariables } from "./variables.ts";

/** What a command asks of all its tasks. It names no agent. */
export interface TaskRequest extends Overrides {
  limits: RunLimits;
  /** Whether the reference solutions are run as asked, and so get the user's variables. */
  withSolutions: boolean;
  hostEnv: NodeJS.ProcessEnv;
  ids: IdRule;
  /** The run's judges, where a task's scorers may ask them and the task does not say so itself. */
  judgesOf(task: Task): string[];
  sandboxFor(task: Task): Promise<SandboxProvider>;
}

/** A task with its flags and variables applied, and its sandbox chosen. */
export interface ReadyTask {
  task: Task;
  /** A digest of all that the agent sees. Neither digest holds a credential, so that a new token repeats no trial. */
  digest: string;
  /** Of how each step is graded. */
  grading: string[];
  solutions: string;
  terms: TrialTerms;
  met: string;
  environment: EnvironmentSource | undefined;
  sandboxes: SandboxProvider;
  warnings: string[];
  secrets: Secret[];
}

/** Throws an `InputError` if the task cannot run as it is asked to. */
export async function readyTask(original: Task, request: TaskRequest): Promise<ReadyTask> {
  if (original.refusal) throw new InputError(original.refusal);
  const { task, variables } = expandVariables(
    withOverrides(original, request),
    request.hostEnv,
    request.withSolutions,
  );
  const sandboxes = await request.sandboxFor(task);
  const reviews = await Promise.all(environmentUses(task).map((use) => sandboxes.preflight(use)));
  const refusals = reviews.flatMap((review) => review.refusals);
  if (refusals.length > 0) throw new InputError(refusals.map((refusal) => `${task.source}: ${refusal}`));

  const { ids, hostEnv } = request;
  const omitted = variables.taken.filter(
    ({ name, value, as }) => ids.omits(name, value) || ids.omits(as, value),
  );
  const inIds = (value: string | undefined): string | null | undefined =>
    omitted.some((each) => each.value === value) ? null : value && ids.text(value);
  const stored = withOverrides(original, {
    ...request,
    agentEnv: envInIds(ids, request.agentEnv),
    verifierEnv: envInIds(ids, request.verifierEnv),
  });
  const withValues = (part: object): string => {
    const used = Object.keys(task.variablePlaces).filter((name) =>
      JSON.stringify(part).includes(`\${${name}`),
    );
    return digestOf([part, used.map((name) => inIds(hostEnv[name]))]);
  };
  const asked = request.judgesOf(original);
  const judges = asked.length > 0 ? asked : undefined;
  return {
    task,
    sandboxes,
    secrets: variables.secrets,
    digest: withValues(agentSideOf(stored)),
    grading: stored.steps.map(({ checks, gate, marking }) =>
      withValues({ checks, gate, marking, judges, scoring: stored.scoring }).slice(0, 16),
    ),
    solutions: withValues(stored.steps.map(({ solution }) => solution ?? null)),
    terms: comparisonTerms(original, { ...request, ...request.limits }, asked),
    met: digestOf(agentSideOf(original)).slice(0, 16),
    environment: pinEnvironment(task),
    warnings: [...new Set(reviews.flatMap((review) => review.warnings))],
  };
}

/** The parts of a task that its agent sees. */
function agentSideOf({ name, environment, textOnly, mcpServers, skillsDir, steps }: Task): object {
  const turns = steps.map(
    ({
      checks: _checks,
      gate: _gate,
      solution: _solution,
      gold: _gold,
      marking: _marking,
      patch: _patch,
      ...turn
    }) => turn,
  );
  return { name, environment, textOnly, mcpServers, skillsDir, turns };
}

/** One line for each warning, however many tasks share it. */
export function warningsOf(ready: ReadyTask[]): string[] {
  const tasksByWarning = new Map<string, string[]>();
  for (const { task, sandboxes, warnings } of ready) {
    for (const line of warnings.map((warning) => `In the ${sandboxes.name} sandbox, ${warning}`)) {
      tasksByWarning.set(line, [...(tasksByWarning.get(line) ?? []), task.name]);
    }
  }
  return [...tasksByWarning].map(
    ([line, [first, ...others]]) =>
      `${line} (${first}${others.length > 0 ? ` and ${others.length} more` : ""}).`,
  );
}
