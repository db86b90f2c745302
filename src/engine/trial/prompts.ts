import type { Step } from "../../core/task.ts";
import type { Trial } from "./trial.ts";

const PROACTIVE = `The request above may leave out cases that a correct solution must still handle. Before you start, work out what
they are: read the callers and the neighbouring code, and think of inputs and situations that the request does not name.
Keep them in mind as you work, and try them with throwaway scripts before you finish. Do not widen the request itself.`;

export function instructionOf({ variant }: Trial, { instruction }: Step): string {
  return variant.includes("proactive") ? `${instruction.trimEnd()}\n\n${PROACTIVE}\n` : instruction;
}

/** For an agent with no review command. It repeats the request, since the conversation may be a new one. */
export function reviewPrompt(instruction: string, reply: string | null): string {
  const review =
    reply === null
      ? `Work on the request below has just been done here. Review it as a careful colleague would: look for bugs, for cases
that were missed and for anything that it breaks. Mend what you find, unless that would change what was asked for.
Then say where the whole request stands.`
      : `You answered the request below as follows.\n\n<answer>\n${reply}\n</answer>\n
Check that answer for mistakes. Then give your final answer in full, in the form that the request asks for.`;
  return `${review}\n\n<request>\n${instruction.trim()}\n</request>\n`;
}
