import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import type { TrialRecord } from "../core/records.ts";
import { stoppingMessage } from "../run/local.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { Collector } from "./collector.ts";
import { type Depot, getJson, keysOf } from "./depot.ts";
import { closeJob, type OpenJob, writeOpenJob } from "./open-job.ts";
import { DEFAULT_QUEUE, type Ticket } from "./ticket.ts";

/** `stopped` is from outside, at a time in milliseconds. Its workers may not know yet. */
export type Standing =
  { kind: "running" } | { kind: "ended"; halt: string | null } | { kind: "stopped"; at: number };

/** What a client asks of Temporal. */
export interface Dispatcher {
  /** Starts the job, unless the server knows it. */
  ensure(ticket: Ticket): Promise<Standing>;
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
  warn(message: string): void;
  notify(message: string): void;
}

const LOOK_EVERY_MS = 500;
const PATIENCE_MS = 5000;

/** `open` leaves the job, and what its workers have yet to tell, to the next `resume`. */
export type Ending = "finished" | "halted" | "open";

/** Notes the job in the run folder before anything else is done, so that a client that dies can be picked up. */
export async function dispatch(
  ticket: Ticket,
  depot: Depot,
  publish: () => Promise<void>,
  watch: Watch,
): Promise<Ending> {
  writeOpenJob(watch.out, { ticket, isPublished: false });
  await publish();
  const job = { ticket, isPublished: true };
  writeOpenJob(watch.out, job);
  return follow(job, depot, watch);
}

/** Brings a job's results into the run folder until it ends, or the user stops it. */
export async function follow({ ticket, isPublished }: OpenJob, depot: Depot, watch: Watch): Promise<Ending> {
  const { out, store, dispatcher, signal, warn, notify } = watch;
  const collector = new Collector(depot, ticket.job, store, watch.onFinished);
  const server = new Outage("Temporal", notify);
  const workers = new Outage("A worker", notify);
  let halt: string | null | undefined;
  const tell = (cause: string | null | undefined): void => {
    if (cause && !halt) warn(stoppingMessage(cause));
    halt ||= cause;
  };

  if (isPublished) await collector.takeAll(false);
  while (isPublished) {
    if (signal?.aborted) return stop(ticket, collector, watch);
    const standing = await dispatcher.ensure(ticket).then(server.over, server.lasts);
    await collector.takeNews();
    tell(await getJson<string>(depot, keysOf(ticket.job).halt));
    if (standing?.kind === "ended") tell(standing.halt);
    if (standing?.kind === "ended" || (standing?.kind === "stopped" && haveHeard(ticket, standing.at))) break;
    if (standing?.kind === "running" && !workers.wasEverOver) {
      const isStaffed = await dispatcher.hasWorkers(ticket.queue).catch(() => false);
      const flag = ticket.queue === DEFAULT_QUEUE ? "" : ` --queue ${ticket.queue}`;
      if (isStaffed) workers.over(null);
      else workers.lasts(`start one with "holdout worker${flag}"`);
    }
    await sleep(LOOK_EVERY_MS);
  }
  await collector.takeAll(true);
  await depot
    .clear()
    .catch((error) => warn(`${messageOf(error)}. The run has all its results, so remove the rest.`));
  closeJob(out);
  return halt ? "halted" : "finished";
}

async function stop(ticket: Ticket, collector: Collector, { dispatcher, warn }: Watch): Promise<Ending> {
  await dispatcher.stop(ticket).catch((error) => {
    warn(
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
  readonly #notify: (message: string) => void;
  #since: number | undefined;
  #isTold = false;

  constructor(what: string, notify: (message: string) => void) {
    this.#what = what;
    this.#notify = notify;
  }

  readonly lasts = (cause: unknown): undefined => {
    this.#since ??= Date.now();
    if (this.#isTold || Date.now() - this.#since < PATIENCE_MS) return;
    this.#isTold = true;
    this.#notify(`${this.#what} does not answer, so the run waits (${messageOf(cause)}).`);
  };

  readonly over = <Value>(value: Value): Value => {
    if (this.#isTold) this.#notify(`${this.#what} answers.`);
    [this.#since, this.#isTold, this.wasEverOver] = [undefined, false, true];
    return value;
  };
}
