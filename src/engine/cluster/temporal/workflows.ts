// Temporal bundles this file and runs it with no access to Node.
import {
  ActivityFailure,
  allHandlersFinished,
  condition,
  continueAsNew,
  defineUpdate,
  executeChild,
  proxyActivities,
  setHandler,
  startChild,
  workflowInfo,
} from "@temporalio/workflow";
import { type Activities, gradingQueue, type Ticket, workflowIdOf } from "../job-spec.ts";
import { type Lane, lanesOf, trialsIn } from "../shards.ts";
import { grant, type Purse, type Request } from "../shared-budget.ts";

/** A trial records its own breakdowns, so only a lost worker or lost storage uses these. */
const RETRY = { initialInterval: "1s", maximumAttempts: 6 } as const;
const LONGEST_MESSAGE = 1000;

/** Resolves to why it stopped early, or to `null`. Lanes keep each history short, whatever the size of the run. */
export async function holdoutRun(ticket: Ticket, spentUsd = 0): Promise<string | null> {
  const { job, trials, atOnce, budgetUsd } = ticket;
  if (budgetUsd !== undefined)
    await startChild(holdoutPurse, {
      workflowId: workflowIdOf(job, "purse"),
      args: [{ capUsd: budgetUsd - spentUsd, held: {} }],
    });
  const halts: string[] = [];
  const runRow = async (row: Lane[]): Promise<void> => {
    for (const lane of row) {
      if (halts.length > 0) return;
      const workflowId = workflowIdOf(job, `from-${lane.first}`);
      const halt = await executeChild(holdoutLane, { workflowId, args: [ticket, lane] });
      if (halt) halts.push(halt);
    }
  };
  await Promise.all(lanesOf(trials, atOnce).map(runRow));
  return halts[0] ?? null;
}

export async function holdoutLane(ticket: Ticket, lane: Lane): Promise<string | null> {
  const { job, depot, queue, phases, silenceSec } = ticket;
  const activitiesOn = (taskQueue: string): Activities =>
    // A trial's own limits end it. Temporal needs only to notice a worker that has gone.
    proxyActivities({
      taskQueue,
      startToCloseTimeout: "365 days",
      heartbeatTimeout: silenceSec * 1000,
      retry: RETRY,
    });
  const [attempting, grading] = [activitiesOn(queue), activitiesOn(gradingQueue(queue))];
  const runTrial = async (index: number): Promise<string | null> => {
    for (const phase of phases) {
      const halt = await (phase === "attempt" ? attempting : grading)[phase]({ job, depot, index });
      if (halt) return halt;
    }
    return null;
  };

  const halts: string[] = [];
  const indexes = trialsIn(lane).values();
  const work = async (): Promise<void> => {
    for (const index of indexes) {
      if (halts.length > 0) return;
      const halt = await runTrial(index).catch(whyItFailed);
      if (halt) halts.push(halt.slice(0, LONGEST_MESSAGE));
    }
  };
  await Promise.all(Array.from({ length: lane.width }, work));
  return halts[0] ?? null;
}

function whyItFailed(error: unknown): string {
  if (!(error instanceof ActivityFailure)) throw error;
  return `a trial failed on ${RETRY.maximumAttempts} tries, the last with: ${error.cause?.message}. Mend that.`;
}

export async function holdoutPurse(purse: Purse): Promise<void> {
  setHandler(defineUpdate<number, [Request]>("draw"), (request) => grant(purse, request));
  await condition(() => workflowInfo().continueAsNewSuggested && allHandlersFinished());
  await continueAsNew<typeof holdoutPurse>(purse);
}
