// Temporal bundles this file and runs it with no access to Node.
import {
  ActivityFailure,
  allHandlersFinished,
  condition,
  continueAsNew,
  defineSignal,
  executeChild,
  getExternalWorkflowHandle,
  proxyActivities,
  setHandler,
  startChild,
  workflowInfo,
} from "@temporalio/workflow";
import { type Activities, gradingQueue, type JobSpec, workflowIdOf } from "../job-spec.ts";
import { type Shard, shardsOf, trialsIn } from "../shards.ts";
import { type BudgetRequest, grant, type SharedBudget } from "../shared-budget.ts";

/** A trial records its own errors, so these retries are only for a lost worker or lost storage. */
const RETRY = { initialInterval: "1s", maximumAttempts: 6 } as const;
const LONGEST_MESSAGE = 1000;

/** Resolves to why it stopped early, or to `null`. Shards keep each history short, whatever the size of the run. */
export async function holdoutRun(spec: JobSpec, spentUsd = 0): Promise<string | null> {
  const { job, trials, atOnce, budgetUsd } = spec;
  if (budgetUsd !== undefined)
    await startChild(holdoutPurse, {
      workflowId: workflowIdOf(job, "purse"),
      args: [{ capUsd: budgetUsd - spentUsd, held: {} }],
    });
  const stopReasons: string[] = [];
  const runRow = async (row: Shard[]): Promise<void> => {
    for (const shard of row) {
      if (stopReasons.length > 0) return;
      const workflowId = workflowIdOf(job, `from-${shard.first}`);
      const stopReason = await executeChild(holdoutLane, { workflowId, args: [spec, shard] });
      if (stopReason) stopReasons.push(stopReason);
    }
  };
  await Promise.all(shardsOf(trials, atOnce).map(runRow));
  return stopReasons[0] ?? null;
}

export async function holdoutLane(spec: JobSpec, shard: Shard): Promise<string | null> {
  const { job, depot: blobStore, queue, phases, silenceSec } = spec;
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
      const stopReason = await (phase === "attempt" ? attempting : grading)[phase]({
        job,
        depot: blobStore,
        index,
      });
      if (stopReason) return stopReason;
    }
    return null;
  };

  const stopReasons: string[] = [];
  const indexes = trialsIn(shard).values();
  const work = async (): Promise<void> => {
    for (const index of indexes) {
      if (stopReasons.length > 0) return;
      const stopReason = await runTrial(index).catch(whyItFailed);
      if (stopReason) stopReasons.push(stopReason.slice(0, LONGEST_MESSAGE));
    }
  };
  await Promise.all(Array.from({ length: shard.width }, work));
  return stopReasons[0] ?? null;
}

function whyItFailed(error: unknown): string {
  if (!(error instanceof ActivityFailure)) throw error;
  return `a trial failed on ${RETRY.maximumAttempts} tries, the last with: ${error.cause?.message}. Fix that.`;
}

const ASK = defineSignal<[request: BudgetRequest, replyTo: string]>("ask");
const REPLY = defineSignal<[allowedUsd: number]>("reply");

export async function holdoutPurse(sharedBudget: SharedBudget): Promise<void> {
  setHandler(ASK, async (request, replyTo) => {
    // A request that has run out of time takes no reply, and its worker asks again.
    await getExternalWorkflowHandle(replyTo)
      .signal(REPLY, grant(sharedBudget, request))
      .catch(() => {});
  });
  await condition(() => workflowInfo().continueAsNewSuggested && allHandlersFinished());
  await continueAsNew<typeof holdoutPurse>(sharedBudget);
}

/**
 * One request to the budget. It uses signals, since a workflow takes only ten updates at once, and the server aborts
 * those ten when it refuses one more.
 */
export async function holdoutDraw(purse: string, request: BudgetRequest): Promise<number> {
  const allowed = new Promise<number>((resolve) => setHandler(REPLY, resolve));
  await getExternalWorkflowHandle(purse).signal(ASK, request, workflowInfo().workflowId);
  return allowed;
}
