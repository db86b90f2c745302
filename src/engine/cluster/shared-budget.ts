/** A budget that workers share. Each reserves a small part, and asks for more when that is spent. */
export interface SharedBudget {
  capUsd: number;
  /** What each has spent, or may spend without asking. */
  held: Record<string, number>;
}

export interface BudgetRequest {
  holder: string;
  /** What it has spent, with its calls in flight at their mean cost. */
  takenUsd: number;
  callUsd: number;
}

/** Asks the job's budget workflow to apply `grant`. */
export type RequestBudget = (job: string, request: BudgetRequest) => Promise<number>;

/** A worker that dies or falls idle takes no more than this share with it, or one call's cost. */
const LARGEST_SLICE = 1 / 1000;

/** How much this worker may spend in all. If that is no more than it has already taken, the budget is spent. */
export function grant({ capUsd, held }: SharedBudget, { holder, takenUsd, callUsd }: BudgetRequest): number {
  const others = Object.entries(held).filter(([name]) => name !== holder);
  const most = others.reduce((left, [, usd]) => left - usd, capUsd);
  const slice = Math.min(capUsd * LARGEST_SLICE, (most - takenUsd) / (4 * (others.length + 1)));
  const allowed = Math.min(most, takenUsd + Math.max(slice, callUsd));
  held[holder] = Math.max(allowed, takenUsd);
  return allowed;
}
