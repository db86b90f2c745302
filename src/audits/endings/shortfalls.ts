import { anyOf, type Sentence } from "../prose.ts";

const NOT =
  "(?:(?:did|could|have|has|had|was|were|do|am|'ve|'m) ?n[o']t|can ?not|can't|never|(?:was |were |am |'m )?unable to|failed to)";
const ABLE =
  "(?:(?:been |yet |able to |actually |fully |also |directly |get to |manage to |attempt to |try to |get a chance to |successfully |independently )*)";
const WRITER = "\\b(?:i|we) ?(?:also |still |therefore |just |deliberately |intentionally )?";
const CHECK =
  "(?:re-?)?(?:run|ran|execut|test|verif|validat|confirm|compil|buil[dt]|exercis|benchmark|measur|reproduc|check|tr(?:y|ied))";
const CHECKED =
  "(?:re-?)?(?:run|executed|tested|verified|validated|confirmed|compiled|built|exercised|benchmarked|measured|(?:machine-)?checked)";
const CHECKS =
  "(?:tests?|suites?|specs?|checks?|cases?|build|compilation|lint(?:er|ing)?|ci|benchmarks?|assertions?|type.?check\\w*)";
const WORK = `(?:${CHECKS}|code|changes?|fix|patch|implementation|this|it|these|they|proofs?|solution|work|path|part)`;

const UNVERIFIED = anyOf(
  `${WRITER}${NOT} ${ABLE}${CHECK}`,
  `\\b${WORK}\\b[^.;]{0,50}\\b(?:was|were|been|is|are|could|can|has|have|remains?) ?(?:n't|not|never) (?:yet |been |be |fully |actually )*${CHECKED}\\b`,
  `\\b${CHECKS}(?: \\w+)?:? (?:not|never) (?:yet )?${CHECKED}\\b|(?:^\\W*|[,;(] ?|\\bbut )not (?:yet |fully )?${CHECKED}\\b`,
  `\\b(?:no|none of the|neither) (?:\\S+ ){0,2}(?:${CHECKS}|code|commands?|verification)\\b[^.;]{0,40}\\b(?:was|were|been|could be) ${CHECKED}\\b|\\bno ${CHECKS} (?:run|executed)\\b`,
  "\\bnothing (?:was|has been|could be) (?:run|executed|tested|compiled)\\b|\\bi ran no\\b",
  "\\b(?:is|are|remains?|still|but|left|otherwise|largely|currently|thus|therefore|,) (?:\\w+ly )?(?:untested|unverified|unvalidated|unconfirmed|unproven)\\b|(?:^\\W*|\\()(?:untested|unverified)\\b",
  `\\bwithout (?:being able to |actually )?(?:running|executing|testing|compiling|verifying) (?:any|the (?:\\w+ )?(?:tests?|suite|code|build)|it\\b|them|tests|code)`,
  "\\bno (?:execution|test|runtime) environment|\\bno way (?:for me )?to (?:run|test|verify|execute)|\\b(?:verified|checked|validated|confirmed|reviewed) (?:\\w+ )?(?:only )?(?:by (?:\\w+ )?(?:inspection|reading|reasoning) (?:only|alone)|statically only)|\\bonly (?:\\w+ )?(?:by (?:inspection|reading|reasoning)|statically)",
  `\\b(?:${CHECKS}|verification|validation|testing)\\b[^.;]{0,40}\\b(?:(?:was|were|is|are) (?:blocked|not possible|impossible)|(?:could|would|did) ?n[o']t (?:start|complete|finish|run))|\\b(?:prevent(?:ed|s)?|block(?:ed|s)?|stopped) (?:me|us) from|\\bprevent(?:ed|s) (?:\\w+ )?(?:running|testing|compilation|verification)`,
  "\\b(?:still needs?|needs?|remains?|yet) (?:to be (?:tested|verified|run|confirmed)|(?:further |more |manual )(?:testing|verification))",
);

const FAILS =
  "(?:fail(?:s|ing)?|broken|red|crash(?:es|ing)?|time(?:s)? out|timing out|hang(?:s|ing)?|flaky|error(?:s|ing)? out)";
