import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { diagnosisByJudge } from "../../audits/diagnosis/judge.ts";
import { endingsByJudge } from "../../audits/endings/judge.ts";
import { InputError, isStopRun, messageOf, StopRun } from "../../core/errors.ts";
import type { Judge } from "../../core/judge.ts";
import type { Logger } from "../../core/logger.ts";
import { removeAbandonedScratch, withScratch } from "../../lib/os/cache.ts";
import { assertPeers } from "../../lib/os/peers.ts";
import { hostCapacity } from "../../lib/os/platform.ts";
import { labelStep } from "../audit/label-step.ts";
import { readConfig } from "../config/config.ts";
import { causeOf } from "../local.ts";
import { NO_NEED, ResourcePool } from "../resource-pool.ts";
import { trialNeed } from "../schedule.ts";
import { toTrial } from "../to-trial.ts";
import { gradeAndFinish, recordStart, reopenErrors, takeTurns } from "../trial/phases.ts";
import type { Trial } from "../trial/trial.ts";
import { keysOf, putJson } from "./blob-store.ts";
import type { Activity, Lease } from "./heartbeat.ts";
import type { WorkItem } from "./job.ts";
import { JobContext, type WorkerHost } from "./job-context.ts";
import { type Assignment, DEFAULT_QUEUE, type PhaseName } from "./job-spec.ts";
import type { RequestBudget } from "./shared-budget.ts";
import { WorkerStore } from "./worker-store.ts";

export interface WorkerOptions extends Pick<WorkerHost, "changeChecker"> {
  parallel?: number;
  queue?: string;
  config?: string;
  /** Takes no more trials, and resolves once those under way are done. */
  signal: AbortSignal;
  onReady(worker: {
    address: string;
    namespace: string;
    identity: string;
    queue: string;
    parallel: number;
  }): void;
  log: Logger;
}

/** A job with no activity for this long is opened anew if another comes. */
const IDLE_MS = 30 * 60_000;

/** Takes trials from Temporal until it is stopped. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { parallel, queue = DEFAULT_QUEUE, signal, log, changeChecker } = options;
  assertPeers("@temporalio/", "A worker");
  const config = readConfig(options.config, log);
  const capacity = hostCapacity();
  const slots = parallel ?? Math.max(1, Math.floor(Math.min(capacity.cpus, capacity.memoryMb / 1024)));
  const runner = new PhaseRunner(new ResourcePool(capacity, parallel), { config, log, changeChecker });
  await removeAbandonedScratch();
  const { workForTemporal } = await import("./temporal/worker.ts");
  await workForTemporal({
    queue,
    slots,
    signal,
    log,
    perform: runner.perform,
    onReady: (place) => options.onReady({ ...place, queue, parallel: slots }),
  });
}

const TRIAL_PHASES: Record<Exclude<PhaseName, "audit">, (trial: Trial, isFirst: boolean) => Promise<void>> = {
  attempt(trial, isFirst) {
    if (isFirst) recordStart(trial);
    return takeTurns(trial);
  },
  grade: gradeAndFinish,
  regrade(trial, isFirst) {
    if (isFirst) reopenErrors(trial);
    return gradeAndFinish(trial);
  },
};

/** Runs the phases of trials, for any number of jobs, within one machine's CPUs and memory. */
class PhaseRunner {
  readonly #pool: ResourcePool;
  readonly #host: Omit<WorkerHost, "draw">;
  readonly #sites = new Map<string, { context: Promise<JobContext>; expiry: NodeJS.Timeout }>();

  constructor(pool: ResourcePool, host: Omit<WorkerHost, "draw">) {
    this.#pool = pool;
    this.#host = host;
  }

  /**
   * Whatever this throws is tried again. A problem that no retry would fix is returned instead, as the reason to stop
   * the run.
   */
  readonly perform = async (
    phase: PhaseName,
    assignment: Assignment,
    activity: Activity,
    draw: RequestBudget,
  ): Promise<string | null> => {
    try {
      const context = await this.#contextFor(assignment, draw);
      return await context.heartbeat.during(activity, (lease) =>
        this.#unlessHalted(phase, context, assignment, lease),
      );
    } catch (error) {
      this.#host.log.info(`Gave up a trial: ${messageOf(error)}.`);
      throw new Error(`the worker on ${hostname()}: ${messageOf(error)}`);
    } finally {
      this.#sites.get(assignment.job)?.expiry.refresh();
    }
  };

