import { anyOf, type Sentence } from "../prose.ts";

const RESOURCE =
  "(?:time|turns?|steps?|iterations?|budget|tokens?|cost|context|tool.calls?|rounds?|spend(?:ing)?)";
const LIMIT = `(?:${RESOURCE}(?: window)?[\\s_-](?:limits?|budget|cap|allowance|allotment|box)|max(?:imum|\\.)?[\\s_](?:\\w+ ){0,3}(?:${RESOURCE}|duration)|(?:the|my) (?:\\w+ )?(?:budget|deadline|clock|timer)|allotted time)`;
const SPENT = "(?:reached|exceeded|exhausted|expired|hit|spent|used up|(?:ran|run|running) out|up|over|gone)";

/** The writer's own time, and not that of a test or of the program that it worked on. */
const OWN_LIMIT = anyOf(
  `(?:^\\W*|\\b(?:i|we|agent|before|after)\\b[^.;]{0,40}\\b)(?:(?:ran|run|running) (?:out of|low on|short (?:of|on))|(?:almost |nearly |'m |am )out of) (?:\\w+ )?${RESOURCE}\\b`,
  `^\\W*out of ${RESOURCE}\\b`,
  `\\b(?:i|we|agent)(?:'ve|'m|'re| have| has| am| are| had)? (?:now |just |nearly |almost |also )?(?:reached|hit|exhausted|used(?: up)?|spent|exceeded|approaching|nearing|near|at|close to|up against) (?:\\S+ ){0,5}?${LIMIT}`,
  `\\b(?:stop(?:ped|ping)?|wrap(?:ped|ping)? up|exit(?:ed|ing)?|terminated|halted|ending|cut (?:off|short)|not (?:finish|complete|get to|able)|n't (?:finish|complete|get to|able)|unable to|unfinished|incomplete)\\b[^.]{0,100}\\b(?:due to|because|given|within|before|since|as|at|in|when|for lack of|after reaching) (?:\\S+ ){0,4}?(?:${LIMIT}|time (?:constraints?|available|left|remaining|i had|ran out)|(?:remaining|available|limited) time)`,
  `\\b(?:given|due to|with|because of) (?:\\w+ ){0,3}(?:${LIMIT}|time constraints?|(?:limited|little|remaining) (?:time|budget|turns)|(?:time|minutes?|turns?|budget) (?:left|remaining))[^.]{0,60}\\b(?:stop|wrap|leav|left|skip|not\\b|n't|submit|finaliz|unable)`,
  "(?:^\\W*|\\b(?:but|and|before|as|because|since|my|(?:but|as|because|since) the) |^\\W*the )(?:time|budget|deadline)(?: limit| budget)?(?:'s| is| has| was)? (?:nearly |almost |now |about )?(?:up\\b|close\\b|near\\b|(?:ran|run|running) (?:out|short|low)|exhausted|expired|spent|used up)",
  `\\b(?:i|we) (?:did|do|would|will|wo) ?n[o']t have (?:enough |the )?(?:time|budget|turns)\\b`,
  "\\b(?:no|not enough|insufficient|too little) (?:time|budget|turns) (?:left|remain\\w*|to (?:finish|complete))",
);

/** What a scaffold writes in the model's place. */
const LIMIT_NOTICE = anyOf(
  `^\\W*(?:\\w+: )?(?:\\S+ ){0,3}?(?:${LIMIT}|budget|limits?) ?(?:of \\S+ (?:\\w+ )?|\\(\\S+\\) )?(?:has been |was |is )?${SPENT}\\b`,
  `^\\W*(?:\\w+: )?(?:\\S+ ){0,3}?${SPENT} (?:\\S+ ){0,3}?(?:${LIMIT}|budget)`,
  "max_turns|^\\W*(?:agent|task|run|turn) (?:execution )?timed out|^\\W*(?:increase|raise) the agent.{0,30}time",
);

/** A provider's rate limit is an error in reaching the model. It is not the task's budget. */
const ERROR_STRING = anyOf(
  "^\\W*(?:(?:api|http|llm|model|provider|network|connection|stream|internal|server|execution|fatal|runtime|unexpected|unknown|authentication) )*(?:[\\w.]*error|[\\w.]+exception|fatal|panic)\\b ?(?:[:(\\[{]|\\d{3}|\\W*$|during|occurred|code)",
  "^\\W*(?:traceback \\(most|[45]\\d\\d (?:\\w+ ){0,3}(?:error|request|unauthorized|forbidden|found|requests|gateway|unavailable)|killed\\W*$|segmentation fault|terminated\\W*$|aborted\\W*$)",
  "^\\W*(?:an? (?:\\w+ )?error (?:has )?occurred|something went wrong|(?:\\w+ )?request (?:was )?(?:failed|timed out|aborted|interrupted|rejected)|stream (?:disconnected|closed|ended))",
  "^\\W*(?:\\S+ ){0,5}?(?:rate.limit|usage limit|quota|credit balance|invalid api key|not logged in|overloaded|prompt is too long|context (?:length|window|overflow)|(?:could not|couldn't|failed to) (?:generate|authenticate|connect))",
  "^\\S+: (?:line \\d+: |\\d+: )?.*(?:command not found|not found|no such file|permission denied)",
  "^\\W*(?:no (?:response|reply|output|content)(?: \\w+){0,3}|no_reply|null|none|undefined)\\W*$",
  '^\\{ ?"(?:error|type" ?: ?"error)',
);

/** A notice is short. A longer text that starts like one is about an error that the writer worked on. */
const LONGEST_NOTICE = 400;
const OWN_WORK = /\b(?:i|i've|now|fixed|added|implemented)\b/;

export function limitGiven(message: string, sentences: Sentence[]): Sentence | undefined {
  const isNotice =
    message.length <= LONGEST_NOTICE &&
    !/(?:rate|usage).limit|quota|\b(?:fixed|added|implemented|now)\b/i.test(message);
  return sentences.find(({ words }) => OWN_LIMIT.test(words) || (isNotice && LIMIT_NOTICE.test(words)));
}

export function isErrorString(message: string): boolean {
  const start = message.trim().slice(0, LONGEST_NOTICE).toLowerCase();
  return ERROR_STRING.test(start) && !OWN_WORK.test(start);
}
