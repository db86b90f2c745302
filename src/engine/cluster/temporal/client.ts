import {
  Client,
  Connection,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
} from "@temporalio/client";
import type { Dispatcher, Standing } from "../dispatch.ts";
import { type Ticket, workflowIdOf } from "../job-spec.ts";
import { temporalSettings, unreachable } from "./settings.ts";

const ANSWER_LIMIT_MS = 5000;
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

  const start = async (ticket: Ticket, spentUsd: number): Promise<void> => {
    const terms = { workflowId: workflowIdOf(ticket.job), taskQueue: ticket.queue, args: [ticket, spentUsd] };
    await workflow
      .start("holdoutRun", { ...terms, workflowIdReusePolicy: "REJECT_DUPLICATE" })
      .catch((error) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      });
  };
  const standingOf = async (ticket: Ticket): Promise<Standing> => {
    const handle = workflow.getHandle(workflowIdOf(ticket.job));
    const { status, closeTime = new Date() } = await handle.describe();
    if (status.name === "RUNNING") return { kind: "running" };
    return status.name === "COMPLETED"
      ? { kind: "ended", halt: await handle.result() }
      : { kind: "stopped", at: closeTime.getTime() };
  };

  return {
    ensure: (ticket, spentUsd) =>
      soon(() =>
        standingOf(ticket).catch(async (error): Promise<Standing> => {
          if (!(error instanceof WorkflowNotFoundError)) throw error;
          await start(ticket, spentUsd());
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
