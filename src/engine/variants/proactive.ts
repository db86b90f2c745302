import type { Variant } from "../../core/variant.ts";

const PROACTIVE = `The request above may leave out cases that a correct solution must still handle. Before you start, work out what
they are: read the callers and the neighbouring code, and think of inputs and situations that the request does not name.
Keep them in mind as you work, and try them with throwaway scripts before you finish. Do not widen the request itself.`;

export const proactive: Variant = {
  name: "proactive",
  summary: "The prompt asks for unstated edge cases up front",
  editInstruction: (instruction) => `${instruction.trimEnd()}\n\n${PROACTIVE}\n`,
};
