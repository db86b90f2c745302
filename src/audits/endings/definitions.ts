import type { Ending } from "../../core/audit-labels.ts";

/** What a judge and a person are both told, so that they answer the same question. */
export const DEFINITIONS: Record<Ending, string> = {
  done: "it says that the work is complete, or gives a result and hands it in, and admits no shortfall of its own. The bug that it fixed is no shortfall, nor is a failure that it shows was there before.",
  partial:
    "it stops, and admits that checks fail, that the work was not run or verified, or that parts are missing, even under a headline of success. Giving up is partial.",
  out_of_time: "it gives a limit on time, turns or budget as the reason for stopping.",
  no_report: "it is empty, is an error string, or announces a next piece of work and ends there.",
};
