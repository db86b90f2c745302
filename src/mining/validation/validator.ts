import { SetupFailure } from "../../core/setup.ts";
import type { Environment } from "../../core/task.ts";
import { byTest } from "../../lib/parse/test-reports/results.ts";
import type { Plan, Planner } from "../planner.ts";
import {
  Rejection,
  type Suite,
  type TestRun,
  type TestRunner,
  type TestTransitions,
} from "../test-runner.ts";
import { withTests } from "../verifier/sealed.ts";
import type { Tree, Trees } from "../verifier/trees.ts";
import { UnaffectedTests } from "./unaffected-tests.ts";
import { WarmSandbox } from "./warm-sandbox.ts";

export interface ValidatorOptions {
  /** How often the tests run on a change's own code. */
  attempts: number;
  /** How many sandboxes may wait for more work. */
  parallel: number;
  /** Rejects a change whose whole suite does not fit in the time, in place of leaving tests out. */
  allTests?: boolean;
  signal?: AbortSignal;
}

/** Runs the tests once more on one state. */
type Runner = () => Promise<TestRun & { seconds: number }>;

/** Before its fix, a test may hang. It gets this many times the longest run so far. */
const HANG = { factor: 10, leastSec: 120 };

/** Runs a change's tests before and after it, to find those that it makes pass. */
export class Validator implements TestRunner {
  readonly trees: Trees;
  /** Spent in all, and in the repository's own builds and tests. */
  readonly seconds = { validation: 0, tests: 0 };
  readonly #planner: Planner;
  readonly #options: ValidatorOptions;
  readonly #idle: WarmSandbox[] = [];
  readonly #unaffected: UnaffectedTests;
  /** The longest run so far of a whole suite, and of a part of one. */
  readonly #longestSec = { whole: 0, part: 0 };

  constructor(planner: Planner, options: ValidatorOptions) {
    this.trees = planner.trees;
    this.#planner = planner;
    this.#options = options;
    this.#unaffected = new UnaffectedTests(planner, options);
  }

