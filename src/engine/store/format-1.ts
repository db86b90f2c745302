import type { TrialPlan } from "../../core/records.ts";
import { reviewing, startsFromReference } from "../../core/variant.ts";
import { formerCommandName } from "../../lib/secrets/command-name.ts";
import { variantsIn } from "../variants/registry.ts";

/** Naming a command that holds a key is slow on purpose, and a run has the same few in every plan. */
const names = new Map<string, string>();

/** A stored plan, with what format 1 left out of it. There a `cmd:` agent's name is all of its command, keys included. */
export function upgradePlan(plan: TrialPlan): TrialPlan {
  const agent =
    names.get(plan.agent) ?? (plan.agent.startsWith("cmd:") ? formerCommandName(plan.agent) : plan.agent);
  names.set(plan.agent, agent);
  const variants = variantsIn(plan.variant);
  return {
    ...plan,
    agent,
    ...((agent === "oracle" || startsFromReference(variants)) && { sawSolution: true }),
    ...(reviewing(variants) && { hasReview: true }),
  };
}
