import { digestOf } from "../../core/digest.ts";
import { Memo } from "../../core/memo.ts";
import type { Planner } from "../planner.ts";
import { asRejection, Rejection, type Suite, type TestRun } from "../workshop.ts";

type Run = (suite: Suite, limitSec: number) => Promise<TestRun & { seconds: number }>;

/** One file may take this share of the budget, so that a file that hangs does not crowd out the rest. */
const SHARE_OF_ONE_FILE = 0.25;

/** How long test files take, for a suite that is too slow to run whole. Each is timed once for all candidates. */
export class Timings {
  readonly #seconds = new Memo<number | null>();

  /** The untouched test files that can run beside a suite's own within the budget. */
  async fitting(planner: Planner, suite: Suite, budgetSec: number, run: Run): Promise<string[]> {
    const limitSec = budgetSec * SHARE_OF_ONE_FILE;
    const own = await run(suite, Infinity).catch(asRejection);
    let leftSec = own instanceof Rejection ? 0 : budgetSec - own.seconds;
    let lostSec = 0;
    const counted = new Set<string>();
    const fitting: string[] = [];
    for (const path of await planner.untouchedTests(suite)) {
      if (leftSec <= 0 || lostSec > budgetSec) break;
      const alone = { ...suite, files: [path], narrow: true };
      const plan = await planner.plan(alone).catch(asRejection);
      // Files share a command where the runner takes a whole folder or package.
      const command = plan instanceof Rejection ? undefined : digestOf(plan.commands);
      if (!command || counted.has(command)) continue;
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
