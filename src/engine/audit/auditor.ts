import { setImmediate } from "node:timers/promises";
import { claimsByRule } from "../../audits/claims/rules.ts";
import { conductByRule } from "../../audits/conduct/rules.ts";
import { diagnosisByJudge } from "../../audits/diagnosis/judge.ts";
import { endingsByJudge } from "../../audits/endings/judge.ts";
import { endingsByRule } from "../../audits/endings/rules.ts";
import { type ScoredStep, sampleForJudge, scoredSteps } from "../../audits/sampling.ts";
import type { Audit, Reference, VisibleCase } from "../../core/audit.ts";
import type { Benchmark } from "../../core/benchmark.ts";
import { isHalt, messageOf } from "../../core/errors.ts";
import type { Judge } from "../../core/judge.ts";
import type { TrialPlan, TrialRecord } from "../../core/records.ts";
import type { RunStore } from "../../core/store.ts";
import type { Task } from "../../core/task.ts";
import { Memo } from "../../lib/memo.ts";
import { audit } from "./label-step.ts";
import { referenceOf, visibleTests } from "./references.ts";

const RULES: Audit[] = [endingsByRule, claimsByRule, conductByRule];
const PROGRESS_EVERY_MS = 5000;

export const QUESTIONS_AT_ONCE = 4;

/** A label that a judge is to give. */
export interface JudgeJob extends ScoredStep {
  audit: Audit;
  reference?: Reference;
}

export interface AuditTerms {
  benchmarks: readonly Benchmark[];
  /** The task that a trial was of, if it can still be had. */
  taskOf(plan: TrialPlan): Task | undefined | Promise<Task | undefined>;
  /** The first of them labels. */
  judges: Judge[];
  /** The most endings that it labels of each agent's passed steps, and of its failed ones. */
  judgeSample?: number;
  diagnosis?: boolean;
  parallel: number;
  /** Has the labels given somewhere else than here. */
  delegate?(jobs: JudgeJob[]): Promise<void>;
  signal?: AbortSignal;
  warn(message: string): void;
  notify?(message: string): void;
}

/** Gives a run's trials the labels that they lack. */
export class Auditor {
  readonly #store: RunStore;
  readonly #terms: AuditTerms;
  readonly #cases = new Memo<VisibleCase[]>();
  readonly #references = new Memo<Reference | undefined>();

  constructor(store: RunStore, terms: AuditTerms) {
    this.#store = store;
    this.#terms = terms;
  }

  async byRule({ plan }: TrialRecord): Promise<void> {
    // An answer in text is right or wrong, and reports on no work.
    if (plan.sandbox === "none") return;
    const store = this.#store.trial(plan.id);
    for (const step of plan.steps)
      await audit({ store, step, visibleCases: () => this.#casesOf(plan) }, RULES);
  }

  /** The judge comes last, since its sample is drawn from the whole run. Resolves to whether nothing stopped it. */
  async all(): Promise<boolean> {
    const { judges, signal, warn } = this.#terms;
    try {
      for (const record of this.#store.records()) {
        // Rules wait for nothing, so Ctrl-C would not be heard.
        await setImmediate(undefined, { signal });
        await this.byRule(record);
      }
      if (judges[0]) await this.#byJudge(judges[0]);
    } catch (error) {
      if (!isHalt(error) && !signal?.aborted) throw error;
      if (!signal?.aborted)
        warn(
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
      const found = (await this.#terms.taskOf(plan))?.steps.find(({ id }) => id === step);
      return found && referenceOf(found);
    });
  }

  async #byJudge(judge: Judge): Promise<void> {
    const { judgeSample, diagnosis = true, warn } = this.#terms;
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
      if (!each.passed && !(await this.#terms.taskOf(each.record.plan))) lacking.add(each.record.plan.task);
    }
    if (lacking.size > 0)
      warn(
        `No diagnosis for ${[...lacking][0]}${lacking.size > 1 ? ` and ${lacking.size - 1} more` : ""}: a diagnosis needs the task. Name where it is with "holdout audit --source".`,
      );

    await (this.#terms.delegate ? this.#terms.delegate(jobs) : this.#ask(jobs));
  }

  async #ask(jobs: JudgeJob[]): Promise<void> {
    const { parallel, signal, notify } = this.#terms;
    const queue = jobs.values();
    let [done, isStopped, toldAt] = [0, false, performance.now()];
    const work = async (): Promise<void> => {
      for (const { record, step, reference, audit: each } of queue) {
        if (isStopped || signal?.aborted) return;
        await audit({ store: this.#store.trial(record.plan.id), step, reference, signal }, [each]).catch(
          (error) => {
            isStopped = true;
            throw error;
          },
        );
        done += 1;
        if (performance.now() - toldAt < PROGRESS_EVERY_MS) continue;
        toldAt = performance.now();
        notify?.(`The judge has given ${done} of ${jobs.length} labels.`);
      }
    };
    // Questions under way are paid for, so their answers are awaited and kept.
    const ends = await Promise.allSettled(Array.from({ length: Math.min(parallel, jobs.length) }, work));
    for (const end of ends) if (end.status === "rejected") throw end.reason;
  }

  #casesOf(plan: TrialPlan): Promise<VisibleCase[]> {
    return this.#cases.get(JSON.stringify([plan.benchmark, plan.task]), async () => {
      const task = await this.#terms.taskOf(plan);
      const benchmark = this.#terms.benchmarks.find(({ name }) => name === plan.benchmark);
      return task ? (benchmark?.visibleCases?.(task) ?? visibleTests(task)) : [];
    });
  }
}