  async #unlessHalted(
    phase: PhaseName,
    context: JobContext,
    assignment: Assignment,
    lease: Lease,
  ): Promise<string | null> {
    const { stopKey } = keysOf(assignment.job);
    // A trial that was attempted has been paid for, so it is graded even when the run is stopping.
    if (phase !== "grade" && (await context.blobStore.has(stopKey)))
      return "another trial has halted the run.";
    try {
      await this.#do(phase, context, assignment, lease);
      return null;
    } catch (error) {
      context.clearCaches();
      lease.signal.throwIfAborted();
      if (!(error instanceof InputError || isStopRun(error))) throw error;
      const cause =
        error instanceof InputError
          ? `the worker on ${hostname()} cannot take it. ${error.message}`
          : causeOf(error);
      if (!(await context.blobStore.has(stopKey))) await putJson(context.blobStore, stopKey, cause);
      return cause;
    }
  }

  async #do(phase: PhaseName, context: JobContext, assignment: Assignment, lease: Lease): Promise<void> {
    const item = await context.item(assignment.index);
    const { planned, secrets: given = [] } = item.work
      ? await context.ready(item.record.plan, item.work)
      : {};
    if (!planned) context.assertJudges();
    // A regrade has no agent, and its delivery may hold the agent's secrets all the same.
    const stored = item.record.secrets.map((name) => ({ name, value: process.env[name] ?? "" }));
    const secrets = context.dependencies.secrets.with([...given, ...stored]);
    const refused = new AbortController();
    const signal = AbortSignal.any([lease.signal, refused.signal]);
    setMaxListeners(0, signal);
    const leave = await this.#pool.enter(planned ? trialNeed(planned) : NO_NEED);
    await withScratch(async (scratch) => {
      signal.throwIfAborted();
      const stopReason = phase !== "grade" && context.dependencies.gateway.stopReason();
      if (stopReason) throw new StopRun(stopReason);
      const { blobStore, caches } = context;
      const onFailure = (error: unknown): void => refused.abort(error);
      const store = await WorkerStore.open({ ...assignment, blobStore, item, scratch, onFailure, secrets });
      // A worker that is cut off spends nothing more: its last call is not on record, and another may have the trial.
      const models = context.modelsBehind(() => store.readyForWork().then(lease.whenValid));
      this.#host.log.info(`${phase.padEnd(7)} ${item.record.plan.id}`);
      try {
        if (phase === "audit" || !planned) return await label(models.judges, item, store, signal);
        const { warnings } = planned.plan;
        if (phase === "attempt" && warnings.join() !== item.record.plan.warnings.join())
          store.tell({ type: "warned", warnings });
        await TRIAL_PHASES[phase](
          toTrial(planned, { ...context.dependencies, ...models, secrets }, { ...caches, store, signal }),
          store.isFirst,
        );
      } finally {
        await store.readyForWork();
        refused.signal.throwIfAborted();
      }
    }).finally(leave);
  }

  #contextFor(assignment: Assignment, draw: RequestBudget): Promise<JobContext> {
    const { job } = assignment;
    const known = this.#sites.get(job);
    if (known) return known.context;
    const context = JobContext.open(assignment, { ...this.#host, draw });
    const forget = (): void => {
      clearTimeout(expiry);
      this.#sites.delete(job);
    };
    const expiry = setTimeout(
      () => context.then(({ heartbeat }) => heartbeat.isIdle && forget()),
      IDLE_MS,
    ).unref();
    context.catch(forget);
    this.#sites.set(job, { context, expiry });
    return context;
  }
}

async function label(
  [judge]: Judge[],
  { questions = [] }: WorkItem,
  store: WorkerStore,
  signal: AbortSignal,
): Promise<void> {
  const audits = judge ? [endingsByJudge(judge), diagnosisByJudge(judge)] : [];
  for (const { step, audit: name, reference } of questions)
    await labelStep(
      { store, step, reference, signal },
      audits.filter((each) => each.name === name),
    );
}
