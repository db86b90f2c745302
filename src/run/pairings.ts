import type { Agent } from "../core/agent.ts";
import { InputError } from "../core/errors.ts";
import { type ModelChoice, modelLabel, type Wire } from "../core/model.ts";

export interface Pairing {
  agent: Agent;
  model: ModelChoice | null;
  effort: string | null;
}

export interface ModelDirectory {
  wireOf(model: ModelChoice): Wire | undefined;
  /** What the user must do before a wire can be called, if anything. */
  lacks(wire: Wire): string | null;
}

export interface Matrix {
  agents: Agent[];
  models: ModelChoice[];
  effort?: string;
  resumeTrajectory?: boolean;
}

/** Every agent with every model that it can speak to. An agent that uses none runs once. */
export function pair(matrix: Matrix, directory: ModelDirectory, warn: (message: string) => void): Pairing[] {
  const { agents, models, effort = null } = matrix;
  const leftOut: string[] = [];
  const pairings = agents.flatMap((agent): Pairing[] => {
    if (agent.usesModel === "never") return [{ agent, model: null, effort: null }];
    if (models.length === 0) return [{ agent, model: null, effort }];
    return models.flatMap((model) => {
      if (!agent.wires || agent.wires.some((wire) => wire === directory.wireOf(model)))
        return [{ agent, model, effort }];
      const [wire = ""] = agent.wires;
      leftOut.push(
        `${agent.name} cannot use ${modelLabel(model)}, since it speaks only the ${wire} wire. ` +
          `If a host serves that model on it, set ${wire.toUpperCase()}_BASE_URL and write -m ${wire}:${model.name}.`,
      );
      return [];
    });
  });
  if (pairings.length === 0) throw new InputError(leftOut);
  const problems = pairings.flatMap((pairing) => problemsOf(pairing, matrix, directory));
  if (problems.length > 0) throw new InputError(problems);
  for (const reason of leftOut) warn(`Left out: ${reason}`);
  return pairings;
}

function problemsOf(
  { agent, model, effort }: Pairing,
  { resumeTrajectory }: Matrix,
  directory: ModelDirectory,
): string[] {
  const wire = model ? directory.wireOf(model) : agent.usesModel === "always" ? agent.wires?.[0] : undefined;
  const lack = wire && directory.lacks(wire);
  const problems = lack
    ? [`${model ? `--model ${modelLabel(model)}` : `--agent ${agent.name}`}: ${lack}`]
    : [];
  if (effort && agent.efforts && !agent.efforts.includes(effort))
    problems.push(`--effort ${effort}: ${agent.name} has no such level. Choose ${agent.efforts.join(", ")}.`);
  if (resumeTrajectory && !agent.canResume)
    problems.push(
      `--resume-trajectory: ${agent.name} cannot resume a conversation. Drop the flag, or use claude-code or codex.`,
    );
  return problems;
}
