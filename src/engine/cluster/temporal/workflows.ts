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
  sleep,
  startChild,
  workflowInfo,
} from "@temporalio/workflow";
import {
  type Activities,
  gradingQueue,
  type JobSpec,
  type MonitorActivities,
  monitorQueue,
  type PhaseName,
  workflowIdOf,
} from "../job-spec.ts";
import { type Shard, shardsOf, trialsIn } from "../shards.ts";
import { type BudgetRequest, grant, type SharedBudget } from "../shared-budget.ts";

/** A trial records its own errors, so it is tried again only for a lost worker or a storage that refuses it. */
const MOST_TRIES = 6;
/** A trial's own limits end it, and the monitor notices a worker that has gone. */
const NO_LIMIT = "365 days";
const LONGEST_MESSAGE = 1000;

/** Resolves to why it stopped early, or to `null`. Shards keep each history short, whatever the size of the run. */
export async function holdoutRun(spec: JobSpec, spentUsd = 0): Promise<string | null> {
  const { job, trials, atOnce, budgetUsd } = spec;
  startMonitor(spec);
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

/** Keeps the monitor running on one of the workers. It is the job's only activity with a heartbeat timeout. */
function startMonitor({ job, depot, queue, silenceSec }: JobSpec): void {
  const { monitor } = proxyActivities<MonitorActivities>({
    taskQueue: monitorQueue(queue),
    startToCloseTimeout: NO_LIMIT,
    heartbeatTimeout: silenceSec * 500,
    retry: { initialInterval: "1s", backoffCoefficient: 1 },
  });
  // It ends only when the job is cancelled.
  monitor({ job, depot, silenceSec }).catch(() => {});
}

/**
 * Resolves as the phase's activity does, or to why its last try failed. Each try is an activity of its own, so that
 * the monitor can never fail a later one by mistake.
 */
async function runPhase(spec: JobSpec, phase: PhaseName, index: number): Promise<string | null> {
  const { job, depot, queue, phases, silenceSec } = spec;
  for (let tries = 1; ; tries++) {
    const isRetry = tries > 1;
    const activities = proxyActivities<Activities>({
      taskQueue: phase === "attempt" ? queue : gradingQueue(queue),
      startToCloseTimeout: NO_LIMIT,
      retry: { maximumAttempts: 1 },
      // A trial that has lost its worker goes ahead of those that have not begun.
      priority: isRetry ? { priorityKey: 1 } : undefined,
    });
    // A job that the server has forgotten is started again, on the logs that it has.
    const writer = `${workflowInfo().startTime.getTime()}-${phases.indexOf(phase)}${tries}`;
    try {
      return await activities[phase]({ job, depot, silenceSec, index, writer, isRetry });
    } catch (error) {
      if (!(error instanceof ActivityFailure)) throw error;
      if (tries === MOST_TRIES)
        return `a trial failed on ${tries} tries, the last with: ${error.cause?.message}. Fix that.`;
      await sleep(1000 * 2 ** (tries - 1));
    }
  }
}

export async function holdoutLane(spec: JobSpec, shard: Shard): Promise<string | null> {
  const runTrial = async (index: number): Promise<string | null> => {
    for (const phase of spec.phases) {
      const stopReason = await runPhase(spec, phase, index);
      if (stopReason) return stopReason;
    }
    return null;
  };

  const stopReasons: string[] = [];
  const indexes = trialsIn(shard).values();
  const work = async (): Promise<void> => {
    for (const index of indexes) {
      if (stopReasons.length > 0) return;
      const stopReason = await runTrial(index);
      if (stopReason) stopReasons.push(stopReason.slice(0, LONGEST_MESSAGE));
    }
  };
  await Promise.all(Array.from({ length: shard.width }, work));
  return stopReasons[0] ?? null;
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
