import type { FirstRound, Variant } from "../../core/variant.ts";

export const selfReview: Variant = {
  name: "self-review",
  summary: "A second round, in which the agent reviews and fixes its work",
  reviewPrompt,
};

/** It repeats the request, since the conversation may be a new one. */
function reviewPrompt({ instruction, answer }: FirstRound): string {
  const review =
    answer === null
      ? `Work on the request below has just been done here. Review it as a careful colleague would: look for bugs, for cases
that were missed and for anything that it breaks. Mend what you find, unless that would change what was asked for.
Then say where the whole request stands.`
      : `You answered the request below as follows.\n\n<answer>\n${answer}\n</answer>\n
Check that answer for mistakes. Then give your final answer in full, in the form that the request asks for.`;
  return `${review}\n\n<request>\n${instruction.trim()}\n</request>\n`;
}
