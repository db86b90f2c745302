import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { InputError, messageOf } from "../../core/errors.ts";
import { isSettled } from "../../core/reducer.ts";
import { assertPeers } from "../../lib/os/peers.ts";
import { Auditor } from "../audit/auditor.ts";
import { CLUSTER_PARALLEL } from "../config/options.ts";
import type { Context } from "../context.ts";
import type { Auditing, Execution, ExecutionOptions, Opened } from "../execution.ts";
import { stoppingMessage } from "../local.ts";
import { inStartingOrder } from "../schedule.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { type Depot, parseBucket } from "./blob-store.ts";
import { type Dispatcher, dispatch, type Ending, pickUp, type Watch } from "./dispatch.ts";
import type { Order } from "./job.ts";
import { DEFAULT_QUEUE, type PhaseName, type Ticket } from "./job-spec.ts";
import { openDepot } from "./open-blob-store.ts";
import { notePath, readOpenJob } from "./open-job.ts";
import { MOST_AT_ONCE } from "./shards.ts";
import { Publisher, questionOrders } from "./uploader.ts";

const SILENCE_SEC = 30;

/** The client's side of a run on Temporal. It writes the journal, and needs no sandbox and no key. */
export class Cluster {
  readonly #dispatcher: Dispatcher;
  readonly #execution: Execution;
  readonly #options: ExecutionOptions;
  readonly #context: Context;

  /** Throws an `InputError` if the server or the storage cannot be used. */
  static async connect(execution: Execution, options: ExecutionOptions, context: Context): Promise<Cluster> {
    const { out } = execution;
    try {
      assertPeers("@temporalio/", "A cluster");
      const bucket = readOpenJob(out)?.ticket.depot ?? options.store;
      if (options.store !== undefined) parseBucket(options.store);
      if (bucket?.startsWith("s3://")) await assertUsable(await openDepot(bucket));
      const { connectToTemporal } = await import("./temporal/client.ts");
      return new Cluster(await connectToTemporal(), execution, options, context);
    } catch (error) {
      if (!(error instanceof InputError) || !readOpenJob(out)) throw error;
      const wayOut = `A cluster may hold results of this run. To give them up, delete ${notePath(out)}.`;
      throw new InputError([...error.problems, wayOut]);
    }
  }

  private constructor(
    dispatcher: Dispatcher,
    execution: Execution,
    options: ExecutionOptions,
    context: Context,
  ) {
    this.#dispatcher = dispatcher;
    this.#execution = execution;
    this.#options = options;
    this.#context = context;
  }

  /** Sees through the job that an earlier client left, if one did. */
  async pickUp(store: RunFolder, auditing: Auditing): Promise<void> {
    const { out } = this.#execution;
    const open = readOpenJob(out);
    if (!open) return;
    const { depot, atOnce } = open.ticket;
    this.#context.log.info("Picking up what was left with the cluster.");
    this.#context.onStart?.(out, store.records(), atOnce);
    await pickUp(
      open,
      await openDepot(depot.startsWith("s3://") ? depot : out),
      this.#watch(store, auditing),
    );
  }

  async run(opened: Opened): Promise<void> {
    const { store, services, auditing, records } = opened;
    const { out, trials, regrades } = this.#execution;
    const { budget, parallel = CLUSTER_PARALLEL } = this.#options;
    const waiting = trials.filter(({ plan }) => !isSettled(store.trial(plan.id).record));
    const ordered = inStartingOrder(waiting, budget !== undefined);
    const phases: PhaseName[] = regrades ? ["regrade"] : ["attempt", "grade"];
    this.#context.onStart?.(out, records, parallel);
    const ending = await this.#submit(opened, phases, ordered.length, (publisher) =>
      publisher.workOrders(ordered),
    );

    const auditor = new Auditor(store, {
      ...auditing,
      judges: ending === "finished" ? services.judges : [],
      delegate: async (jobs) => {
        const orders = await questionOrders(jobs, store);
        await this.#submit(opened, ["audit"], orders.length, async () => orders);
      },
    });
    await auditor.all();
  }

  close(): Promise<void> {
    return this.#dispatcher.close();
  }

  async #submit(
    { store, services, auditing }: Opened,
    phases: PhaseName[],
    trials: number,
    ordersOf: (publisher: Publisher) => Promise<Order[]>,
  ): Promise<Ending> {
    const { out, prepared } = this.#execution;
    const {
      store: bucket,
      queue = DEFAULT_QUEUE,
      workerTimeout = SILENCE_SEC,
      budget,
      parallel = CLUSTER_PARALLEL,
    } = this.#options;
    if (trials === 0) return "finished";
    const haltReason = services.gateway.haltReason();
    if (haltReason) auditing.log.warn(stoppingMessage(haltReason));
    if (haltReason || this.#context.signal?.aborted) return "halted";

    const job = randomBytes(8).toString("hex");
    const ticket: Ticket = {
      ...{ job, queue, phases, trials, silenceSec: workerTimeout },
      depot: bucket ? `${bucket.replace(/\/+$/, "")}/holdout-${job}` : resolve(out),
      atOnce: Math.min(parallel, MOST_AT_ONCE),
      budgetUsd: budget,
    };
    const depot = await openDepot(ticket.depot);
    const publisher = new Publisher(depot, job, store, prepared);
    const publish = async (): Promise<void> => publisher.publish(await ordersOf(publisher), budget);
    return dispatch(ticket, depot, publish, this.#watch(store, auditing));
  }

  #watch(store: RunFolder, auditing: Auditing): Watch {
    const rules = new Auditor(store, { ...auditing, judges: [] });
    const { signal, log } = auditing;
    return {
      ...{ out: this.#execution.out, dispatcher: this.#dispatcher, store, signal, log },
      onFinished: (record) => rules.byRule(record),
    };
  }
}

async function assertUsable(depot: Depot): Promise<void> {
  await depot.list("nothing").catch((error) => {
    throw new InputError(`${messageOf(error)}.`);
  });
}
