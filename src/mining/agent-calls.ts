import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { defineBenchmark } from "../benchmarks/define.ts";
import { MINED_PATCH } from "../benchmarks/shared/harbor/setup.ts";
import { InfrastructureError, StopRun } from "../core/errors.ts";
import type { Judge } from "../core/judge.ts";
import { SILENT } from "../core/logger.ts";
import { stepPath } from "../core/store.ts";
import type { Environment, Task } from "../core/task.ts";
import { toResults } from "../core/to-result.ts";
import type { RunOptions } from "../engine/config/options.ts";
import type { Context } from "../engine/context.ts";
import { run } from "../engine/run.ts";
import { withScratch } from "../lib/os/cache.ts";
import type { StatementTools } from "./statements/briefing.ts";
import { COLLECT_DELIVERY } from "./tasks/scripts.ts";

export type AgentCallOptions = Pick<RunOptions, "agents" | "models" | "sandbox" | "config" | "budget">;

const AGENT_CALL = "agent-call";
const STEP = "main";
const PATCH = "delivery.patch";
const TIMEOUT_SEC = 1800;

/**
 * Has the agent that `-a` names do work for the miner. Each call is an ordinary trial, in a run that is then deleted.
 */
export class AgentCalls {
  readonly #options: AgentCallOptions;
  readonly #signal: AbortSignal | undefined;
  #spentUsd = 0;

  constructor({
    agents,
    models,
    sandbox,
    config,
    budget,
    signal,
  }: AgentCallOptions & Pick<Context, "signal">) {
    this.#signal = signal;
    this.#options = {
      agents: agents?.slice(0, 1),
      models: models?.slice(0, 1),
      sandbox,
      config,
      budget,
    };
  }

  /** What the agent changed in a mined workspace, and its final message. */
  send(environment: Environment, instruction: string): Promise<{ patch: Buffer; message: string }> {
    return withScratch(async (folder) => {
      const [source, out] = [join(folder, AGENT_CALL), join(folder, "run")];
      await mkdir(source);
      const benchmark = defineBenchmark({
        name: AGENT_CALL,
        summary: "An agent's work for the miner",
        scorers: { any: async () => ({ status: "passed", score: 1, detail: {} }) },
        recognises: async () => true,
        load: async () => [taskOf(source, environment, instruction)],
      });
      const budget = this.#left();
      const context = { log: SILENT, benchmarks: [benchmark], signal: this.#signal };
      const [trial] = toResults(
        (await run({ ...this.#options, budget, sources: [source], out }, context)).records,
      );
      this.#spentUsd += trial?.cost_usd ?? 0;
      if (!trial || trial.status === "unfinished")
        throw new StopRun("The agent was stopped before it had finished. Run the same command again.");
      if (trial.status === "error")
        throw new InfrastructureError("ADAPTER_ERROR", `The agent could not work: ${trial.facts.error}`);
      const read = (name: string): Promise<Buffer> =>
        readFile(join(out, stepPath(trial.id, STEP), name)).catch(() => Buffer.of());
      return { patch: await read(`artifacts/${PATCH}`), message: String(await read("message.txt")) };
    });
  }

  /** Carries out a step of a plan, with the change's dependencies and none of its tests. */
  readonly follow: NonNullable<StatementTools["follow"]> = (runner, suite) => async (tree, instruction) => {
    const { patch } = await this.send(await runner.workspace(tree, suite), instruction);
    return (await runner.trees.patched(tree, patch)) ?? tree;
  };

  /** The judge, spending from the same budget as the agent. */
  sharingBudget(judge: Judge): Judge {
    return {
      model: judge.model,
      ask: async (question) => {
        this.#left();
        return judge.ask({
          ...question,
          onCall: (call) => {
            this.#spentUsd += call.costUsd ?? 0;
            question.onCall?.(call);
          },
        });
      },
    };
  }

  #left(): number | undefined {
    const { budget } = this.#options;
    if (budget === undefined || this.#spentUsd < budget) return budget && budget - this.#spentUsd;
    throw new StopRun(`The budget of $${budget} is spent. Run the same command again to go on.`);
  }
}

function taskOf(source: string, environment: Environment, instruction: string): Task {
  const step = {
    id: STEP,
    instruction,
    agent: { timeoutSec: TIMEOUT_SEC, network: environment.network, env: {} },
    collect: [{ command: COLLECT_DELIVERY, timeoutSec: 600 }],
    artifacts: [{ source: MINED_PATCH, destination: PATCH, exclude: [] }],
    checks: [{ id: AGENT_CALL, visibility: "held-out" as const, probe: null, scorer: "any" }],
  };
  return {
    name: AGENT_CALL,
    benchmark: AGENT_CALL,
    source,
    labels: {},
    environment,
    mcpServers: [],
    steps: [step],
    scoring: "mean",
    variablePlaces: {},
  };
}
