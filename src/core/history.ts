import type { ModelCall } from "./model.ts";
import type { Spend, StepRecord, TrialEvent, TrialPlan, TrialRecord } from "./records.ts";

export function noSpend(): Spend {
  return {
    calls: 0,
    cutCalls: 0,
    inputTokens: 0,
    cachedTokens: 0,
    outputTokens: 0,
    costUsd: 0,
    callsByModel: new Map(),
  };
}

export function addCall(spend: Spend, { model, tokens, costUsd, cut }: ModelCall): void {
  const plus = (sum: number | null, term?: number | null): number | null =>
    sum === null || term === null || term === undefined ? null : sum + term;
  spend.calls += 1;
  if (cut) spend.cutCalls += 1;
  spend.inputTokens = plus(spend.inputTokens, tokens?.input);
  spend.cachedTokens = plus(spend.cachedTokens, tokens?.cached);
  spend.outputTokens = plus(spend.outputTokens, tokens?.output);
  spend.costUsd = plus(spend.costUsd, costUsd);
  spend.callsByModel.set(model, (spend.callsByModel.get(model) ?? 0) + 1);
}

/** The model that took most calls: an agent's default, as against its side calls. */
export function mainModel(spend: Spend): string | null {
  return [...spend.callsByModel].sort((a, b) => b[1] - a[1])[0]?.[0] ?? null;
}

export function newRecord(plan: TrialPlan): TrialRecord {
  return { plan, steps: new Map(), spend: { agent: noSpend(), verifier: noSpend() } };
}

export function stepRecord(record: TrialRecord, id: string): StepRecord {
  const step = record.steps.get(id) ?? { evidence: new Map() };
  record.steps.set(id, step);
  return step;
}

export function applyEvent(record: TrialRecord, event: TrialEvent): void {
  switch (event.type) {
    case "started":
      // A retry forgets errors and the evidence behind them. Of the turns, only one that its provider cut is redone.
      record.verdict = undefined;
      for (const [id, { delivered, outcome }] of record.steps) {
        if (outcome?.status !== "error") continue;
        record.steps.set(id, {
          delivered: delivered?.turn.modelFault ? undefined : delivered,
          evidence: new Map(),
        });
      }
      break;
    case "spent":
      addCall(record.spend[event.by], event.call);
      break;
    case "delivered":
      record.steps.set(event.step, {
        delivered: { turn: event.turn, delivery: event.delivery },
        evidence: new Map(),
      });
      break;
    case "probed":
      stepRecord(record, event.step).evidence.set(event.check, event.evidence);
      break;
    case "graded":
      stepRecord(record, event.step).outcome = event.outcome;
      break;
    case "finished":
      record.verdict = event.verdict;
      break;
  }
}

/** Whether repeating the run would leave this trial alone. */
export function isSettled({ verdict }: TrialRecord): boolean {
  return verdict?.steps.every((step) => step.outcome.status !== "error") ?? false;
}
