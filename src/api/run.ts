import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Providers } from "../models/providers.ts";
import type { Report } from "../report/report.ts";
import { withoutSecrets } from "../run/variables.ts";
import { execute } from "./execute.ts";
import type { RunHooks } from "./hooks.ts";
import type { RunOptions } from "./options.ts";
import { type Prepared, prepare } from "./prepare.ts";

/** Runs every agent with every model on every task. Throws an `InputError`, before anything runs, on bad input. */
export function run(options: RunOptions): Promise<Report> {
  return runWithHooks(options, {});
}

export async function runWithHooks(options: RunOptions, hooks: RunHooks): Promise<Report> {
  const { out = newRunPath() } = options;
  const prepared = await prepare({ ...options, out }, hooks);
  return execute(
    { out, prepared: [prepared], trials: prepared.trials, command: storedCommand(options, prepared) },
    options,
    hooks,
  );
}

/** The options as plain data with no secret in it, which mean the same from any folder. */
function storedCommand(options: RunOptions, { trials, path }: Prepared): RunOptions {
  const { benchmarks: _benchmarks, signal: _signal, out: _out, onWarning: _onWarning, ...rest } = options;
  const { sources, agents, agentFiles, agentEnv, verifierEnv } = rest;
  const providers = new Providers(process.env);
  const [sandbox, ...others] = new Set(trials.map(({ plan }) => plan.sandbox));
  return {
    ...rest,
    sources: sources.map((source) => resolve(source)),
    agents: agents.map((agent) => (typeof agent === "string" ? agent : agent.name)),
    agentFiles: agentFiles && resolve(agentFiles),
    agentEnv: providers.shield(withoutSecrets(agentEnv)),
    verifierEnv: providers.shield(withoutSecrets(verifierEnv)),
    config: path && resolve(path),
    // What `auto` came to, so that a later choice does not make every trial a new one.
    sandbox: others.length === 0 ? sandbox : options.sandbox,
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
