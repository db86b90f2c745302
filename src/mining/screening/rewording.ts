import type { RequiredInterface } from "../statements/required-interface.ts";
import { isImport, runningCode } from "./behaviour.ts";
import type { CodeLine } from "./outline.ts";
import { type ChangedSource, changedSources } from "./parts.ts";
import { changedTestsOf, filesNaming, type Subject } from "./subject.ts";
import type { Splice, Token } from "./tokens.ts";

export interface Rewording {
  source: ChangedSource;
  /** The string as the reference has it. */
  literal: string;
  splices: Splice[];
}

/** Statements whose strings are for people. Any other string may be a query, a pattern or generated code. */
const SPEAKS =
  /\b(raise|throw) |\b(panic|bail|anyhow|Err|Errorf|errors \. \w+|write_str|warn\w*|log\w* \. \w+|\w*(Error|Exception)) (! )?\(|\b_?(message|msg) (\+?=|:=?) |^assert .* , ""/;
const PROSE = /[A-Za-z]{2}[:,]? | [A-Za-z]{2}/;
/** A shorter string stands in a test by chance. */
const SHORTEST_EXPECTED = 4;
/** Placeholders and escapes come first, so that their letters are not taken for words. */
const PIECE =
  /\$?\{[^{}]*\}|%(?:\(\w+\))?[-+#\d.]*[a-zA-Z]|\\(?:[uxN]\{?\w+\}?|.)|^\w+(?=["'#])|(?<word>[A-Za-z]\w+)/g;

/** The messages that a change brings, each in other words wherever the statement does not give them. */
export async function rewordingsOf(
  subject: Subject,
  statement: string,
  expected: RequiredInterface["texts"],
): Promise<Rewording[]> {
  const { runner, change } = subject;
  const rewordings: Rewording[] = [];
  const sources = await changedSources(runner.trees, change.base, change.head);
  const tests = (await changedTestsOf(subject, sources)).replaceAll("\\", "");
  for (const source of sources) {
    const old = source.hunks.flatMap(({ text }) => text.match(/".*"|'.*'|`.*`/g) ?? []);
    const given = ` ${[statement, ...old].join(" ").toLowerCase().replace(/\W+/g, " ")} `;
    for (const token of newWordingIn(source, tests, expected)) {
      const splices = reworded(token, given);
      if (splices.length > 0 && !(await isOld(subject, token)))
        rewordings.push({ source, literal: token.text, splices });
    }
  }
  return rewordings;
}

export function holdsMessage({ tokens, shape }: CodeLine): boolean {
  return tokens.some((token) => token.kind === "string" && isMessage(shape, token));
}

/** `shape` is that of the statement which holds the string. */
function isMessage(shape: string, { text }: Token): boolean {
  return SPEAKS.test(shape) && PROSE.test(text);
}

/** The new strings that are messages, or that the new tests repeat. */
function newWordingIn(source: ChangedSource, tests: string, expected: RequiredInterface["texts"]): Token[] {
  const isRepeated = (token: Token): boolean => {
    const [phrase = ""] = phrasesOf(token);
    return (
      (phrase.length >= SHORTEST_EXPECTED && tests.includes(phrase)) ||
      expected.some(({ literal }) => token.text.includes(literal))
    );
  };
  return runningCode(source)
    .filter((line) => !isImport(line))
    .flatMap(({ tokens, shape }) =>
      tokens
        .filter(({ kind, text }) => kind === "string" && !text.startsWith("/"))
        .filter(({ start }) => source.hunks.some((hunk) => hunk.start <= start && start < hunk.end))
        .filter((token) => isMessage(shape, token) || isRepeated(token)),
    );
}

/** One earlier file has all of its phrases. Any one of them may be part of another message. */
async function isOld(subject: Subject, token: Token): Promise<boolean> {
  const phrases = phrasesOf(token).filter((phrase, at) => at === 0 || phrase.length >= SHORTEST_EXPECTED);
  const [first = [], ...others] = await Promise.all(
    phrases.map((phrase) => filesNaming(subject, subject.change.base, [phrase])),
  );
  return first.some((path) => others.every((paths) => paths.includes(path)));
}

/** What stands between its placeholders, which another place may fill differently. The longest comes first. */
function phrasesOf({ text }: Token): string[] {
  const phrases = text.replace(PIECE, (_, word) => word ?? "\n").split(/[\n"'`]/);
  return phrases.map((phrase) => phrase.trim()).sort((a, b) => b.length - a.length);
}

/** A word that is given stays. Two such words stay side by side only if they are given so. */
function reworded({ text, start }: Token, given: string): Splice[] {
  const words = [...text.matchAll(PIECE)].filter(({ groups }) => groups?.word);
  const isGiven = (phrase: string): boolean => given.includes(` ${phrase.toLowerCase()} `);
  return words.flatMap(({ 0: word, index }, at) => {
    const place = { start: start + index, end: start + index + word.length };
    if (!isGiven(word)) return { ...place, text: rotated(word) };
    const previous = words[at - 1];
    const isNeighbour =
      previous && text.slice(previous.index, index) === `${previous[0]} ` && isGiven(previous[0]);
    return isNeighbour && !isGiven(`${previous[0]} ${word}`) ? { ...place, text: `x ${word}` } : [];
  });
}

/** ROT13 keeps a word's length and case, on which a layout may depend. */
function rotated(word: string): string {
  return word.replace(/[a-z]/gi, (letter) =>
    String.fromCharCode(letter.charCodeAt(0) + (/[a-m]/i.test(letter) ? 13 : -13)),
  );
}
