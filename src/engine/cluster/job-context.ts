import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BENCHMARKS } from "../../benchmarks/registry.ts";
import type { Agent, AgentRecipe } from "../../core/agent.ts";
import { InputError } from "../../core/errors.ts";
import type { Logger } from "../../core/logger.ts";
import type { Gateway } from "../../core/model.ts";
import type { TrialPlan } from "../../core/records.ts";
import { NO_SANDBOX, type SandboxProvider } from "../../core/sandbox.ts";
import { environmentUses, type Task } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { Memo } from "../../lib/memo.ts";
import { withScratch } from "../../lib/os/cache.ts";
import type { Secret } from "../../lib/secrets/rules.ts";
import { gather } from "../../lib/streams.ts";
import { Budget } from "../../models/budget.ts";
import { Sandboxes } from "../../sandboxes/choose.ts";
import { resolveAgent } from "../config/agents.ts";
import type { Config } from "../config/config.ts";
import { Models } from "../config/run-models.ts";
import { ID_RULES } from "../plan/id-rule.ts";
import { buildPairings } from "../plan/pairings.ts";
import type { PlannedTrial } from "../plan/plan.ts";
import { Expander } from "../plan/variables.ts";
import { runDependencies, secretsBeside, secretsOf } from "../run-dependencies.ts";
import { newRunCaches, type RunCaches, type RunDependencies } from "../to-trial.ts";
import { variantsIn } from "../variants/registry.ts";
import { type BlobStore, getJson, keysOf } from "./blob-store.ts";
import { Heartbeat } from "./heartbeat.ts";
import {
  type AgentSpec,
  decode,
  JOB_FORMAT,
  type JobManifest,
  type PackedRecipe,
  pageOf,
  type TrialSpec,
  type WorkItem,
} from "./job.ts";
import type { JobAddress } from "./job-spec.ts";
import { openBlobStore } from "./open-blob-store.ts";
import { retrying } from "./retrying-blob-store.ts";
import type { RequestBudget } from "./shared-budget.ts";
import { TaskUnbundler } from "./task-bundle.ts";

export interface WorkerHost extends Pick<RunDependencies, "changeChecker"> {
  /** The worker's own settings. */
  config: Config;
  draw: RequestBudget;
  log: Logger;
}

const ASK_AGAIN_MS = 1000;

/** A job as one worker has it: the client's tasks and settings, with this machine's keys and sandboxes. */
export class JobContext {
  readonly blobStore: BlobStore;
  readonly dependencies: RunDependencies;
  readonly heartbeat: Heartbeat;
  caches: RunCaches;
  readonly #id: string;
  readonly #job: JobManifest;
  readonly #host: WorkerHost;
  readonly #models: Models;
  readonly #hostEnv: NodeJS.ProcessEnv;
  readonly #unbundler: TaskUnbundler;
  readonly #sandboxes: Sandboxes;
  readonly #tasks = new Memo<{ value: Task; secrets: Secret[] }>("forget failures");
  readonly #agents = new Memo<{ value: Agent; secrets: Secret[] }>("forget failures");

  static async open(
    { job: id, depot: address, silenceSec }: JobAddress,
    host: WorkerHost,
  ): Promise<JobContext> {
    const blobStore = await openBlobStore(address);
    const job = await getJson<JobManifest>(blobStore, keysOf(id).job);
    if (!job)
      throw new Error(
        blobStore.isRunFolder
          ? `it does not see the run folder ${address}. Mount it at that path on every worker, or add --store s3://BUCKET`
          : `${address} holds no job. Give the workers the client's AWS_ENDPOINT_URL`,
      );
    if (job.format !== JOB_FORMAT)
      throw new Error(
        `it takes jobs of format ${JOB_FORMAT}, and not ${job.format}. Install the client's Holdout on it`,
      );
    // Heartbeats have connections of their own, so that they never wait behind uploads.
    const heartbeat = new Heartbeat(await openBlobStore(address), id, silenceSec * 1000);
    return new JobContext(id, retrying(blobStore, host.log), heartbeat, job, host);
  }

