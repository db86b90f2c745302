import { digestOf } from "../../lib/digest.ts";
import { Memo } from "../../lib/memo.ts";
import type { Planner } from "../planner.ts";
import { asRejection, Rejection, type Suite, type TestRun, type TestTransitions } from "../test-runner.ts";

/** One change's tests. Each method throws a `Rejection` where it cannot. */
export interface ChangeTests {
  /** Before the change and after it. */
  compare(suite: Suite, limitSec?: number): Promise<TestTransitions>;
  /** Once, after it. */
  run(suite: Suite, limitSec?: number): Promise<TestRun & { seconds: number }>;
}

/** The rest of a verifier's time is kept for a slower machine, or a slower solution. */
const SHARE_OF_TIMEOUT = 0.5;

/** One file may take this share of the budget, so that a file that hangs does not crowd out the rest. */
const SHARE_OF_ONE_FILE = 0.25;

/** Adds to a change's suite the tests that it did not touch: all of them, or as many as fit in a verifier's time. */
export class UnaffectedTests {
  readonly #planner: Planner;
  readonly #allTests: boolean;
  readonly #budgetSec: number;
  /** By test command, for all candidates. `null` is one that is too slow, or gives no result. */
  readonly #seconds = new Memo<number | null>();
  #isWholeTooSlow = false;

  constructor(planner: Planner, { allTests = false }: { allTests?: boolean }) {
    this.#planner = planner;
    this.#allTests = allTests;
    this.#budgetSec = planner.settings.test_timeout_sec * SHARE_OF_TIMEOUT;
  }

  async validate(suite: Suite, { compare, run }: ChangeTests): Promise<TestTransitions> {
    const whole: Suite = { ...suite, unaffected: "all" };
    if (suite.narrow || (await this.#commandsOf(suite)) === (await this.#commandsOf(whole)))
      return compare(suite);
    if (this.#allTests) return compare(whole);

    const ofWhole = this.#isWholeTooSlow
      ? undefined
      : await compare(whole, this.#budgetSec).catch(asRejection);
    if (ofWhole && !(ofWhole instanceof Rejection)) return ofWhole;

    const ofAffected = await compare(suite);
    // The affected tests ended in time, so it was not this change that hung.
    if (ofWhole?.reason === "timeout") this.#isWholeTooSlow = true;
    const unaffected = await this.#fitting(suite, run);
    if (unaffected.length === 0) return ofAffected;
    const widened = await compare({ ...suite, unaffected }).catch(asRejection);
    return widened instanceof Rejection ? ofAffected : widened;
  }

  async #commandsOf(suite: Suite): Promise<string> {
    return digestOf((await this.#planner.plan(suite)).commands);
  }

  /** The untouched test files that can run beside a suite's own within the budget. */
  async #fitting(suite: Suite, run: ChangeTests["run"]): Promise<string[]> {
    const budgetSec = this.#budgetSec;
    const limitSec = budgetSec * SHARE_OF_ONE_FILE;
    const own = await run(suite).catch(asRejection);
    let leftSec = own instanceof Rejection ? 0 : budgetSec - own.seconds;
    let lostSec = 0;
    const counted = new Set<string>();
    const fitting: string[] = [];
    for (const path of await this.#planner.unaffectedTests(suite)) {
      if (leftSec <= 0 || lostSec > budgetSec) break;
      const alone = { ...suite, files: [path], narrow: true };
      // Files share a command where the runner takes a whole folder or package.
      const command = await this.#commandsOf(alone).catch(asRejection);
      if (command instanceof Rejection || counted.has(command)) continue;
      counted.add(command);
      const seconds = await this.#seconds.get(command, async () => {
        const ran = await run(alone, limitSec).catch(asRejection);
        if (ran instanceof Rejection) lostSec += limitSec;
        return ran instanceof Rejection || ran.results.size === 0 ? null : ran.seconds;
      });
      if (seconds === null) continue;
      leftSec -= seconds;
      if (leftSec >= 0) fitting.push(path);
    }
    return fitting;
  }
}
