import { activityInfo } from "@temporalio/activity";
import {
  ActivityCancelledError,
  ActivityNotFoundError,
  ApplicationFailure,
  type Client,
  type FullActivityId,
  NamespaceNotFoundError,
} from "@temporalio/client";
import { forEachKey } from "../blob-store.ts";
import type { Activity } from "../heartbeat.ts";
import { workflowIdOf } from "../job-spec.ts";
import type { StartedActivity } from "../monitor.ts";
import { ANSWER_LIMIT_MS } from "./settings.ts";

/** `PENDING_ACTIVITY_STATE_STARTED` in Temporal's API. */
const STARTED = 2;

/** A server that has lost its data does not know the namespace in an activity's token. */
const GONE = [ActivityNotFoundError, ActivityCancelledError, NamespaceNotFoundError];

function idOf({ workflowId, activityId }: Partial<FullActivityId>): string {
  return `${workflowId}/${activityId}`;
}

/** The activity whose code calls this. */
export function currentActivity(client: Client): Activity {
  const { workflowExecution, activityId, taskToken } = activityInfo();
  return {
    id: idOf({ ...workflowExecution, activityId }),
    // The SDK's usual heartbeat does not tell whether it was answered.
    isOurs: () =>
      client
        .withDeadline(Date.now() + ANSWER_LIMIT_MS, () => client.activity.heartbeat(taskToken))
        .then(() => true, ifGone),
  };
}

/** Takes one request for each of the job's running shards. */
export async function startedActivities(
  client: Client,
  job: string,
  onProgress: () => void,
): Promise<StartedActivity[]> {
  const describe = async (workflowId: string) => {
    const asked = { namespace: client.options.namespace, execution: { workflowId } };
    const description = await client.workflowService.describeWorkflowExecution(asked);
    onProgress();
    return description;
  };
  const started: StartedActivity[] = [];
  const { pendingChildren } = await describe(workflowIdOf(job));
  // A child has no run until the server has started it.
  const children = pendingChildren.flatMap(({ runId, workflowId }) => (runId && workflowId) || []);
  await forEachKey(children, async (workflowId) => {
    for (const { activityId, state, lastWorkerIdentity } of (await describe(workflowId)).pendingActivities) {
      if (state !== STARTED || !activityId) continue;
      const activity = { workflowId, activityId };
      const fail = async (): Promise<void> => {
        const silence = ApplicationFailure.retryable(`no word from the worker ${lastWorkerIdentity}`);
        await client.activity.fail(activity, silence).catch(ifGone);
      };
      started.push({ id: idOf(activity), fail });
    }
  });
  return started;
}

function ifGone(error: unknown): false {
  if (GONE.some((kind) => error instanceof kind)) return false;
  throw error;
}
