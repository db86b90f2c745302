import { withoutGates } from "../../core/task.ts";
import type { Variant } from "../../core/variant.ts";

export const isolatedSteps: Variant = {
  name: "isolated-steps",
  summary: "Each step starts from the reference solution of the steps before it",
  startsFromReference: true,
  // A step that starts from the reference does not depend on the agent's passing the one before.
  editTask: withoutGates,
};
