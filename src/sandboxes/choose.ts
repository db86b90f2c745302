import { InputError, SandboxUnavailable } from "../core/errors.ts";
import {
  NO_SANDBOX,
  type ProviderOptions,
  type SandboxDefinition,
  type SandboxProvider,
} from "../core/sandbox.ts";
import { type Environment, environmentUses, probesOf, type Task } from "../core/task.ts";
import { Memo } from "../lib/memo.ts";
import { isAbandoned, killMarked } from "../lib/os/process-owner.ts";
import { engineOnlyNeeds, universalRefusals } from "./needs.ts";
import { SANDBOXES } from "./registry.ts";
import { WithSetups } from "./setup/provider.ts";

/** `auto`, the name of a built-in sandbox, or one of the caller's own. */
export type SandboxChoice = string | SandboxDefinition;

/** Opens each kind of sandbox once, and chooses among them. */
export class Sandboxes {
  readonly #options: ProviderOptions;
  readonly #opened = new Memo<SandboxProvider>();

  constructor(options: ProviderOptions) {
    this.#options = options;
    // What a killed run left running. Each sandbox removes the rest of its own when it is opened.
    killMarked(isAbandoned);
  }

  open(choice: SandboxChoice): Promise<SandboxProvider> {
    const definition = findSandbox(choice);
    return this.#opened.get(
      definition.name,
      async () => new WithSetups(definition, await definition.open(this.#options), this.#options),
    );
  }

  /** The first of these that works. If none does, the error gives each one's reason under `heading`. */
  async firstWorking(candidates: readonly SandboxDefinition[], heading: string): Promise<SandboxProvider> {
    const reasons: string[] = [];
    for (const candidate of candidates) {
      try {
        return await this.open(candidate);
      } catch (error) {
        if (!(error instanceof SandboxUnavailable)) throw error;
        reasons.push(`  ${candidate.name}: ${error.message}`);
      }
    }
    throw new InputError([`${heading}.`, ...reasons].join("\n"));
  }

  async choose(task: Task, choice: SandboxChoice, mayRunUnisolated = false): Promise<SandboxProvider> {
    const { environments, needsEngine } = needsOf(task);
    const candidates = candidatesFor(choice, { needsEngine, mayRunUnisolated });
    if (choice !== "auto")
      return this.firstWorking(candidates, `--sandbox ${candidates[0]?.name} does not work here`);
    if (!needsEngine) return this.firstWorking(candidates, "No sandbox works here");
    const needs = [...new Set(environments.flatMap(engineOnlyNeeds))].join(" and ");
    const heading = needs
      ? `${task.source}: it needs ${needs}, and so Docker`
      : "Tasks with an image need Docker or Podman";
    return this.firstWorking(candidates, heading);
  }
}

function findSandbox(choice: SandboxChoice): SandboxDefinition {
  const found = typeof choice === "string" ? SANDBOXES.find(({ name }) => name === choice) : choice;
  if (found) return found;
  const names = SANDBOXES.map(({ name }) => name).join(", ");
  throw new InputError(
    `--sandbox ${choice}: there is no such sandbox. Choose auto, ${names}. A run in a sandbox of your own is resumed by calling run again.`,
  );
}

/** The sandboxes that a choice stands for, in the order in which to try them. */
export function candidatesFor(
  choice: SandboxChoice,
  { needsEngine = false, mayRunUnisolated = false } = {},
): SandboxDefinition[] {
  if (choice !== "auto") return [findSandbox(choice)];
  // A caller that accepts no isolation, such as the demo, should not wait for an image to be pulled.
  return SANDBOXES.filter(({ capabilities: { isolated, hostSystem, containerEngine } }) => {
    if (needsEngine) return containerEngine;
    return mayRunUnisolated ? hostSystem : isolated;
  });
}

/** Throws if no sandbox could take the task. */
function needsOf(task: Task): { environments: Environment[]; needsEngine: boolean } {
  const environments = environmentUses(task).map((use) => use.environment);
  const refusals = environments.flatMap(universalRefusals);
  if (refusals.length > 0) throw new InputError(refusals.map((refusal) => `${task.source}: ${refusal}`));
  const needsEngine = environments.some(
    (each) => each.system.kind !== "machine" || engineOnlyNeeds(each).length > 0,
  );
  return { environments, needsEngine };
}

/** Names the sandbox that a cluster's workers are to open. This machine need have none. */
export function onWorkers(task: Task, choice: SandboxChoice): SandboxProvider {
  const { needsEngine } = needsOf(task);
  const usesHost =
    task.steps.some(({ handover }) => handover) || probesOf(task).some(({ first }) => first?.evaluatesOnHost);
  const refusals = usesHost
    ? [
        "it runs commands from its own folder on this machine, which a worker cannot. Use the local engine, or --exclude it.",
      ]
    : [];
  const [{ name, capabilities } = NO_SANDBOX] = candidatesFor(choice, { needsEngine });
  return {
    name,
    capabilities,
    preflight: async () => ({ refusals, warnings: [] }),
    prepare: () => Promise.reject(new Error("This trial was planned for a cluster.")),
  };
}
