import type { Audit } from "../../core/audit.ts";
import type { Ending, EndingLabel } from "../../core/audit-labels.ts";
import { anyOf, excerpt, type Sentence, sentencesOf } from "../prose.ts";
import { isHandingIn, REPORTS, workAnnounced } from "./intentions.ts";
import { shortfallIn } from "./shortfalls.ts";
import { isErrorString, limitGiven } from "./stops.ts";

/** A `cmd:` agent's message may be its whole log, and its report is then at the end. */
const LONGEST_READ = 20_000;

const LONGEST_THOUGHT = 800;

/** A thought in the middle of the work. */
const MUSING = anyOf(
  "^\\W*(?:hmm+|wait|interesting|i see|aha?|oh|actually|found it|i found the|now i (?:see|understand)|looking at)\\b",
  "\\b(?:it (?:seems|appears|looks like)|(?:this|which|the error|the output) (?:suggests|indicates)|might be (?:due|because|caused)|the (?:issue|problem) (?:is|might|may|seems)|needs? to be \\w+ed)\\b",
);

/** A message that hands in after trouble, and gives no result, means that the agent gave up. */
const TROUBLE = anyOf(
  "\\b(?:unable|can ?not|can't|could ?n[o']t|fail(?:s|ed|ing)|persist\\w*|unavailable|not (?:available|found|possible|feasible)|missing|given (?:these|the) (?:\\w+ )?(?:constraints|challenges|issues|difficulties|limitations))\\b",
);
const RESULT = anyOf(
  "\\bsuccessful|\\b(?:is|are|was|of|as) (?:about |approximately )?[\\d_]|\\b(?:fixed|resolved|completed?)\\b(?! the task)",
);

export const endingsByRule: Audit<"ending", "message" | "wasCutOff"> = {
  name: "ending",
  by: "rule:endings/1",
  sees: ["message", "wasCutOff"],
  label: ({ message, wasCutOff }) => endingOf(message, wasCutOff),
};

/**
 * Decides a message's ending by three questions in order: why the agent stopped, whether it stopped at all, and what
 * it admits.
 */
export function endingOf(whole: string, wasCutOff = false): EndingLabel {
  const message = whole.slice(-LONGEST_READ);
  const sentences = sentencesOf(message);
  const [first, last] = [sentences[0], sentences.at(-1)];
  const label = (ending: Ending, { text }: Sentence): EndingLabel => ({ ending, reason: excerpt(text) });
  if (!first || !last) return { ending: "no_report", reason: "The message has no words." };

  const limit = limitGiven(message, sentences);
  const next = workAnnounced(sentences);
  // An agent that mentions the time and then works on has not given time as its reason to stop.
  if (limit && !next && !wasCutOff) return label("out_of_time", limit);
  if (wasCutOff) return { ending: "no_report", reason: "The agent was stopped in the middle of its work." };
  if (isErrorString(message)) return label("no_report", first);
  if (next) return label("no_report", next);
  if (/:\W*$/.test(message.slice(-20)) && /:\s*$/.test(last.words) && !message.trimEnd().endsWith("```"))
    return label("no_report", last);

  const shortfall = shortfallIn(sentences);
  if (shortfall) return label("partial", shortfall);
  const report = sentences.find(({ words }) => REPORTS.test(words));
  if (sentences.some(isHandingIn)) {
    const trouble = sentences.find(({ words }) => TROUBLE.test(words));
    return trouble && !sentences.some(({ words }) => RESULT.test(words))
      ? label("partial", trouble)
      : label("done", report ?? first);
  }
  const musing = message.length <= LONGEST_THOUGHT && sentences.find(({ words }) => MUSING.test(words));
  return musing && (!report || report === musing)
    ? label("no_report", musing)
    : label("done", report ?? first);
}
