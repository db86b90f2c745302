import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/logger.ts";
import type { TrialRecord } from "../../core/records.ts";
import { spentIn } from "../../core/reducer.ts";
import { stoppingMessage } from "../local.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { type Depot, getJson, keysOf, StorageFailure } from "./blob-store.ts";
import { Collector } from "./collector.ts";
import { DEFAULT_QUEUE, type Ticket } from "./job-spec.ts";
import { closeJob, type OpenJob, writeOpenJob } from "./open-job.ts";

/** `stopped` is from outside, at a time in milliseconds. Its workers may not know yet. */
export type Standing =
  { kind: "running" } | { kind: "ended"; halt: string | null } | { kind: "stopped"; at: number };

/** What a client asks of Temporal. */
export interface Dispatcher {
  /** Starts the job, unless the server knows it. `spentUsd` is what the run has spent of its budget by then. */
  ensure(ticket: Ticket, spentUsd: () => number): Promise<Standing>;
  hasWorkers(queue: string): Promise<boolean>;
  stop(ticket: Ticket): Promise<void>;
  close(): Promise<void>;
}

export interface Watch {
  out: string;
  store: RunFolder;
  dispatcher: Dispatcher;
  onFinished(record: TrialRecord): Promise<void>;
  signal?: AbortSignal;
  log: Logger;
}

const LOOK_EVERY_MS = 500;
const PATIENCE_MS = 5000;

/** `open` leaves the job, and what its workers have yet to tell, to the next `resume`. */
export type Ending = "finished" | "halted" | "open";

/** Notes the job in the run folder before anything else is done, so that a client that dies can be picked up. */
export function dispatch(
  ticket: Ticket,
  depot: Depot,
  publish: () => Promise<void>,
  watch: Watch,
): Promise<Ending> {
  return unlessStorageFails(watch, async () => {
    writeOpenJob(watch.out, { ticket, isPublished: false });
    await publish();
    writeOpenJob(watch.out, { ticket, isPublished: true });
    return follow(ticket, depot, watch);
  });
}

export function pickUp({ ticket, isPublished }: OpenJob, depot: Depot, watch: Watch): Promise<Ending> {
  return unlessStorageFails(watch, async () => {
    if (isPublished) return follow(ticket, depot, watch);
    await clearAway(depot, watch);
    return "finished";
  });
}

function unlessStorageFails({ log }: Watch, work: () => Promise<Ending>): Promise<Ending> {
  return work().catch((error) => {
    if (!(error instanceof StorageFailure)) throw error;
    log.warn(stoppingMessage(`${error.message}.`));
    return "open";
  });
}

/** Brings a job's results into the run folder until it ends, or the user stops it. */
async function follow(ticket: Ticket, depot: Depot, watch: Watch): Promise<Ending> {
  const { store, dispatcher, signal, log } = watch;
  const collector = new Collector(depot, ticket.job, store, watch.onFinished);
  const [server, storage, workers] = [
    new Outage("Temporal", log),
    new Outage("the storage", log),
    new Outage("a worker", log),
  ];
  let halt: string | null | undefined;
  const tell = (cause: string | null | undefined): void => {
    if (cause && !halt) log.warn(stoppingMessage(cause));
    halt ||= cause;
  };
  const look = async (): Promise<void> => {
    await collector.takeNews();
    tell(await getJson<string>(depot, keysOf(ticket.job).halt));
  };

  await collector.takeAll(false);
  for (; !signal?.aborted; await sleep(LOOK_EVERY_MS)) {
    const standing = await dispatcher
      .ensure(ticket, () => spentIn(store.records()).usd)
      .then(server.over, server.lasts);
    await look().then(storage.over, (error) =>
      error instanceof StorageFailure ? storage.lasts(error) : Promise.reject(error),
    );
    if (standing?.kind === "ended") tell(standing.halt);
    if (standing?.kind === "ended" || (standing?.kind === "stopped" && haveHeard(ticket, standing.at))) {
      await collector.takeAll(true);
      await clearAway(depot, watch);
      return halt ? "halted" : "finished";
    }
    if (standing && !workers.wasEverOver) {
      const flag = ticket.queue === DEFAULT_QUEUE ? "" : ` --queue ${ticket.queue}`;
      if (await dispatcher.hasWorkers(ticket.queue).catch(() => false)) workers.over(null);
      else workers.lasts(`start one with "holdout worker${flag}"`);
    }
  }
  return stop(ticket, collector, watch);
}

/** The note goes first, since a job whose storage is half cleared could not be picked up. */
async function clearAway(depot: Depot, { out, log }: Watch): Promise<void> {
  closeJob(out);
  await depot
    .clear()
    .catch((error) => log.warn(`${messageOf(error)}. The run has all its results, so remove the rest.`));
}

async function stop(ticket: Ticket, collector: Collector, { dispatcher, log }: Watch): Promise<Ending> {
  await dispatcher.stop(ticket).catch((error) => {
    log.warn(
      `The job could not be stopped (${messageOf(error)}), so its workers may go on. "holdout resume" picks it up.`,
    );
  });
  await collector.takeAll(false);
  return "open";
}

/** Workers hear of a stop at their next heartbeat, and then log what they have spent. */
function haveHeard({ silenceSec }: Ticket, stoppedAt: number): boolean {
  return Date.now() > stoppedAt + silenceSec * 500;
}

/** Tells the user, once, of something that the run has been waiting for. */
class Outage {
  wasEverOver = false;
  readonly #what: string;
  readonly #log: Logger;
  #since: number | undefined;
  #isTold = false;

  constructor(what: string, log: Logger) {
    this.#what = what;
    this.#log = log;
  }

  readonly lasts = (cause: unknown): undefined => {
    this.#since ??= Date.now();
    if (this.#isTold || Date.now() - this.#since < PATIENCE_MS) return;
    this.#isTold = true;
    this.#log.info(`Waiting for ${this.#what}: ${messageOf(cause)}.`);
  };

  readonly over = <Value>(value: Value): Value => {
    if (this.#isTold) this.#log.info(`Done waiting for ${this.#what}.`);
    [this.#since, this.#isTold, this.wasEverOver] = [undefined, false, true];
    return value;
  };
}
