import { describeIsolation } from "./isolation.ts";
import { describePort } from "./port.ts";
import { describeSafety } from "./safety.ts";
import { describeTasks } from "./tasks.ts";

/**
 * What every sandbox must do. A target is the options of `run` in support/holdout.ts, and:
 * `limits`, whether it enforces CPU and memory limits; `oneUser`, whether its users share one id.
 */
export function describeContract(target) {
  // The port is driven from this process, and so cannot be tried as another user.
  if (!target.prefix) describePort(target);
  describeTasks(target);
  describeSafety(target);
  if (target.sandbox !== "host") describeIsolation(target);
}
