import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { join } from "node:path";
import { activityInfo, cancellationSignal, heartbeat } from "@temporalio/activity";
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
import { type Activities, type Assignment, gradingQueue, type PhaseName, workflowIdOf } from "../job-spec.ts";
import type { RequestBudget } from "../shared-budget.ts";
import { temporalSettings, unreachable } from "./settings.ts";

export interface WorkerSetup {
  queue: string;
  /** How many activities it takes from each of its two queues. */
  slots: number;
  /** Resolves as an activity does. `signal` aborts when the trial is no longer this worker's. */
  perform(
    phase: PhaseName,
    assignment: Assignment,
    signal: AbortSignal,
    draw: RequestBudget,
  ): Promise<string | null>;
  /** Takes no more work. What is under way is finished. */
  signal: AbortSignal;
  onReady(place: { address: string; namespace: string; identity: string }): void;
  log: Logger;
}

const HEARTBEATS_PER_SILENCE = 3;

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
  const { workflow } = new Client({ connection, namespace });
  const draw: RequestBudget = (job, request) =>
    workflow.execute("holdoutDraw", {
      workflowId: workflowIdOf(job, `draw-${randomUUID()}`),
      taskQueue: queue,
      workflowExecutionTimeout: "1 minute",
      args: [workflowIdOf(job, "purse"), request],
    });

  const activity = (phase: PhaseName) => async (assignment: Assignment) => {
    const beating = setInterval(heartbeat, (activityInfo().heartbeatTimeoutMs ?? 0) / HEARTBEATS_PER_SILENCE);
    try {
      return await perform(phase, assignment, cancellationSignal(), draw);
    } finally {
      clearInterval(beating);
    }
  };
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
    maxConcurrentActivityTaskPolls: Math.min(slots, 10),
    maxHeartbeatThrottleInterval: "1s",
    shutdownGraceTime: "20 days",
  } as const;
  const workflowsPath = join(PACKAGE_ROOT, "dist/cluster/workflows.js");
  const workers = [
    await Worker.create({
      ...common,
      taskQueue: queue,
      workflowsPath,
      stickyQueueScheduleToStartTimeout: "2s",
    }),
    await Worker.create({ ...common, taskQueue: gradingQueue(queue) }),
  ];
  const stopped = new Promise((resolve) => {
    if (signal.aborted) resolve(null);
    signal.addEventListener("abort", resolve);
  });
  onReady({ address, namespace, identity });
  await Promise.all(workers.map((worker) => worker.runUntil(stopped)));
  await connection.close();
}
