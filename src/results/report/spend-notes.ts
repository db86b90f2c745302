import { total } from "../../lib/stats/estimates.ts";
import { counted, dollars, formatRange, formatValue, nameOf, percent } from "../../lib/text/words.ts";
import type { Entry } from "./report.ts";

/** Below a benchmark's table: what its variants show, what a smoke test suggests, and what the judges cost. */
export function spendNotes(entries: Entry[]): string[] {
  const judgeCost = total(entries.map(({ judge_cost_usd }) => judge_cost_usd));
  return [
    ...entries.flatMap(describeReview),
    ...entries.flatMap(describeIsolation),
    ...(entries.some(({ smoke }) => smoke)
      ? ["SMOKE TEST: one step of one task. These figures compare with nothing."]
      : []),
    ...entries.flatMap(describeSmoke),
    ...(judgeCost !== 0 ? [`The judges' cost, apart from the agents': ${dollars(judgeCost)}`] : []),
  ];
}

function describeReview(entry: Entry): string[] {
  const split = (name: string, show: (value: number) => string): string[] => {
    const [whole, review] = [
      entry.metrics[name]?.value ?? null,
      entry.metrics[`review_${name}`]?.value ?? null,
    ];
    return whole === null || review === null ? [] : [`${show(whole - review)} + ${show(review)}`];
  };
  const parts = [
    ...split("cost", dollars),
    ...split("turns", (turns) => formatValue(turns, "number")).map((text) => `${text} turns`),
  ];
  return parts.length > 0
    ? [`${nameOf(entry)}: a trial's work and review took ${parts.join(", and ")}.`]
    : [];
}

function describeIsolation(entry: Entry): string[] {
  const { lost_to_own_code: own, lost_to_hard_steps: hard } = entry.metrics;
  if (!own || !hard) return [];
  const interval = own.ci ? ` (${formatRange(own.ci)})` : "";
  return [
    `${nameOf(entry)}: the ordinary run lost ${percent(own.value ?? 0)} of steps${interval} to its own earlier code, and ${percent(hard.value ?? 0)} to the step being hard.`,
  ];
}

function describeSmoke(entry: Entry): string[] {
  if (!entry.smoke) return [];
  const { cost_per_task_usd: cost, tasks, budget_usd, tasks_in_budget, was_cut_short } = entry.smoke;
  if (cost === null) return [`${nameOf(entry)}: its cost is unknown, so there is no estimate.`];
  const [costs, buys] = was_cut_short ? ["over", "at most"] : ["about", "about"];
  const bought = tasks_in_budget === tasks ? "all" : `${buys} ${tasks_in_budget} of`;
  return [
    `${nameOf(entry)}: a task costs ${costs} ${dollars(cost)}, so ${dollars(budget_usd)} buys ${bought} ${counted(tasks, "task")}.`,
  ];
}