  private constructor(
    id: string,
    blobStore: BlobStore,
    heartbeat: Heartbeat,
    job: JobManifest,
    host: WorkerHost,
  ) {
    const { prices, gateway, judges, hidden, budgetUsd } = job;
    const providers = { ...job.providers, ...host.config.providers };
    const models = new Models({ prices, gateway, providers, agents: [] }, host.log);
    [this.#id, this.blobStore, this.#job, this.#host, this.#models] = [id, blobStore, job, host, models];
    this.heartbeat = heartbeat;
    this.#hostEnv = models.providers.shield(process.env);
    this.#unbundler = new TaskUnbundler(blobStore, id, this.#hostEnv);
    this.#sandboxes = new Sandboxes({ hidden, hostEnv: this.#hostEnv, log: host.log });
    this.dependencies = runDependencies({
      models,
      judges,
      hidden,
      benchmarks: BENCHMARKS,
      changeChecker: host.changeChecker,
      secrets: secretsOf(models, []),
      gateway: models.gatewayOn(budgetUsd === undefined ? undefined : this.#shareOf(budgetUsd)),
    });
    this.caches = newRunCaches(this.dependencies, job.kept);
  }

  async item(index: number): Promise<WorkItem> {
    const { page, place } = pageOf(index);
    const content = await this.blobStore.get(keysOf(this.#id).items(page));
    const line = content && String(await gather(content)).split("\n")[place];
    if (line) return decode<WorkItem>(line);
    throw new Error(`trial ${index} of the job is missing from the run's storage`);
  }

  /**
   * Clears the run's caches. A trial that is cancelled while it fills one would otherwise leave its failure to the
   * others.
   */
  clearCaches(): void {
    this.caches = newRunCaches(this.dependencies, this.#job.kept);
  }

  /** The gateway and the judges for one trial, each of whose calls waits for `beforeCall`. */
  modelsBehind(beforeCall: () => Promise<void>): Pick<RunDependencies, "gateway" | "judges"> {
    const shared = this.dependencies.gateway;
    const gateway: Gateway = { ...shared, open: (options) => shared.open({ ...options, beforeCall }) };
    return { gateway, judges: this.#models.judges(this.#job.judges, gateway) };
  }

  /** Throws an `InputError` that names what this machine lacks for the judges. */
  assertJudges(): void {
    const missingKeys = this.#models.missingKeys(this.#job.judges, "--judge");
    if (missingKeys.length > 0) throw new InputError(missingKeys);
  }

  /** The trial, with its plan's warnings as this machine gives them. Throws an `InputError` that names what it lacks. */
  async ready(plan: TrialPlan, work: TrialSpec): Promise<{ planned: PlannedTrial; secrets: Secret[] }> {
    const [task, agent] = await Promise.all([
      this.#tasks.get(work.task, () => this.#unbundler.unpack<Task>(work.task)),
      this.#agents.get(work.agent, () => this.#agentOf(work.agent)),
    ]);
    const { model, effort, variant, sandbox, ...limits } = work;
    const matrix = { agents: [agent.value], models: model ? [model] : [], variants: [variantsIn(variant)] };
    const { pairings, missingKeys } = buildPairings(
      { ...matrix, effort: effort ?? undefined },
      this.#models.providers,
    );
    const runtimes = task.value.steps.flatMap(({ checks }) =>
      checks.flatMap(({ probe }) => probe?.first?.model ?? []),
    );
    const sandboxes: SandboxProvider =
      sandbox === NO_SANDBOX.name ? NO_SANDBOX : await this.#sandboxes.choose(task.value, sandbox);
    const reviews = await Promise.all(environmentUses(task.value).map((use) => sandboxes.preflight(use)));
    const problems = [
      ...missingKeys,
      ...this.#models.missingKeys(runtimes, "--runtime-model"),
      ...reviews.flatMap(({ refusals }) => refusals.map((refusal) => `${plan.task}: ${refusal}`)),
    ];
    const [pairing] = pairings;
    if (problems.length > 0 || !pairing) throw new InputError(problems);
    this.assertJudges();
    const warnings = [...new Set(reviews.flatMap((review) => review.warnings))];
    return {
      planned: { ...limits, ...pairing, plan: { ...plan, warnings }, task: task.value, sandboxes },
      secrets: secretsBeside([...task.secrets, ...agent.secrets], [task.value]),
    };
  }

  async #agentOf(digest: string): Promise<{ value: Agent; secrets: Secret[] }> {
    const { value: item, secrets } = await this.#unbundler.unpack<AgentSpec>(digest);
    const variables = new Expander(this.#hostEnv);
    const agent = await withScratch(async (scratch) => {
      const recipes = await Promise.all(item.recipes.map((recipe) => unpackRecipe(recipe, scratch)));
      const sources = { recipes, configPath: "The run's settings", agentFiles: item.files?.path, variables };
      return resolveAgent(item.spec, {
        ...sources,
        ids: ID_RULES[item.ids],
        secrets,
        log: this.#host.log,
      });
    });
    variables.assertAllSet();
    if (digestOf(agent.fingerprint ?? null) !== item.fingerprint)
      throw new InputError(
        `${agent.name} is not the same agent here as on the client. Name its exact version, and install the same Holdout on both.`,
      );
    return { value: agent, secrets: [...secrets, ...variables.secrets] };
  }

  #shareOf(budgetUsd: number): Budget {
    const holder = randomUUID();
    return Budget.lentBy(async (takenUsd, callUsd) => {
      // While Temporal is unreachable the call waits, off the agent's clock. Refusing it would fail the agent.
      for (;;) {
        const allowed = await this.#host.draw(this.#id, { holder, takenUsd, callUsd }).catch(() => undefined);
        if (allowed !== undefined) return allowed;
        if (this.heartbeat.isIdle) throw new Error("The budget cannot be reached.");
        await sleep(ASK_AGAIN_MS);
      }
    }, budgetUsd);
  }
}

async function unpackRecipe(
  { files, skills, instructions = [], ...rest }: PackedRecipe,
  scratch: string,
): Promise<AgentRecipe> {
  const paths = instructions.map(() => join(scratch, randomUUID()));
  await Promise.all(paths.map((path, index) => writeFile(path, instructions[index] ?? "")));
  return { ...rest, files: files?.path, skills: skills?.path, instructions: paths };
}
