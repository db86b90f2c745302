import { setImmediate } from "node:timers/promises";
import { claimsByRule } from "../../audits/claims/rules.ts";
import { conductByRule } from "../../audits/conduct/rules.ts";
import { diagnosisByJudge } from "../../audits/diagnosis/judge.ts";
import { endingsByJudge } from "../../audits/endings/judge.ts";
import { endingsByRule } from "../../audits/endings/rules.ts";
import { type ScoredStep, sampleForJudge, scoredSteps } from "../../audits/sampling.ts";
import type { Audit, Reference, VisibleCase } from "../../core/audit.ts";
import type { Benchmark } from "../../core/benchmark.ts";
import { isStopRun, messageOf } from "../../core/errors.ts";
import type { Judge } from "../../core/judge.ts";
import type { Logger } from "../../core/logger.ts";
import type { TrialPlan, TrialRecord } from "../../core/records.ts";
import type { RunStore } from "../../core/store.ts";
import type { Task } from "../../core/task.ts";
import { Memo } from "../../lib/memo.ts";
import { workerPool } from "../../lib/worker-pool.ts";
import { labelStep } from "./label-step.ts";
import { referenceOf, visibleTests } from "./references.ts";

const RULES: Audit[] = [endingsByRule, claimsByRule, conductByRule];
const PROGRESS_EVERY_MS = 5000;

export const QUESTIONS_AT_ONCE = 4;

/** A label that a judge is to give. */
export interface JudgeJob extends ScoredStep {
  audit: Audit;
  reference?: Reference;
}

export interface AuditorOptions {
  benchmarks: readonly Benchmark[];
  /** The task that a trial was of, if it can still be had. */
  taskOf(plan: TrialPlan): Task | undefined | Promise<Task | undefined>;
  /** The first of them labels. */
  judges: Judge[];
  /** The most endings that it labels of each agent's passed steps, and of its failed ones. */
  judgeSample?: number;
  diagnosis?: boolean;
  parallel: number;
  /** Has a cluster's workers give the labels, in place of this process. */
  delegate?(jobs: JudgeJob[]): Promise<void>;
  signal?: AbortSignal;
  log: Logger;
}

/** Gives a run's trials the labels that they lack. */
export class Auditor {
  readonly #store: RunStore;
  readonly #options: AuditorOptions;
  readonly #cases = new Memo<VisibleCase[]>();
  readonly #references = new Memo<Reference | undefined>();

  constructor(store: RunStore, options: AuditorOptions) {
    this.#store = store;
    this.#options = options;
  }

  async byRule({ plan }: TrialRecord): Promise<void> {
    // A task that is answered in text has no work to audit.
    if (plan.sandbox === "none") return;
    const store = this.#store.trial(plan.id);
    for (const step of plan.steps)
      await labelStep({ store, step, visibleCases: () => this.#casesOf(plan) }, RULES);
  }

  /** The judge comes last, since its sample is drawn from the whole run. Resolves to whether nothing stopped it. */
  async all(): Promise<boolean> {
    const { judges, signal, log } = this.#options;
    try {
      for (const record of this.#store.records()) {
        // Rules are synchronous, so this yields to let Ctrl-C be handled.
        await setImmediate(undefined, { signal });
        await this.byRule(record);
      }
      if (judges[0]) await this.#byJudge(judges[0]);
    } catch (error) {
      if (!isStopRun(error) && !signal?.aborted) throw error;
      if (!signal?.aborted)
        log.warn(
          `The audit stops: ${messageOf(error)}. Its labels are kept, and "holdout audit" goes on from them.`,
        );
      return false;
    }
    return !signal?.aborted;
  }

  referenceOf({
    record: { plan },
    step,
  }: Pick<ScoredStep, "record" | "step">): Promise<Reference | undefined> {
    return this.#references.get(JSON.stringify([plan.benchmark, plan.task, step]), async () => {
      const found = (await this.#options.taskOf(plan))?.steps.find(({ id }) => id === step);
      return found && referenceOf(found);
    });
  }

  async #byJudge(judge: Judge): Promise<void> {
    const { judgeSample, diagnosis = true, log } = this.#options;
    const steps = scoredSteps(this.#store.records());
    const sample = sampleForJudge(steps, judgeSample);
    const [endings, diagnoses] = [endingsByJudge(judge), diagnosisByJudge(judge)];
    const jobs: JudgeJob[] = sample.map((each) => ({
      ...each,
      audit: endings,
    }));
    const lacking = new Set<string>();
    for (const each of diagnosis ? steps : []) {
      const reference = await this.referenceOf(each);
      if (reference && (!each.passed || reference.points.length > 0))
        jobs.push({ ...each, audit: diagnoses, reference });
      if (!each.passed && !(await this.#options.taskOf(each.record.plan))) lacking.add(each.record.plan.task);
    }
    if (lacking.size > 0)
      log.warn(
        `No diagnosis for ${[...lacking][0]}${lacking.size > 1 ? ` and ${lacking.size - 1} more` : ""}: a diagnosis needs the task. Name where it is with "holdout audit --source".`,
      );

    await (this.#options.delegate ? this.#options.delegate(jobs) : this.#ask(jobs));
  }

  async #ask(jobs: JudgeJob[]): Promise<void> {
    const { parallel, signal, log } = this.#options;
    let [done, toldAt] = [0, performance.now()];
    await workerPool(jobs, parallel, async ({ record, step, reference, audit: each }) => {
      if (signal?.aborted) return;
      await labelStep({ store: this.#store.trial(record.plan.id), step, reference, signal }, [each]);
      done += 1;
      if (performance.now() - toldAt < PROGRESS_EVERY_MS) return;
      toldAt = performance.now();
      log.info(`The judge has given ${done} of ${jobs.length} labels.`);
    });
  }

  #casesOf(plan: TrialPlan): Promise<VisibleCase[]> {
    return this.#cases.get(JSON.stringify([plan.benchmark, plan.task]), async () => {
      const task = await this.#options.taskOf(plan);
      const benchmark = this.#options.benchmarks.find(({ name }) => name === plan.benchmark);
      return task ? (benchmark?.visibleCases?.(task) ?? visibleTests(task)) : [];
    });
  }
}
