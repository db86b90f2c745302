import type { Agent, ModelAccess } from "../../core/agent.ts";
import { InputError } from "../../core/errors.ts";
import { type ModelChoice, modelLabel, VENDORS, type Wire } from "../../core/model.ts";
import type { EntrySettings } from "../../core/preset.ts";
import type { LeftOut } from "../../core/result.ts";
import { startsFromReference, type Variant, variantLabel } from "../../core/variant.ts";

/** One agent with one model, effort and variant. */
export interface Pairing {
  agent: Agent;
  model: ModelChoice | null;
  route: Pick<ModelAccess, "provider" | "wire" | "bySubscription">;
  effort: string | null;
  variant: readonly Variant[];
  /** The limits that a preset gives this pairing, where no flag does, and the preset's name. */
  published?: { preset: string; limits: Omit<EntrySettings, "effort">; differences: string[] };
}

export interface ModelDirectory {
  parse(model: string): ModelChoice;
  wiresOf(provider: string): Wire[];
  /** The variable whose key opens a provider's wire, if any does, or what the user must do first. */
  upstream(provider: string, wire: Wire, subscription?: string): { variable?: string } | string;
}

export interface Matrix {
  agents: Agent[];
  models: ModelChoice[];
  variants: Variant[][];
  effort?: string;
  resumeTrajectory?: boolean;
}

export interface Pairings {
  pairings: Pairing[];
  leftOut: LeftOut[];
  /** The keys and addresses that the user must give before the pairings can run. */
  missingKeys: string[];
}

/** For an agent that calls no model. */
export function withoutModel(agent: Agent): Pairing {
  const route = { provider: VENDORS.openai, wire: "openai", bySubscription: false } as const;
  return { agent, model: null, route, effort: null, variant: [] };
}

/** Every agent with every model that it can speak to, in every variant. Throws if none is left. */
export function buildPairings(matrix: Matrix, directory: ModelDirectory): Pairings {
  const found: Pairings = { pairings: [], leftOut: [], missingKeys: [] };
  for (const wanted of matrix.agents.flatMap((agent) => combinations(agent, matrix, directory))) {
    const { agent, model, variant } = wanted;
    const routed = routeOf(wanted, directory);
    const reason = typeof routed === "string" ? routed : conflictIn(wanted, matrix);
    if (reason)
      found.leftOut.push({
        agent: agent.name,
        model: model && modelLabel(model),
        variant: variantLabel(variant),
        reason,
      });
    if (reason || typeof routed === "string") continue;
    found.pairings.push({ ...wanted, route: routed.route });
    if (routed.missing)
      found.missingKeys.push(
        `${model ? `--model ${modelLabel(model)}` : `--agent ${agent.name}`}: ${routed.missing}`,
      );
  }
  if (found.pairings.length === 0) throw new InputError(found.leftOut.map(({ reason }) => reason));
  return found;
}

function combinations(agent: Agent, matrix: Matrix, directory: ModelDirectory): Pairing[] {
  if (agent.usesModel === "never") {
    // No prompt changes what this agent does, so variants do not apply to it.
    const variants = matrix.variants.map((variant) => variant.filter((each) => each.startsFromReference));
    const distinct = new Map(variants.map((variant) => [variantLabel(variant), variant]));
    return [...distinct.values()].map((variant) => ({ ...withoutModel(agent), variant }));
  }
  const { model: own, effort: ownEffort } = agent.defaults ?? {};
  const models = matrix.models.length > 0 ? matrix.models : [own ? directory.parse(own) : null];
  const effort = matrix.effort ?? ownEffort ?? null;
  return models.flatMap((model) =>
    matrix.variants.map((variant) => ({ ...withoutModel(agent), model, effort, variant })),
  );
}

/** How the agent reaches its model, or why it cannot. */
function routeOf(
  { agent, model, route: none }: Pairing,
  directory: ModelDirectory,
): { route: Pairing["route"]; missing?: string } | string {
  if (!model && agent.usesModel === "named")
    return `${agent.name} has no model of its own. Name one, as in -m openai:gpt-5.5.`;
  if (!model && agent.usesModel !== "always") return { route: none };
  const providers = model ? [model.provider] : (agent.wires ?? [none.wire]).map((wire) => VENDORS[wire]);
  const routes = providers.flatMap((provider) => {
    const wire = directory.wiresOf(provider).find((each) => agent.wires?.includes(each) ?? true);
    if (!wire) return [];
    const upstream = directory.upstream(provider, wire, agent.subscription);
    const missing = typeof upstream === "string" ? upstream : undefined;
    const bySubscription =
      typeof upstream !== "string" && Boolean(upstream.variable) && upstream.variable === agent.subscription;
    return [{ route: { provider, wire, bySubscription }, missing }];
  });
  return (
    routes.find(({ missing }) => !missing) ??
    routes[0] ??
    `${agent.name} cannot use ${model && modelLabel(model)}, since it speaks only the ${agent.wires?.join(" or ")} wire, which ${providers[0]} does not offer. ` +
      "Use another agent, or put LiteLLM between them, as docs/models.md shows."
  );
}

function conflictIn({ agent, effort, variant }: Pairing, { resumeTrajectory }: Matrix): string | null {
  if (effort && agent.efforts && !agent.efforts.includes(effort))
    return `--effort ${effort}: ${agent.name} has no such level. Choose ${agent.efforts.join(", ")}.`;
  if (resumeTrajectory && !agent.canResume)
    return `--resume-trajectory: ${agent.name} cannot resume a conversation. Drop the flag, or use another agent.`;
  const fromReference = startsFromReference(variant);
  if (resumeTrajectory && fromReference)
    return `--resume-trajectory: with ${fromReference.name}, the conversation would tell of code that is not there. Drop one of them.`;
  return null;
}
