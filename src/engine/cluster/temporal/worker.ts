import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { join } from "node:path";
import { cancellationSignal, heartbeat } from "@temporalio/activity";
import { Client } from "@temporalio/client";
import {
  DefaultLogger,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  Worker,
} from "@temporalio/worker";
import type { Logger } from "../../../core/logger.ts";
import { PACKAGE_ROOT } from "../../../lib/os/package.ts";
import type { Activity } from "../heartbeat.ts";
import {
  type Activities,
  type Assignment,
  gradingQueue,
  type MonitorActivities,
  monitorQueue,
  type PhaseName,
  workflowIdOf,
} from "../job-spec.ts";
import { monitorWorkers } from "../monitor.ts";
import { openBlobStore } from "../open-blob-store.ts";
import type { RequestBudget } from "../shared-budget.ts";
import { currentActivity, startedActivities } from "./activities.ts";
import { temporalSettings, unreachable } from "./settings.ts";

export interface WorkerSetup {
  queue: string;
  /** How many activities it takes from each of its two queues. */
  slots: number;
  /** Resolves as an activity does. */
  perform(
    phase: PhaseName,
    assignment: Assignment,
    activity: Activity,
    draw: RequestBudget,
  ): Promise<string | null>;
  /** Takes no more work. What is under way is finished. */
  signal: AbortSignal;
  onReady(place: { address: string; namespace: string; identity: string }): void;
  log: Logger;
}

/** Temporal may hand a task to each open poll of a worker that is cut off, where it is stuck for a timeout. */
const POLLS = 2;

export async function workForTemporal({
  queue,
  slots,
  perform,
  signal,
  onReady,
  log,
}: WorkerSetup): Promise<void> {
  Runtime.install({
    logger: new DefaultLogger("ERROR", ({ message }) => log.warn(`Temporal: ${message}`)),
    telemetryOptions: { logging: { filter: makeTelemetryFilterString({ core: "ERROR" }), forward: {} } },
    shutdownSignals: [],
  });
  const settings = temporalSettings();
  const { address, namespace } = settings;
  const identity = `${process.pid}@${hostname()}`;
  const refuse = (error: unknown): never => {
    throw unreachable(settings, error);
  };
  const connection = await NativeConnection.connect(settings.connectionOptions).catch(refuse);
  await connection.workflowService.describeNamespace({ namespace }).catch(refuse);
  const client = new Client({ connection, namespace, identity });
  const draw: RequestBudget = (job, request) =>
    client.workflow.execute("holdoutDraw", {
      workflowId: workflowIdOf(job, `draw-${randomUUID()}`),
      taskQueue: queue,
      workflowExecutionTimeout: "1 minute",
      args: [workflowIdOf(job, "purse"), request],
    });

  const activity = (phase: PhaseName) => (assignment: Assignment) =>
    perform(phase, assignment, currentActivity(client), draw);
  const activities: Activities = {
    attempt: activity("attempt"),
    grade: activity("grade"),
    regrade: activity("regrade"),
    audit: activity("audit"),
  };
  const common = {
    connection,
    namespace,
    identity,
    activities,
    maxConcurrentActivityTaskExecutions: slots,
    maxConcurrentActivityTaskPolls: Math.min(slots, POLLS),
    shutdownGraceTime: "20 days",
  } as const;
  const workflowsPath = join(PACKAGE_ROOT, "dist/cluster/workflows.js");
  const workers = [
    await Worker.create({
      ...common,
      taskQueue: queue,
      workflowsPath,
      maxConcurrentWorkflowTaskPolls: 2 * POLLS,
      stickyQueueScheduleToStartTimeout: "2s",
    }),
    await Worker.create({ ...common, taskQueue: gradingQueue(queue) }),
    // At a shutdown, a monitor is cancelled at once, and another worker takes it.
    await Worker.create({
      connection,
      namespace,
      identity,
      taskQueue: monitorQueue(queue),
      activities: monitorActivities(client),
      maxConcurrentActivityTaskPolls: 1,
      maxHeartbeatThrottleInterval: "1s",
    }),
  ];
  const stopped = new Promise((resolve) => {
    if (signal.aborted) resolve(null);
    signal.addEventListener("abort", resolve);
  });
  onReady({ address, namespace, identity });
  await Promise.all(workers.map((worker) => worker.runUntil(stopped)));
  await connection.close();
}

function monitorActivities(client: Client): MonitorActivities {
  return {
    monitor: async ({ job, depot, silenceSec }) =>
      monitorWorkers({
        blobStore: await openBlobStore(depot),
        job,
        timeoutMs: silenceSec * 1000,
        startedActivities: () => startedActivities(client, job, heartbeat),
        onProgress: () => heartbeat(),
        signal: cancellationSignal(),
      }),
  };
}
