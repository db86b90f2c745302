import {
  Client,
  Connection,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
} from "@temporalio/client";
import type { Dispatcher, JobStatus } from "../dispatch.ts";
import { type JobSpec, workflowIdOf } from "../job-spec.ts";
import { ANSWER_LIMIT_MS, temporalSettings, unreachable } from "./settings.ts";

const WORKFLOW_QUEUE = 1;

export async function connectToTemporal(): Promise<Dispatcher> {
  const settings = temporalSettings();
  const { namespace } = settings;
  let connection: Connection;
  try {
    connection = await Connection.connect({ ...settings.connectionOptions, connectTimeout: ANSWER_LIMIT_MS });
    await connection.workflowService.describeNamespace({ namespace });
  } catch (error) {
    throw unreachable(settings, error);
  }
  const { workflow } = new Client({ connection, namespace });
  const soon = <Value>(call: () => Promise<Value>): Promise<Value> =>
    connection.withDeadline(Date.now() + ANSWER_LIMIT_MS, call);

  const start = async (spec: JobSpec, spentUsd: number): Promise<void> => {
    const options = { workflowId: workflowIdOf(spec.job), taskQueue: spec.queue, args: [spec, spentUsd] };
    await workflow
      .start("holdoutRun", { ...options, workflowIdReusePolicy: "REJECT_DUPLICATE" })
      .catch((error) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      });
  };
  const statusOf = async (spec: JobSpec): Promise<JobStatus> => {
    const handle = workflow.getHandle(workflowIdOf(spec.job));
    const { status } = await handle.describe();
    if (status.name === "RUNNING") return { kind: "running" };
    return status.name === "COMPLETED"
      ? { kind: "ended", stopReason: await handle.result() }
      : { kind: "stopped" };
  };

  return {
    ensure: (spec, spentUsd) =>
      soon(() =>
        statusOf(spec).catch(async (error): Promise<JobStatus> => {
          if (!(error instanceof WorkflowNotFoundError)) throw error;
          await start(spec, spentUsd());
          return { kind: "running" };
        }),
      ),
    hasWorkers: (name) =>
      soon(async () => {
        const asked = { namespace, taskQueue: { name }, taskQueueType: WORKFLOW_QUEUE };
        return (await connection.workflowService.describeTaskQueue(asked)).pollers.length > 0;
      }),
    // Cancelling would need a live worker to carry it out.
    stop: ({ job }) =>
      soon(async () => void (await workflow.getHandle(workflowIdOf(job)).terminate("Stopped"))),
    close: () => connection.close(),
  };
}
