const MENTION = String.raw`\bproposal *(?:(?:id|number|no\.) *)?(?:[:#] *#?|(?<! )-|- )?(-?\d+(?:[.,]\d+)*)`;
const CUE = String.raw`\b(?:answer|cho(?:ose|se|sen|osing|ice)|select(?:ed|ing|ion)?|recommend(?:ed|ing|ation)?|approv(?:e|ed|ing))\b`;
/** What may stand between a cue and its proposal. */
const LINK = String.raw`(?:[\s:="“(\[–—]|- |\b(?:is|would be|will be|the|proposal(?= *(?::|is\b)))\b){0,20}`;
/** A second number that is offered with the first. */
const HEDGE = String.raw`((?:, *(?:proposal *)?#?\d+){0,20},? *(?:or|/) *(?:proposal *)?#?\d| +(?:and|&) +(?:proposal *)?#?\d+ *(?:[.!]|$))?`;

const STATED =
  /selected_proposal_id["'`*\\]{0,3}\s{0,9}[:=]\s{0,9}["'`*\\]{0,3} ?(?:proposal *)?(-?\d+(?:\.\d+)?|null|none)/gi;
const REJECTED = new RegExp(String.raw`(?:\bnot|n['’]t|\bcannot|\bnever) +(?:${CUE} +)?${MENTION}`, "gi");
const CUED = new RegExp(
  String.raw`(?:${CUE}${LINK}${MENTION}|\banswer${LINK}#?(\d+)(?=\.? *$| *(?:or|/) *\d))${HEDGE}`,
  "gim",
);
const MENTIONED = new RegExp(MENTION + HEDGE, "gim");
/** Not a price, a version, an issue's number or a part of a word. */
const STANDALONE = /(?<![\w#$€£.-]|\d[,:/]|\b(?:issue|version) )\d+(?![\w%]|[.,:/]\d)/gi;

/** The proposal that a reply settles on, or `null`. One that is named but is not among `ids` is no answer. */
export function parseChoice(reply: string, ids: readonly number[]): number | null {
  const choice = findChoice(withoutThinking(reply.normalize("NFKC")).replace(/[ \t]+/g, " "), ids);
  return choice !== undefined && ids.includes(choice) ? choice : null;
}

function findChoice(text: string, ids: readonly number[]): number | undefined {
  const stated = [...text.matchAll(STATED)].at(-1);
  if (stated) return Number(stated[1]);

  const prose = withoutMarkup(text).replace(REJECTED, "");
  const cued = [...prose.matchAll(CUED)].at(-1);
  if (cued) return cued[3] ? undefined : Number(cued[1] ?? cued[2]);

  const mentions = [...prose.matchAll(MENTIONED)];
  if (mentions.some(([, , hedge]) => hedge)) return undefined;
  if (mentions.length > 0) return only(mentions.map(([, id]) => Number(id)));
  return only((prose.match(STANDALONE) ?? []).map(Number).filter((id) => ids.includes(id)));
}

/** Some hosts drop the opening tag, and a reply that was cut off has no closing one. */
function withoutThinking(text: string): string {
  return (text.split("</think>").at(-1) ?? "").split("<think>")[0] ?? "";
}

function withoutMarkup(text: string): string {
  return text
    .replace(/(```|~~~).*?(\1(?!\w)|$)|`[^`\n]*`/gs, "\n")
    .replace(/\*|(?<![a-z\d])_|_(?![a-z\d])/gi, "")
    .replace(/\${0,2}\\boxed\{(?:\\text\{)?([^{}]{0,40})\}+\$*/g, "$1");
}

function only(numbers: number[]): number | undefined {
  return new Set(numbers).size === 1 ? numbers[0] : undefined;
}
