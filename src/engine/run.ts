import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseCommand } from "../lib/secrets/command-name.ts";
import type { Report } from "../results/report/report.ts";
import { withPathsFrom } from "./config/config-agents.ts";
import { checkEngine, type RunOptions } from "./config/options.ts";
import { withhold } from "./config/withheld.ts";
import { execute } from "./execute.ts";
import type { RunHooks } from "./hooks.ts";
import { pinSubmissions } from "./plan/predictions.ts";
import { type Prepared, prepare } from "./plan/prepare.ts";
import { pinSources } from "./plan/tasks.ts";

/** Runs every agent with every model on every task. Throws an `InputError`, before anything runs, on bad input. */
export function run(options: RunOptions): Promise<Report> {
  return runWithHooks(options, {});
}

export async function runWithHooks(options: RunOptions, hooks: RunHooks): Promise<Report> {
  const { out = newRunPath() } = options;
  checkEngine(options);
  const prepared = await prepare({ ...options, out }, hooks);
  const command = storedCommand(options, prepared);
  const report = await execute(
    { out, prepared: [prepared], trials: prepared.trials, command },
    options,
    hooks,
  );
  return prepared.leftOut.length > 0 ? { ...report, left_out: prepared.leftOut } : report;
}

/** The options as plain data with no secret in it, which mean the same from any folder. */
function storedCommand(
  options: RunOptions,
  { trials, config, models: { providers }, ids }: Prepared,
): RunOptions {
  const { benchmarks: _benchmarks, signal: _signal, out: _out, onWarning: _onWarning, ...rest } = options;
  const { sources, agents, prompt, agentFiles, agentEnv, verifierEnv } = rest;
  const [sandbox, ...others] = new Set(
    trials.flatMap(({ plan }) =>
      plan.sandbox === "none" || plan.sandbox === "elsewhere" ? [] : plan.sandbox,
    ),
  );
  const specs = trials.flatMap(({ agent }) => agent.command?.spec ?? []);
  const typed = {
    agents: agents?.map((agent) => {
      // A command keeps its name when its key is renewed.
      if (typeof agent === "string")
        return specs.includes(agent)
          ? agent
          : (specs.find((spec) => spec.startsWith("cmd:") && parseCommand(spec)?.command === agent) ?? agent);
      return "work" in agent ? agent.name : withPathsFrom(".", agent);
    }),
    agentEnv: providers.shield(agentEnv ?? {}),
    verifierEnv: providers.shield(verifierEnv ?? {}),
  };
  return {
    ...rest,
    ...withhold(typed, ids),
    ...pinSubmissions(options),
    sources: pinSources(sources, options),
    prompt: prompt && resolve(prompt),
    agentFiles: agentFiles && resolve(agentFiles),
    config: config.path && resolve(config.path),
    // What `auto` came to, so that a later choice does not make every trial a new one.
    sandbox: sandbox && others.length === 0 ? sandbox : options.sandbox,
  };
}

/** A folder below `runs/`, named by the local time. */
export function newRunPath(prefix = ""): string {
  const now = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString();
  const name = `${prefix}${now.slice(0, 10)}-${now.slice(11, 19).replaceAll(":", "")}`;
  for (let copy = 1; ; copy++) {
    const path = join("runs", copy === 1 ? name : `${name}-${copy}`);
    if (!existsSync(path)) return path;
  }
}
