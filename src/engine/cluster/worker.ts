import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { diagnosisByJudge } from "../../audits/diagnosis/judge.ts";
import { endingsByJudge } from "../../audits/endings/judge.ts";
import { Halt, InputError, isHalt, messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/logger.ts";
import { sweepScratch, withScratch } from "../../lib/os/cache.ts";
import { assertPeers } from "../../lib/os/peers.ts";
import { hostCapacity } from "../../lib/os/platform.ts";
import { audit } from "../audit/label-step.ts";
import { readConfig } from "../config/config.ts";
import { causeOf } from "../local.ts";
import { NO_NEED, Room } from "../resource-pool.ts";
import { trialNeed } from "../schedule.ts";
import { attempt } from "../trial/attempt.ts";
import { conclude, reopenErrors, start } from "../trial/phases.ts";
import type { Trial } from "../trial/trial.ts";
import { toTrial } from "../trial-services.ts";
import { keysOf, putJson } from "./blob-store.ts";
import type { Order } from "./job.ts";
import { type Host, JobSite } from "./job-context.ts";
import { type Assignment, DEFAULT_QUEUE, type PhaseName } from "./job-spec.ts";
import type { Draw } from "./shared-budget.ts";
import { WorkerStore } from "./worker-store.ts";

export interface WorkerOptions {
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
export async function work(options: WorkerOptions): Promise<void> {
  const { parallel, queue = DEFAULT_QUEUE, signal, log } = options;
  assertPeers("@temporalio/", "A worker");
  const config = readConfig(options.config, log);
  const capacity = hostCapacity();
  const slots = parallel ?? Math.max(1, Math.floor(Math.min(capacity.cpus, capacity.memoryMb / 1024)));
  const shop = new Shop(new Room(capacity, parallel), { config, log });
  await sweepScratch();
  const { workForTemporal } = await import("./temporal/worker.ts");
  await workForTemporal({
    ...{ queue, slots, signal, log, perform: shop.perform },
    onReady: (place) => options.onReady({ ...place, queue, parallel: slots }),
  });
}

const TRIAL_PHASES: Record<Exclude<PhaseName, "audit">, (trial: Trial, isFirst: boolean) => Promise<void>> = {
  attempt(trial, isFirst) {
    if (isFirst) start(trial);
    return attempt(trial);
  },
  grade: conclude,
  regrade(trial, isFirst) {
    if (isFirst) reopenErrors(trial);
    return conclude(trial);
  },
};

/** Does the phases of trials, for any number of jobs, within one machine's room. */
class Shop {
  readonly #room: Room;
  readonly #host: Omit<Host, "draw">;
  readonly #sites = new Map<string, { site: Promise<JobSite>; expiry: NodeJS.Timeout }>();

  constructor(room: Room, host: Omit<Host, "draw">) {
    this.#room = room;
    this.#host = host;
  }

  /** What it throws, Temporal tries again. What no other try would mend, it returns as the reason to halt. */
  readonly perform = async (
    phase: PhaseName,
    assignment: Assignment,
    signal: AbortSignal,
    draw: Draw,
  ): Promise<string | null> => {
    const blame = (error: unknown): never => {
      signal.throwIfAborted();
      this.#host.log.info(`Gave up a trial: ${messageOf(error)}.`);
      throw new Error(`the worker on ${hostname()}: ${messageOf(error)}`);
    };
    const site = await this.#siteOf(assignment, draw).catch(blame);
    const { halt } = keysOf(assignment.job);
    site.active += 1;
    try {
      // What was attempted has been paid for, and is graded all the same.
      if (phase !== "grade" && (await site.depot.has(halt))) return "another trial has halted the run.";
      await this.#do(phase, site, assignment, signal);
      return null;
    } catch (error) {
      site.forgetFindings();
      if (signal.aborted || !(error instanceof InputError || isHalt(error))) return blame(error);
      const cause =
        error instanceof InputError
          ? `the worker on ${hostname()} cannot take it. ${error.message}`
          : causeOf(error);
      if (!(await site.depot.has(halt))) await putJson(site.depot, halt, cause);
      return cause;
    } finally {
      site.active -= 1;
      this.#sites.get(assignment.job)?.expiry.refresh();
    }
  };

  async #do(phase: PhaseName, site: JobSite, { job, index }: Assignment, taken: AbortSignal): Promise<void> {
    const order = await site.order(index);
    const { planned, secrets: given = [] } = order.work
      ? await site.ready(order.record.plan, order.work)
      : {};
    // A regrade has no agent, and its delivery may hold the agent's secrets all the same.
    const stored = order.record.secrets.map((name) => ({ name, value: process.env[name] ?? "" }));
    const services = { ...site.services, secrets: site.services.secrets.with([...given, ...stored]) };
    const lost = new AbortController();
    const signal = AbortSignal.any([taken, lost.signal]);
    setMaxListeners(0, signal);
    const leave = await this.#room.enter(planned ? trialNeed(planned) : NO_NEED);
    await withScratch(async (scratch) => {
      signal.throwIfAborted();
      const haltReason = phase !== "grade" && services.gateway.haltReason();
      if (haltReason) throw new Halt(haltReason);
      const { depot, findings } = site;
      const onFailure = (error: unknown): void => lost.abort(error);
      const store = await WorkerStore.open({
        depot,
        job,
        order,
        scratch,
        onFailure,
        secrets: services.secrets,
      });
      this.#host.log.info(`${phase.padEnd(7)} ${order.record.plan.id}`);
      try {
        if (phase === "audit" || !planned) return await label(site, order, store, signal);
        const { warnings } = planned.plan;
        if (phase === "attempt" && warnings.join() !== order.record.plan.warnings.join())
          store.tell({ type: "warned", warnings });
        await TRIAL_PHASES[phase](toTrial(planned, services, { ...findings, store, signal }), store.isFirst);
      } finally {
        await store.secure();
        lost.signal.throwIfAborted();
      }
    }).finally(leave);
  }

  #siteOf(assignment: Assignment, draw: Draw): Promise<JobSite> {
    const { job } = assignment;
    const known = this.#sites.get(job);
    if (known) return known.site;
    const site = JobSite.open(assignment, { ...this.#host, draw });
    const forget = (): void => {
      clearTimeout(expiry);
      this.#sites.delete(job);
    };
    const expiry = setTimeout(() => site.then(({ active }) => active === 0 && forget()), IDLE_MS).unref();
    site.catch(forget);
    this.#sites.set(job, { site, expiry });
    return site;
  }
}

async function label(
  site: JobSite,
  { questions = [] }: Order,
  store: WorkerStore,
  signal: AbortSignal,
): Promise<void> {
  site.assertJudges();
  const [judge] = site.services.judges;
  const audits = judge ? [endingsByJudge(judge), diagnosisByJudge(judge)] : [];
  for (const { step, audit: name, reference } of questions)
    await audit(
      { store, step, reference, signal },
      audits.filter((each) => each.name === name),
    );
}
