import type { Agent, AgentRecipe } from "../core/agent.ts";

type AgentDefinition = Omit<Agent, "usesModel"> & Partial<Pick<Agent, "usesModel">>;

/**
 * An agent for `run`: a recipe, as in holdout.toml, or one with a `work` function of its own. Unless that says
 * otherwise, it reaches a model only when the run names one.
 */
export function defineAgent(agent: AgentDefinition): Agent;
export function defineAgent(recipe: AgentRecipe): AgentRecipe;
export function defineAgent(agent: AgentDefinition | AgentRecipe): Agent | AgentRecipe {
  return "work" in agent ? { usesModel: "optional", fingerprint: agent.work.toString(), ...agent } : agent;
}
