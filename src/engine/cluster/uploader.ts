import type { Agent, AgentRecipe } from "../../core/agent.ts";
import { PLACEHOLDER_KEY } from "../../core/model.ts";
import type { RunStore } from "../../core/store.ts";
import { variantLabel } from "../../core/variant.ts";
import { digestOf } from "../../lib/digest.ts";
import { groupBy } from "../../lib/groups.ts";
import { readText } from "../../lib/parse/text-file.ts";
import { isCommon } from "../../lib/secrets/rules.ts";
import type { JudgeJob } from "../audit/auditor.ts";
import { AUDITED_TEXTS, lacksLabel } from "../audit/label-step.ts";
import { openAgentFolder } from "../config/agent-folder.ts";
import type { Execution } from "../execution.ts";
import { ID_RULES } from "../plan/id-rule.ts";
import type { PlannedTrial } from "../plan/plan.ts";
import { reachableFrom } from "../store/reachable.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { type BlobStore, forEachKey, keysOf, objectKey, putJson } from "./blob-store.ts";
import {
  type AgentSpec,
  type AuditRequest,
  encode,
  inPages,
  JOB_FORMAT,
  type JobManifest,
  type PackedRecipe,
  type WorkItem,
} from "./job.ts";
import { TaskBundler } from "./task-bundle.ts";

/** Puts all that a job's workers need in its blob store. */
export class JobUploader {
  readonly #blobStore: BlobStore;
  readonly #keys: ReturnType<typeof keysOf>;
  readonly #store: RunFolder;
  readonly #prepared: Execution["prepared"];
  readonly #bundler: TaskBundler;

  constructor(blobStore: BlobStore, job: string, store: RunFolder, prepared: Execution["prepared"]) {
    this.#blobStore = blobStore;
    this.#keys = keysOf(job);
    this.#store = store;
    this.#prepared = prepared;
    const secrets = prepared.flatMap((each) => each.secrets).filter(({ value }) => value !== PLACEHOLDER_KEY);
    // A worker is asked for a secret by the name that it has here, if it has one.
    const named = secrets.map(({ name, value }) => {
      const holders = Object.keys(process.env).filter((variable) => process.env[variable] === value);
      return { name: holders.includes(name) || isCommon(value) ? name : (holders[0] ?? name), value };
    });
    this.#bundler = new TaskBundler(blobStore, job, named);
  }

  async trialItems(trials: PlannedTrial[]): Promise<WorkItem[]> {
    const digests = new Map<object, string>();
    await forEachKey(new Set(trials.map(({ task }) => task)), async (task) =>
      digests.set(task, await this.#bundler.pack(task)),
    );
    for (const agent of new Set(trials.map((trial) => trial.agent)))
      digests.set(agent, await this.#bundler.pack(await this.#agentSpec(agent)));
    return trials.map(({ plan, task, agent, sandboxes, variant, route: _route, ...limits }) => ({
      record: this.#store.trial(plan.id).record,
      work: {
        ...limits,
        task: digests.get(task) ?? "",
        agent: digests.get(agent) ?? "",
        sandbox: sandboxes.name,
        variant: variantLabel(variant),
      },
    }));
  }

  async publish(items: WorkItem[], budgetUsd: number | undefined): Promise<void> {
    const [latest] = this.#prepared;
    if (!latest) throw new Error("A job needs the settings of a command.");
    const { prices, providers, gateway } = latest.config;
    const job: JobManifest = {
      format: JOB_FORMAT,
      prices,
      providers,
      gateway,
      budgetUsd,
      judges: latest.judges,
      hidden: [...new Set(this.#prepared.flatMap(({ hidden }) => hidden))],
      kept: this.#store.records().flatMap(({ kept }) => [...kept]),
    };
    await forEachKey(inPages(items).entries(), ([page, lines]) =>
      this.#blobStore.put(this.#keys.items(page), Buffer.from(lines)),
    );
    if (!this.#blobStore.isRunFolder)
      await this.#sendObjects([job.kept, ...items.filter(({ work }) => work).map(({ record }) => record)]);
    await putJson(this.#blobStore, this.#keys.job, job);
  }

  /** The snapshots and the evidence from which trials that have begun go on. */
  async #sendObjects(namers: unknown[]): Promise<void> {
    const { objects } = this.#store;
    const blobs = await reachableFrom(
      namers.map((each) => Buffer.from(encode(each))),
      objects,
    );
    await forEachKey(blobs, (blob) => this.#blobStore.put(objectKey(blob), { file: objects.pathOf(blob) }));
  }

  async #agentSpec(agent: Agent): Promise<AgentSpec> {
    const { name, command, fingerprint = null } = agent;
    const {
      recipes = [],
      options,
      hidden = [],
      ids = ID_RULES[2],
    } = this.#prepared.find(({ trials }) => trials?.some((trial) => trial.agent === agent)) ?? {};
    const agentFiles = options?.agentFiles;
    return {
      spec: command?.spec ?? name,
      fingerprint: digestOf(fingerprint),
      ids: ids.version,
      recipes: await Promise.all(
        lineageOf(command ? undefined : name, recipes).map((recipe) => packRecipe(recipe, hidden)),
      ),
      files: agentFiles === undefined ? undefined : await openAgentFolder(agentFiles, hidden),
    };
  }
}

/** The recipe that a name stands for, and those that it extends. */
function lineageOf(spec: string | undefined, recipes: AgentRecipe[]): AgentRecipe[] {
  const recipe = recipes.find(({ name }) => name === spec?.split("@")[0]);
  return recipe
    ? [
        recipe,
        ...lineageOf(
          recipe.extends,
          recipes.filter((each) => each !== recipe),
        ),
      ]
    : [];
}

async function packRecipe(
  { files, skills, instructions, ...rest }: AgentRecipe,
  hidden: string[],
): Promise<PackedRecipe> {
  return {
    ...rest,
    files: files === undefined ? undefined : await openAgentFolder(files, hidden),
    skills: skills === undefined ? undefined : await openAgentFolder(skills, hidden),
    instructions: instructions?.map((path) => readText(path)),
  };
}

/** A work item for each trial that lacks one of these labels. */
export async function auditItems(jobs: JudgeJob[], run: RunStore): Promise<WorkItem[]> {
  const lacking = jobs.filter(({ record, step, reference, audit }) =>
    lacksLabel({ store: run.trial(record.plan.id), step, reference }, audit),
  );
  const items: WorkItem[] = [];
  for (const [id, own] of groupBy(lacking, ({ record }) => record.plan.id)) {
    const { record, folder } = run.trial(id);
    const questions: AuditRequest[] = [];
    for (const { step, audit, reference } of own) {
      const texts = await Promise.all(
        AUDITED_TEXTS.map(async (name) => [name, await folder(step).read(name)]),
      );
      questions.push({ step, audit: audit.name, reference, texts: Object.fromEntries(texts) });
    }
    items.push({ record, questions });
  }
  return items;
}
