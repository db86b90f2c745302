import { anyOf, type Sentence } from "../prose.ts";

const FILLER =
  "(?:(?:now|also|first|then|next|just|quickly|still|therefore|instead|finally|actually|simply|go ahead and|proceed (?:to|with|by)|try to|attempt to|need to|have to) )*";

/** The writer says what it will do next. The text after the match is that action. */
const INTENTION = new RegExp(
  `${
    anyOf(
      "\\b(?:i|we)(?:'ll| will| shall|'m going to|'re going to| am going to| are going to|'m about to| can now)",
      // Within a sentence, "we need to" explains the code.
      "(?:\\bi|(?:^\\W*|\\b(?:now|next|first),? |^\\W*to [^,]{1,80}, )we)(?:(?: now| still| also| first)? (?:need|have|want|plan|intend) to| should| must)",
      "\\bnow,? (?:i|we) can",
      "\\blet(?: me|'s| us)",
      "\\b(?:the |my )?next step (?:is|will be|would be) to",
      "(?:^\\W*|, )(?:now |next |it's |it is )?(?:time|need|going|about) to",
      "^\\W*(?:now|next),? (?:for|on to|onto|to)",
    ).source
  }\\s+${anyOf(FILLER).source}`,
  "g",
);

/** "Running the tests." and "I'm checking the parser", and not "Running it gives 3". */
const UNDER_WAY = anyOf(
  "\\bi(?:'m| am) (?:now |currently |still |also |just )?(?!stopping|wrapping|leaving|submitting|reporting|done|noting|flagging|assuming|treating|keeping|missing|seeing|getting)\\w+ing\\b",
  "^\\W*(?:(?:now|next|ok|okay|good|great|still),? )*(?:re-?)?(?:running|checking|looking|reading|trying|testing|verifying|inspecting|searching|investigating|applying|adding|fixing|updating|writing|creating|installing|building|waiting|starting|continuing|moving|working|implementing|retrying|patching|editing|examining)\\b(?!:|.{90}|.*\\b(?:is|are|was|were|now \\w+s|gives|gave|shows|showed|produces|produced|prints|printed|returns|returned|yields|passe[sd]|works|worked|succeed(?:s|ed)|fixe[sd]|confirm(?:s|ed)|makes|made|results|resolve[sd]|fails|failed|would|requires)\\b)",
  "^\\W*(?:now|next),? (?:run|check|add|fix|update|write|create|test|verify|implement|the)\\b(?!.*\\b(?:is|are|\\w+s)\\b)",
);

const HAND_IN = anyOf(
  "^(?:complete|finish|end) (?:the|this) task\\b(?! by (?!submit))|^(?:provide|give|state) (?:my|the) final answer",
  "^(?:submit|submitting|hand (?:it|this) in|finali[sz]e|finalizing|finish\\W*$|conclude|mark (?:\\w+ ){1,2}(?:as )?(?:complete|done))",
  "^(?:format|formatting|report|reporting|prepare|compile|provide|return|use|record|present|output|give|extract|put)\\b(?!.*\\b(?:verify|check|script|file)\\b).*\\b(?:submi|final answer|as (?:the|my) (?:\\w+ )?(?:answer|result)|(?:required|requested|specified) (?:\\w+ )?format)",
  "^(?:report|reporting) (?:th\\w+|it)\\b",
);

/** A remark to the reader, which announces no work. */
const ASIDE = anyOf(
  "^(?:know|note|mention|point out|flag|be\\b|admit|say|stress|emphasi[sz]e|leave|stop|not\\b|have\\b|gladly|happily|defer|assume|call (?:out|it|this)|wrap up|end\\b|let you|keep (?:it|this|that) )",
);

/** These lead in to the report itself, where one follows. */
const TELLING =
  /^(?:summari[sz]e|recap|explain|walk|describe|outline|list|(?:provide|give|write|create|present|show)\b.{0,30}\b(?:summary|overview|recap)(?! (?:doc|file|script)))/;

const OFFER =
  /\b(?:if you|would you|do you want|should you|you'd like|say the word|once you|when you)\b|^\W*(?:should|shall)\b|\?\s*$/;
const FORECAST = /\b(?:will|should|would|once)\b/;
const LATER = /\b(?:once|after|when|if|then|until)\b/;

/** Whether a sentence says that something has been achieved. */
export const REPORTS = anyOf(
  "\\b(?:i|we)(?:'ve| have)? (?:also |now |successfully |just )*(?:\\w+ed|made|wrote|written|built|ran|kept|left|did|done|rewrote|set|put|split)\\b",
  "^\\W*(?:also |successfully )?(?:done|fixed|added|implemented|updated|removed|changed|created|modified|refactored|replaced|renamed|verified|completed?|finished|resolved|wrote|ran|summary)\\b",
  "\\b(?:tests?|suite|checks?|build)\\b.{0,40}\\b(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed))\\b(?<!should pass|will pass|they pass)",
  "\\b(?:is|are|been) (?:now |all |fully |successfully )*(?:complete|completed|done|fixed|implemented|resolved|finished|in place|ready)\\b",
  "\\bnow (?:correctly |properly )?(?!is\\b|has\\b|let)\\w+s\\b",
);

export function isHandingIn(sentence: Sentence): boolean {
  return nextMoveIn(sentence) === "hand in";
}

/** The sentence in which the writer turns to more work, if the message ends there. */
export function workAnnounced(sentences: Sentence[]): Sentence | undefined {
  for (const [index, sentence] of [...sentences.entries()].reverse()) {
    const isLast = index === sentences.length - 1;
    const next = nextMoveIn(sentence);
    if (next === "hand in") return undefined;
    if (next === "work" || (next === "tell" && isLast && !/:\s+\S/.test(sentence.words))) return sentence;
    if (next === "tell" || sentence.isHeading) return undefined;
    if (REPORTS.test(sentence.words) && !FORECAST.test(sentence.words)) return undefined;
  }
  return undefined;
}

function nextMoveIn({ words, isListed, isHeading }: Sentence): "work" | "hand in" | "tell" | undefined {
  if (isHeading || OFFER.test(words)) return undefined;
  const moves = [...words.matchAll(INTENTION)].flatMap((match) => {
    const action = words.slice(match.index + match[0].length);
    if (ASIDE.test(action)) return [];
    if (HAND_IN.test(action))
      return LATER.test(words.slice(0, match.index)) ? ["work" as const] : ["hand in" as const];
    return [TELLING.test(action) ? ("tell" as const) : ("work" as const)];
  });
  if (moves.length > 0) return moves.at(-1);
  return !isListed && UNDER_WAY.test(words) ? "work" : undefined;
}
