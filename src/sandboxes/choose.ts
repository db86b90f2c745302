import { InputError } from "../core/errors.ts";
import type { SandboxName, SandboxProvider } from "../core/sandbox.ts";
import { type Environment, environmentUses, probesOf, type Task } from "../core/task.ts";
import { Memo } from "../lib/memo.ts";
import { isAbandoned, killMarked } from "../lib/os/process-owner.ts";
import { engineOnlyNeeds, type ProviderOptions, Unavailable, universalRefusals } from "./options.ts";
import { WithSetups } from "./setup/provider.ts";

export type SandboxChoice = SandboxName | "auto";

/** Each tries its sandbox for real, and throws `Unavailable` if it does not work. */
const OPENERS: Record<SandboxName, (options: ProviderOptions) => Promise<SandboxProvider>> = {
  bubblewrap: async (options) => (await import("./bubblewrap/provider.ts")).openBubblewrap(options),
  docker: async (options) => (await import("./docker/provider.ts")).openDocker(options),
  host: async () => (await import("./host/provider.ts")).openHost(),
};

export class Sandboxes {
  readonly #options: ProviderOptions;
  readonly #opened = new Memo<SandboxProvider>();

  constructor(options: ProviderOptions) {
    this.#options = options;
    // What a killed run left running. Each sandbox removes the rest of its own when it is opened.
    killMarked(isAbandoned);
  }

  open(name: SandboxName): Promise<SandboxProvider> {
    return this.#opened.get(
      name,
      async () => new WithSetups(await OPENERS[name](this.#options), this.#options),
    );
  }

  /** `fallback` is what `auto` turns to where bubblewrap is missing. */
  async choose(
    task: Task,
    choice: SandboxChoice,
    fallback: SandboxName = "docker",
  ): Promise<SandboxProvider> {
    const { environments, needsEngine } = needsOf(task);
    const automatic: SandboxName[] = needsEngine ? ["docker"] : ["bubblewrap", fallback];
    const reasons: string[] = [];
    for (const name of choice === "auto" ? automatic : [choice]) {
      try {
        return await this.open(name);
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        reasons.push(`  ${name}: ${error.message}`);
      }
    }
    const needs = [...new Set(environments.flatMap(engineOnlyNeeds))].join(" and ");
    const subject = needs
      ? `${task.source}: it needs ${needs}, and so Docker`
      : "Tasks with an image need Docker or Podman";
    const heading =
      choice !== "auto"
        ? `--sandbox ${choice} does not work here`
        : needsEngine
          ? subject
          : "No sandbox works here";
    throw new InputError([`${heading}.`, ...reasons].join("\n"));
  }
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
  return {
    name: choice !== "auto" ? choice : needsEngine ? "docker" : "bubblewrap",
    review: async () => ({ refusals, warnings: [] }),
    prepare: () => Promise.reject(new Error("This trial was planned for a cluster.")),
  };
}
