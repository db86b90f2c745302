import type { TrialResult } from "../../core/result.ts";
import { counted, listSome } from "../../lib/text/words.ts";

/** What the gateway saw that bears on an entry's figures: other models, blocked tools and parts with no price. */
export function gatewayNotes(trials: TrialResult[]): string[] {
  const distinct = (items: string[]): string => listSome([...new Set(items)].sort());
  const byOthers = trials.filter(wasMostlyOthers);
  const others = byOthers.flatMap(({ model, facts }) =>
    Object.keys(facts.calls_by_model ?? {}).filter((each) => each !== model),
  );
  const toolsOf = ({ steps }: TrialResult): string[] =>
    steps.flatMap(({ facts }) => facts.blocked_tools ?? []);
  const blocked = trials.filter((trial) => toolsOf(trial).length > 0);
  const unpriced = trials.flatMap(({ facts }) => facts.unpriced ?? []);
  return [
    byOthers.length > 0 &&
      `In ${counted(byOthers.length, "trial")}, most calls went not to ${byOthers[0]?.model} but to ${distinct(others)}.`,
    blocked.length > 0 &&
      `In ${counted(blocked.length, "trial")}, the agent asked its provider for what the gateway blocks: ${distinct(blocked.flatMap(toolsOf))}.`,
    unpriced.length > 0 && `The cost is a lower bound, since no price is known for ${distinct(unpriced)}.`,
  ].filter((note) => note !== false);
}

function wasMostlyOthers({
  model,
  default_model,
  facts: { calls_by_model: calls = {} },
}: TrialResult): boolean {
  const all = Object.values(calls).reduce((sum, count) => sum + count, 0);
  return !default_model && (calls[model ?? ""] ?? 0) < all / 2;
}