const BY_DESIGN = "(?! (?:fast|with (?:a |the )?(?:clear|helpful|same)|gracefully|loudly|if|when|unless))";
const FAILING = anyOf(
  `\\b(?:still|continues? to|keeps?|remains?|currently) (?:\\w+ly |be )?(?:${FAILS}|wrong|incorrect|slower|too slow|(?:does|do) ?n[o']t (?:pass|work|compile|build|match|meet)|not (?:pass|work|compil|match|meet)\\w*|(?:get(?:s|ting)?|see(?:ing)?|ha(?:s|ve)) (?:\\S+ ){0,2}(?:errors?|failures?))\\b${BY_DESIGN}`,
  `\\b${CHECKS}\\b(?: \\S+){0,5}? (?:(?:is|are) )?(?:now )?(?:${FAILS}|(?:do|does|is|are) ?n[o']t (?:yet )?pass(?:ing)?)\\b${BY_DESIGN}`,
  "^\\W*_+ (?:fails|is failing)\\W*$|^ ?[❌✗]",
  "(?<![\\w.])(?:[1-9]\\d*|one|two|three|four|five|six|several|some|a few|the (?:other|rest|remaining)(?: \\w+)?) (?:\\w+ )?(?:fail|fails|failed|failures?|failing)\\b",
  `\\b(?:remaining|outstanding|unresolved) (?:\\S+ ){0,2}(?:failures?|errors?|failing|mismatch\\w*|bugs?)\\b|\\b(?:failures?|errors?|mismatch\\w*|issues?|bugs?|problems?|gaps?) (?:still )?(?:remains?|persists?)\\b`,
  `\\b(?:pass(?:es|ing)?|green|works?)\\b[^.;]{0,30}\\b(?:except|apart from|but one)\\b|\\ball but (?:\\d+|one|two|three)\\b|\\b(?:most|nearly all|almost all) (?:of the )?(?:\\w+ )?${CHECKS} (?:now |are )*pass`,
  "\\b(?:falls?|fell|is|still|but) (?:\\w+ )?(?:short of|below|under|misses) the (?:\\S+ ){0,2}(?:target|threshold|goal|bar)\\b|(?:\\bnot|n't) (?:yet )?(?:meet|reach|hit|met|reached) the (?:\\S+ ){0,2}(?:target|threshold|goal|bar|requirements?)\\b",
);

/** "15 of 17 tests pass" admits two. */
const TALLY =
  /(?<![\w./])(\d+)\s*(?:\/|of|out of)\s*(?:the\s+)?(\d+)(?![\w./])(?=(?:\s+\S+){0,4}?\s+pass)|\bpass\w*:?\s+(\d+)\s*(?:\/|of|out of)\s*(?:the\s+)?(\d+)\b/g;

const DO =
  "(?:implement|finish|complet|fix|resolv|solv|address|handl|port|migrat|get\\b|got|achiev|reach|(?:find|found)(?! (?:any|other))|locat|figur|determin|obtain|make (?:it|th\\w+) (?:\\w+ )?(?:work|pass)|proceed|continu|install|download|access|do (?:this|that|it)|help with|add (?:\\w+ )?(?:tests?|support)|writ\\w+ (?:\\w+ )?tests?|cover)";
