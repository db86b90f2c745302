import { addedBy, type Edit, isCode } from "../history/edits.ts";
import type { RequiredInterface } from "./required-interface.ts";

/** A reason why a task would be unfair to an agent. */
export interface FairnessFlag {
  kind:
    | "vague"
    | "unstated-text"
    | "give-away"
    | "leak"
    | "unsolvable"
    | "private-name"
    | "untested"
    | "weak-tests";
  reason: string;
}

/** Words that any change could be described with. */
const EMPTY_WORDS = new Set(
  `a an the this that it its of to in on for and or with from by is are be as at some more again now also all other
  fix fixe fixed fixing bug bugfix hotfix issue problem error wip tmp temp todo misc minor small few various stuff thing
  update updated change changed changelog tweak cleanup clean up refactor improve improvement add added new feat feature
  chore test tested testing code work working commit merge branch pull request review comment feedback address addressed
  oop typo done final initial try attempt make pass broken case edge see gh pr per`.split(/\s+/),
);

/** A change of this many new lines makes choices, which a statement needs a word for every few lines to settle. */
const LARGE = { lines: 40, linesPerWord: 5 };

/** Why nobody could solve a task from this statement, as far as that can be told without a model. */
export function flagsOf(
  request: string,
  { files, names, texts }: RequiredInterface,
  edits: Edit[],
): FairnessFlag[] {
  const flags: FairnessFlag[] = [];
  // Chinese and Japanese put no spaces between words, so two of their characters count as one.
  const words =
    request.toLowerCase().match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{2}|\p{L}{2,}/gu) ?? [];
  const telling = new Set(
    words.filter((word) => !EMPTY_WORDS.has(word) && !EMPTY_WORDS.has(word.replace(/s$/, ""))),
  );
  // A signature says much of what a short message leaves out.
  const given = names.length + files.flatMap(({ definitions }) => definitions).length;
  const [subject, lines] = [request.split("\n", 1)[0], newLinesIn(edits)];
  if (telling.size < (files.length + names.length > 0 ? 1 : 2))
    flags.push({ kind: "vague", reason: `The statement does not say what to do: "${subject}".` });
  else if (lines >= LARGE.lines && lines > LARGE.linesPerWord * (telling.size + given))
    flags.push({
      kind: "vague",
      reason: `The statement says too little for ${lines} new lines of code: "${subject}".`,
    });
  const flat = (text: string): string => text.toLowerCase().replace(/\W+/g, " ");
  const unstated = texts.map(({ words }) => words).filter((text) => !flat(request).includes(flat(text)));
  if (unstated.length > 0) {
    const quoted = unstated
      .slice(0, 3)
      .map((text) => `"${text}"`)
      .join(", ");
    flags.push({
      kind: "unstated-text",
      reason: `The tests expect wording that the statement does not give: ${quoted}.`,
    });
  }
  return flags;
}

/** Lines that were only moved or indented are not new. */
function newLinesIn(edits: Edit[]): number {
  const old = new Set(
    edits.flatMap(({ hunks }) => hunks.flatMap(({ removed }) => removed.map((line) => line.trim()))),
  );
  return edits.flatMap(addedBy).filter((line) => isCode(line) && !old.has(line.trim())).length;
}
