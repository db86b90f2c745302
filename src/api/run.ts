import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { withPathsFrom } from "../formats/config-agents.ts";
import type { Report } from "../report/report.ts";
import { withoutSecrets } from "../run/variables.ts";
import { execute } from "./execute.ts";
import type { RunHooks } from "./hooks.ts";
import { checkEngine, type RunOptions } from "./options.ts";
import { type Prepared, prepare } from "./prepare.ts";
import { pinSubmissions } from "./submissions.ts";
import { pinSources } from "./tasks.ts";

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
function storedCommand(options: RunOptions, { trials, config, models: { providers } }: Prepared): RunOptions {
  const { benchmarks: _benchmarks, signal: _signal, out: _out, onWarning: _onWarning, ...rest } = options;
  const { sources, agents, prompt, agentFiles, agentEnv, verifierEnv } = rest;
  const [sandbox, ...others] = new Set(
    trials.flatMap(({ plan }) =>
      plan.sandbox === "none" || plan.sandbox === "elsewhere" ? [] : plan.sandbox,
    ),
  );
  return {
    ...rest,
    ...pinSubmissions(options),
    sources: pinSources(sources, options),
    agents: agents?.map((agent) => {
      if (typeof agent === "string") return agent;
      return "work" in agent ? agent.name : { ...withPathsFrom(".", agent), env: withoutSecrets(agent.env) };
    }),
    prompt: prompt && resolve(prompt),
    agentFiles: agentFiles && resolve(agentFiles),
    agentEnv: providers.shield(withoutSecrets(agentEnv)),
    verifierEnv: providers.shield(withoutSecrets(verifierEnv)),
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
