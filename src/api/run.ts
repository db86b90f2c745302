import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { findAgent } from "../agents/registry.ts";
import { gatherProblems, InputError } from "../core/errors.ts";
import { modelLabel, PLACEHOLDER_KEY, type Wire } from "../core/model.ts";
import type { TrialEvent, TrialRecord } from "../core/records.ts";
import type { AgentFiles, SandboxName } from "../core/sandbox.ts";
import { Secrets } from "../core/secrets.ts";
import { isFolder } from "../formats/text.ts";
import { openFolder } from "../machine/folders.ts";
import { VERSION } from "../machine/package.ts";
import { createGateway } from "../models/gateway.ts";
import { Providers, parseModel } from "../models/providers.ts";
import { buildReport, type Report } from "../report/report.ts";
import { runLocally } from "../run/local.ts";
import { type Pairing, pair } from "../run/pairings.ts";
import { planRun } from "../run/plan.ts";
import { withoutSecrets } from "../run/variables.ts";
import { Sandboxes } from "../sandboxes/choose.ts";
import { RunFolder } from "../store/run-folder.ts";
import { allBenchmarks } from "./extensions.ts";
import { checkOptions, MOST_TRIALS, type RunOptions } from "./options.ts";
import { loadTasks } from "./tasks.ts";

/** What the command line needs of a run beyond its options. */
export interface RunHooks {
  /** What `auto` turns to where bubblewrap is missing. */
  fallbackSandbox?: SandboxName;
  onNotice?(message: string): void;
  onStart?(out: string, trials: TrialRecord[], parallel: number): void;
  onEvent?(trial: TrialRecord, event: TrialEvent): void;
}

/** Runs every agent with every model on every task. Throws an `InputError`, before anything runs, on bad input. */
export function run(options: RunOptions): Promise<Report> {
  return runWithHooks(options, {});
}

export async function runWithHooks(options: RunOptions, hooks: RunHooks): Promise<Report> {
  checkOptions(options);
  const {
    attempts = 1,
    parallel = 4,
    sandbox = "auto",
    resumeTrajectory = false,
    out = newRunPath(),
    onWarning: warn = () => {},
  } = options;
  const notify = hooks.onNotice ?? (() => {});
  const providers = new Providers(process.env);
  const hostEnv = providers.shield(process.env);

  const tasks = await loadTasks(options.sources, options);
  const pairings = await findPairings(options, providers, notify);
  const count = tasks.length * pairings.length * attempts;
  if (count > MOST_TRIALS)
    throw new InputError(
      `This asks for ${count} trials, and a run holds ${MOST_TRIALS}. Lower --attempts, or split the tasks.`,
    );
  const hidden = [out, ...options.sources, ...tasks.map(({ source }) => source)].map((path) => resolve(path));
  const sandboxes = new Sandboxes({ hidden, hostEnv, notify });
  const plan = await planRun({
    ...options,
    agentEnv: providers.shield(options.agentEnv ?? {}),
    verifierEnv: providers.shield(options.verifierEnv ?? {}),
    ...{ tasks, pairings, attempts, resumeTrajectory, hostEnv },
    sandboxFor: (task) => sandboxes.choose(task, sandbox, hooks.fallbackSandbox),
  });
  for (const warning of plan.warnings) warn(warning);

  const secrets = new Secrets([
    ...providers.realKeys(),
    ...plan.secrets.filter((value) => value !== PLACEHOLDER_KEY),
  ]);
  const benchmarks = allBenchmarks(options);
  const store = new RunFolder(
    out,
    { holdout: VERSION, settings: storedSettings(options) },
    secrets,
    hooks.onEvent,
  );
  try {
    store.plan(plan.trials.map((trial) => trial.plan));
    hooks.onStart?.(
      out,
      plan.trials.map((trial) => store.trial(trial.plan.id).record),
      parallel,
    );
    const gateway = createGateway(providers, new Secrets(providers.realKeys()));
    await runLocally(plan.trials, {
      store,
      gateway,
      benchmarks,
      secrets,
      parallel,
      resumeTrajectory,
      signal: options.signal,
      warn,
    });
    return buildReport(new Map([[out, store.records()]]), benchmarks);
  } finally {
    store.close();
  }
}

async function findPairings(
  options: RunOptions,
  providers: Providers,
  notify: (message: string) => void,
): Promise<Pairing[]> {
  const files = await openAgentFiles(options.agentFiles);
  const agents = await gatherProblems(new Set(options.agents), (agent) =>
    typeof agent === "string" ? findAgent(agent, { files, notify }) : agent,
  );
  const models = new Map(
    (await gatherProblems(options.models ?? [], parseModel)).map((model) => [modelLabel(model), model]),
  );
  const lacks = (wire: Wire): string | null => {
    const upstream = providers.upstream(wire);
    return typeof upstream === "string" ? upstream : null;
  };
  return pair(
    { ...options, agents, models: [...models.values()] },
    { wireOf: providers.wireOf, lacks },
    options.onWarning ?? (() => {}),
  );
}

async function openAgentFiles(path: string | undefined): Promise<AgentFiles | undefined> {
  if (path === undefined) return undefined;
  if (isFolder(path)) return openFolder(path);
  throw new InputError(
    `--agent-files ${path}: there is no such folder. Name the folder that holds your agent's program.`,
  );
}

/** What the run was asked to do, as plain data with no secret in it. */
function storedSettings(options: RunOptions): object {
  const {
    benchmarks: _benchmarks,
    signal: _signal,
    out: _out,
    sources,
    agents,
    agentFiles,
    agentEnv,
    verifierEnv,
    ...rest
  } = options;
  return {
    sources: sources.map((source) => resolve(source)),
    agents: agents.map((agent) => (typeof agent === "string" ? agent : agent.name)),
    agentFiles: agentFiles && resolve(agentFiles),
    agentEnv: withoutSecrets(agentEnv),
    verifierEnv: withoutSecrets(verifierEnv),
    ...rest,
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