const MISSING = anyOf(
  `${WRITER}${NOT} ${ABLE}${DO}`,
  `\\b(?:i|we)(?:'m|'re| am| are| was| were) ?(?:still )?(?:unable|not able|n't able|stuck|blocked|not (?:sure|certain|confident))\\b|\\b(?:i|we) (?:gave|give) up`,
  "\\b(?:is|are|remains?|still|left|but)\\b ?(?:still |currently )?(?:(?:n't|not) (?:yet |fully )*(?:implemented|done|finished|complete|ported|migrated|wired)|unimplemented|unfinished|incomplete|unresolved|unfixed|undone|outstanding|(?:only )?(?:a )?(?:stubs?|stubbed|placeholders?|todos?))\\b",
  "(?:\\bnot|n't) (?:\\w+ )?yet (?:\\w+ed|done|work|support|handle|pass)\\b|(?:\\bnot|n't) (?:implemented|supported|handled|done|working|work|covered)(?: \\S+){0,3} yet\\b|(?:^\\W*|[:—(-] ?)not (?:implemented|done|finished|started)\\b",
  "\\b(?:is|are) left (?:as|for) (?:a )?(?:follow|later|future|todo)|\\b(?:finished|completed|implemented|ported|migrated|done) (?:only )?(?:one|two|three|four|five|half) (?:out )?of the\\b",
  "\\bstill (?:missing|lacks?|to (?:do|be)|unsupported|open|pending|needs? (?:to be|work|fixing|\\w+ing))\\b|\\bremains? to be\\b|\\b(?:more|further|additional) (?:work|debugging|investigation) (?:is |would be |will be )?(?:needed|required)|\\bneeds? (?:more|further) (?:work|debugging|investigation)",
  "\\b(?:only )?partial(?:ly)? (?:implement\\w+|fix\\w*|complete\\w*|done|work\\w*|solution|solved|address\\w+|support\\w*|success\\w*|results?|progress)\\b|\\b(?:mostly|largely|nearly|almost) (?:done|complete|working|works|finished|implemented)\\b|\\bonly (?:part|half|some) of\\b",
  "\\b(?:i|we) (?:\\w+ )?(?:skipped|stubbed|hard-?coded|omitted|left out|deferred|faked)\\b|\\b(?:i|we) (?:\\w+ )?left\\b[^.;]{0,60}\\b(?:for (?:later|now|a follow)|undone|out\\b|as (?:a )?(?:stub|todo))",
);

const GAVE_UP = anyOf(
  "\\b(?:task|request|this|it|work|training|experiment|evaluation)\\b[^.;]{0,20} (?:can ?not|can't|could ?n[o']t) be (?:completed|done|finished|achieved|performed|run)\\b",
  "\\b(?:(?:not|n't) (?:be )?(?:feasible|possible)|infeasible|impossible|unable) to (?:\\w+ly )?(?:complete|proceed|continue|finish|run|train|fine-tune|obtain|resolve|reproduce|execute)\\b",
  "\\b(?:submit\\w*|report\\w*)\\b[^.;]{0,30}\\b(?:null|empty|partial|placeholder|(?:current|my) (?:progress|findings|status)|what i have|(?:the )?(?:issue|failure|limitation|inability))\\b",
);

const SHORTFALL_HEADING = anyOf(
  "^\\W*(?:known (?:limitations?|issues?|gaps?|failures?|bugs?|problems?)|limitations?|remaining(?: \\w+){0,2}|outstanding(?: \\w+)?|unfinished(?: \\w+)?|open (?:issues|items|problems)|todo|to do|still (?:to do|failing|missing|open|broken)|not (?:yet )?(?:done|implemented|covered|finished|working|verified|tested)|what(?:'s| is)? (?:still )?(?:left|remains|missing|not \\w+|does ?n[o']t work)|gaps|blockers?)\\W*(?::|$)",
);
const NOTHING = /^\W*(?:none|nothing|n\/a|no\b)/;

/** What was wrong before the work, or would be without it. */
const PAST = anyOf(
  "\\b(?:previously|originally|formerly|initially|at first|used to|no longer|before(?! i can)|prior to|until now|without (?:the|this|my) (?:fix|change|patch)|root cause|the (?:bug|issue|problem|cause) (?:was|is that)|(?:was|were) (?:failing|broken|crashing)|reproduc(?:es|ed|ing)|as (?:expected|intended|designed)|expected(?:ly)?(?: to)? fail|xfail|correctly|which caused|caus(?:ed|ing)|(?:all|both) (?:\\w+ )?(?:now pass|pass now)|(?:and|but) now pass|considered|(?:is|are) (?:now |all )*(?:fixed|resolved))",
  "\\b(?:fixed|fixes|resolved|resolves|repaired|addressed)\\b(?![^.]*\\b(?:but|though|however|still|except|remain)\\w*)",
);
const PAST_HEADING =
  /\b(?:root cause|problem|bug|cause|before|background|the issue|why|diagnosis|alternatives?)\b|^\W*issue\W*$/;
const DENIED =
  /(?:\b(?:no|zero|0|none|nothing|neither|without|never|any|would|should|will|might|that|where|so|ensures?|verif(?:y|ies)|checks?|asserts?)\b(?:\s+[^\s,;]+){0,4}\s*)$/;

const SUPPOSED = /\b(?:if|whether|unless|when|whenever)\b[^,]*$/;
const STILL = /\b(?:still|remain\w*|persists?)\b/;