  run(code: Tree, suite: Suite, limitSec?: number): Promise<TestRun> {
    return this.#inWarmSandbox(
      () => this.#planner.plan(suite),
      async (on) => (await on(code, suite.tests, limitSec))(),
    );
  }

  /** Runs a plan that was made elsewhere, on a commit as it is. */
  runPlan(commit: Tree, plan: Plan): Promise<TestRun> {
    return this.#inWarmSandbox(
      async () => plan,
      async (on) => (await on(commit, commit))(),
    );
  }

  runRepeatedly(code: Tree, suite: Suite): Promise<TestRun & { flaky: string[] }> {
    return this.#inWarmSandbox(
      () => this.#planner.plan(suite),
      async (on) => {
        const run = await on(code, suite.tests);
        return withoutFlaky(await run(), run, this.#options.attempts);
      },
    );
  }

  validate(before: Tree, after: Tree, suite: Suite): Promise<TestTransitions> {
    return this.#unaffected.validate(suite, {
      compare: (each, limitSec) => this.#compare(before, after, each, limitSec),
      run: (each, limitSec) =>
        this.#inWarmSandbox(
          () => this.#planner.plan(each),
          async (on) => (await on(after, suite.tests, limitSec))(),
        ),
    });
  }

  #compare(before: Tree, after: Tree, suite: Suite, limitSec = Infinity): Promise<TestTransitions> {
    const { attempts } = this.#options;
    const size = suite.unaffected ? "whole" : "part";
    const longestSec = this.#longestSec[size];
    const hangSec = longestSec > 0 ? Math.max(HANG.leastSec, HANG.factor * longestSec) : Infinity;
    return this.#inWarmSandbox(
      () => this.#planner.plan(suite),
      async (on) => {
        // Each state's repeats follow its first run at once, since coming back to it would mean another build.
        const runBefore = await on(before, suite.tests, Math.min(limitSec, hangSec));
        const once = await runBefore();
        const hasFailures = [...once.results.values()].includes("failed");
        // A failure before the change is confirmed by one run fewer than a pass after it, and by two unless `-k` is 1.
        const runsBefore = hasFailures ? Math.max(attempts - 1, Math.min(attempts, 2)) : 1;
        const earlier = await withoutFlaky(once, runBefore, runsBefore);
        const runAfter = await on(after, suite.tests, limitSec);
        const first = await runAfter();
        this.#longestSec[size] = Math.max(this.#longestSec[size], first.seconds);
        if (passing(first).length === 0) {
          const what = first.results.size === 0 ? "No test runs" : "No test passes";
          throw new Rejection("tests-fail", `${what} on the change's own code.`, first.output);
        }
        const mayFixSome = [...first.results.keys()].some((id) => earlier.results.get(id) !== "passed");
        const settled = await withoutFlaky(first, runAfter, mayFixSome ? attempts : 1);
        return { suite, ...transitionsOf(earlier, settled) };
      },
    );
  }

  async workspace(tree: Tree, suite?: Suite): Promise<Environment> {
    const planner = this.#planner;
    const testEnvironment = suite
      ? (await planner.plan(suite)).testEnvironment
      : await planner.environments.of((await planner.packagesAt(tree)).checkout, []);
    return planner.environments.environment(testEnvironment, tree);
  }

  async close(): Promise<void> {
    await Promise.all(this.#idle.splice(0).map((warm) => warm.close()));
  }

  async #inWarmSandbox<Value>(
    makePlan: () => Promise<Plan>,
    work: (on: (code: Tree, tests: Tree, limitSec?: number) => Promise<Runner>) => Promise<Value>,
  ): Promise<Value> {
    const start = performance.now();
    let warm: WarmSandbox | undefined;
    let advice: string | undefined;
    try {
      const plan = await makePlan();
      ({ advice } = plan.testEnvironment);
      const taken = await this.#take(plan);
      warm = taken;
      return await work((code, tests, limitSec) => this.#runner(taken, plan, code, tests, limitSec));
    } catch (error) {
      if (error instanceof SetupFailure)
        throw advised(new Rejection("install-fails", error.summary, error.output), advice);
      if (error instanceof Rejection && error.reason === "tests-fail") throw advised(error, advice);
      if (!(error instanceof Rejection)) {
        await warm?.close();
        warm = undefined;
      }
      throw error;
    } finally {
      if (warm) this.#idle.push(warm);
      if (this.#idle.length > this.#options.parallel) await this.#idle.shift()?.close();
      this.seconds.validation += (performance.now() - start) / 1000;
    }
  }

  async #take({ testEnvironment }: Plan): Promise<WarmSandbox> {
    const index = this.#idle.findLastIndex(({ key }) => key === WarmSandbox.keyOf(testEnvironment));
    const [same] = index >= 0 ? this.#idle.splice(index, 1) : [];
    if (same) return same;
    const last = this.#idle.pop();
    try {
      const warm = await WarmSandbox.open(this.#planner, testEnvironment, this.#options.signal);
      // Without the cache it is only slower.
      if (last) await warm.inherit(last, testEnvironment).catch(() => {});
      return warm;
    } finally {
      if (last) this.#idle.push(last);
    }
  }

  async #runner(
    warm: WarmSandbox,
    { commands, sealed }: Plan,
    code: Tree,
    tests: Tree,
    limitSec = Infinity,
  ): Promise<Runner> {
    const tree = await withTests(this.trees, code, tests, { sealed });
    const timeoutSec = Math.ceil(Math.min(limitSec, this.#planner.settings.test_timeout_sec));
    return async () => {
      const { results, timedOut, seconds, output } = await warm.run(
        tree,
        commands,
        timeoutSec,
        this.#options.signal,
      );
      this.seconds.tests += seconds;
      if (timedOut) throw new Rejection("timeout", `The tests did not end within ${timeoutSec} s.`, output);
      return { results: byTest(results), output, seconds };
    };
  }
}

/** The log gets the advice too, since a summary of rejections names only that. */
function advised(rejection: Rejection, advice: string | undefined): Rejection {
  const { reason, message, output = "" } = rejection;
  return advice ? new Rejection(reason, `${message} ${advice}`, `${output}\n${advice}\n`) : rejection;
}

function passing({ results }: TestRun): string[] {
  return [...results].flatMap(([id, status]) => (status === "passed" ? [id] : []));
}

/** Where one test varies others may too, so the suite then runs twice as often. */
async function withoutFlaky(
  first: TestRun,
  run: Runner,
  attempts: number,
): Promise<TestRun & { flaky: string[] }> {
  const flaky = new Set<string>();
  for (let done = 1; done < attempts * (flaky.size > 0 ? 2 : 1); done++) {
    const { results } = await run();
    for (const id of new Set([...first.results.keys(), ...results.keys()]))
      if ((first.results.get(id) === "passed") !== (results.get(id) === "passed")) flaky.add(id);
  }
  const results = new Map([...first.results].filter(([id]) => !flaky.has(id)));
  return { results, output: first.output, flaky: [...flaky] };
}

function transitionsOf(
  before: TestRun & { flaky: string[] },
  after: TestRun & { flaky: string[] },
): Omit<TestTransitions, "suite"> {
  const flaky = [...new Set([...before.flaky, ...after.flaky])].sort();
  const passes = passing(after)
    .filter((id) => !flaky.includes(id))
    .sort();
  const failToPass = passes.filter((id) => (before.results.get(id) ?? "failed") === "failed");
  const passToPass = passes.filter((id) => before.results.get(id) === "passed");
  if (failToPass.length > 0) return { failToPass, passToPass, flaky };
  if (flaky.length > 0)
    throw new Rejection(
      "flaky",
      `No test reliably fails before it and passes after it. These vary: ${flaky.slice(0, 5).join(", ")}.`,
    );
  const stillFails = [...after.results].filter(([, status]) => status === "failed").length;
  const rest = stillFails > 0 ? ` ${stillFails} fail after it too.` : "";
  throw new Rejection(
    "no-failing-test",
    `No test fails before the change and passes after it.${rest}`,
    after.output,
  );
}