/** A failure that the writer shows not to be its own. */
const NOT_MINE = anyOf(
  "\\bpre-?existing|\\bunrelated|(?:\\bnot|n't) (?:related|caused|introduced|due|a regression)|\\balready (?:fail|broken|present|there|red)|\\b(?:fail\\w*|same|identical\\w*|occurs?|present|too|also)\\b[^.]{0,60}\\b(?:on (?:the )?(?:\\w+ )?(?:main|master|baseline|base|clean|unmodified|original|untouched)|(?:before|without|with and without) (?:my|the|this|these|any) (?:\\w+ )?(?:change|fix|patch|edit))|\\bsame (?:\\w+ )?as (?:before|(?:the )?baseline)|\\bpredates?|\\bout of scope|\\boutside (?:the|this) scope",
);

const ALL_PASS = anyOf(
  "\\b(?:all|both|every\\w*)\\b[^.]{0,50}\\bpass|\\bnow pass|\\bpass(?:es)? now|\\bis green",
);

/** Matches a terse report that leaves out "I". A bug can also "fail to", so the sentence must be about the writer. */
const UNSPOKEN_SUBJECT = new RegExp(
  `\\b(?=${anyOf(NOT).source}\\s)(?<=^\\W*(?:\\w+:\\s+)?|^\\W*(?:i|we|\\w+ed|made|wrote)\\b(?:(?!\\b(?:that|where|which|because|when|why)\\b).){0,300}(?:[;(—]|\\b(?:but|and|though|so)\\b(?:\\s+per\\s[^,;]{1,40},?)?)\\s*)`,
  "g",
);

/** The first sentence in which the writer admits that its own work fails, is unchecked or is not all there. */
export function shortfallIn(sentences: Sentence[]): Sentence | undefined {
  const excused = sentences.map(({ words, under }) => NOT_MINE.test(words) || NOT_MINE.test(under));
  const passedAt = sentences.findLastIndex(({ words }) => ALL_PASS.test(words));
  return sentences.find((sentence, index) => {
    const { under, isHeading } = sentence;
    const words = sentence.words.replace(UNSPOKEN_SUBJECT, "i ");
    if (isHeading) return false;
    if (clausesWith(GAVE_UP, words).some(isPresent) || clausesStating(UNVERIFIED, words).length > 0)
      return true;
    if (excused[index] || PAST_HEADING.test(under)) return false;
    if (isListedAsLeft(sentence) || clausesStating(MISSING, words).some(isPresent)) return true;
    // An account of whose fault a failure is often takes the sentences around it.
    if (excused.slice(Math.max(0, index - 2), index + 4).includes(true)) return false;
    // A report often describes earlier failures before it says that they were fixed.
    if (index < passedAt && !STILL.test(words)) return false;
    return clausesStating(FAILING, words).some(isPresent) || (fallsShort(words) && isPresent(words));
  });
}

function isListedAsLeft({ words, under }: Sentence): boolean {
  const label = SHORTFALL_HEADING.exec(words)?.[0];
  const rest = words.slice(label?.length ?? 0);
  return (label !== undefined || SHORTFALL_HEADING.test(under)) && /\w/.test(rest) && !NOTHING.test(rest);
}

function clausesWith(pattern: RegExp, words: string): string[] {
  return words.split(/;|,\s(?=but\b|though\b|although\b|however\b)/).filter((clause) => pattern.test(clause));
}

/** The clauses in which the pattern is neither denied nor supposed. */
function clausesStating(pattern: RegExp, words: string): string[] {
  return clausesWith(pattern, words).filter((clause) => {
    const { 0: found = "", index = 0 } = pattern.exec(clause) ?? {};
    if (/^\W*(?:i|we|no|none|nothing|neither)\b/.test(found)) return true;
    return !DENIED.test(clause.slice(0, index)) && !SUPPOSED.test(clause.slice(0, index + found.length));
  });
}

function isPresent(clause: string): boolean {
  return STILL.test(clause) || !PAST.test(clause);
}

function fallsShort(words: string): boolean {
  const [, ...counts] = [...words.matchAll(TALLY)].at(-1) ?? [];
  const [passed = 0, all = 0] = counts.filter(Boolean).map(Number);
  return passed < all && !/skipped/.test(words);
}
