import { posix } from "node:path";
import type { WrongSolution } from "../../engine/check/screening.ts";
import { definitionsIn, isPrivate } from "../statements/definitions.ts";
import { runningCode } from "./behaviour.ts";
import type { Mutant } from "./mutants.ts";
import { outlineOf } from "./outline.ts";
import type { Part } from "./parts.ts";

export type Piece = Part | Mutant;
export type Result = WrongSolution["result"];

/** Words of grammar and keywords, which any statement and any code could share. */
const COMMON =
  `a an the this that these it its of to in on for and or with from by is are be as at if else elif not no so
  but when then than now also all any some do does has have was were will can may should use used using get set new add
  added fix make var let const def func function fn class self cls return pass true false pub mut public private static
  final void import export type str string int bool len range while try catch except finally case switch match impl
  value name args kwargs test code change update support changelog only into out up one same more other option`.split(
    /\s+/,
  );

/** What people call a piece of code that has no word for it. */
const MEANINGS: [RegExp, string][] = [
  [/< 0\b|<= 0\b/, "negative"],
  [/[=!<]==? 0\b/, "zero"],
  [/[=!]==? (""|''|\[ \])|\bif \(? ?(not|!) [\w. ]+[:)]|(len \( \w+ \)|length) [=!]==? 0/, "empty blank"],
  [/\b(None|null|nil|undefined)\b/, "none null nil"],
  [/\b(raise|throw|panic|Errorf|Err|errors \. New)\b/, "raise throw reject refuse"],
];

function stem(word: string): string {
  return word.toLowerCase().replace(/(?<=\w{3})(ing|ed|es|e|s|ion|ions|ly)$/, "");
}

const COMMON_STEMS = new Set(COMMON.map(stem));

const WORD = /[A-Za-z_]\w*|(?<![\w.#])\d{2,}|(?<![\w.#])[2-9]/g;
const WORD_IN_NAME = /[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])/g;

function isTelling(word: string): boolean {
  return /\d|\w{3}/.test(word) && !COMMON_STEMS.has(stem(word));
}

/** The stems of each name, of each word within a name, and of what the code means. */
function codeTerms(code: string): string[] {
  const meanings = MEANINGS.flatMap(([pattern, words]) => (pattern.test(code) ? words : []));
  const names = [code, ...meanings].join(" ").match(WORD) ?? [];
  return [...names, ...names.flatMap((name) => name.match(WORD_IN_NAME) ?? [])].filter(isTelling).map(stem);
}

/** The terms in which the code differs with a piece and without it. Pieces in `besides` are not read. */
function differenceOf(piece: Piece, besides: Piece[] = []): string[] {
  const { source } = piece;
  const holds = ({ start, end }: Piece, offset: number): boolean => start <= offset && offset < end;
  const others = besides.filter((other) => other.source === source);
  const tokens = runningCode(source).flatMap((line) => line.tokens);
  const own = tokens.filter(
    ({ start }) => holds(piece, start) && !others.some((other) => holds(other, start)),
  );
  const old = runningCode(outlineOf(source.path, piece.removed)).flatMap((line) => line.tokens);
  const [after = [], before = []] = [own, old].map((code) =>
    codeTerms(code.map(({ text }) => text).join(" ")),
  );
  return [
    ...after.filter((term) => !before.includes(term)),
    ...before.filter((term) => !after.includes(term)),
  ];
}

/** A statement may ask for an edit by where it is. */
function placeOf({ name = "", source }: Piece): string[] {
  return [name, posix.parse(source.path).name].filter(isTelling).map(stem);
}

/** No test could miss private code that nothing uses any more. */
function onlyDropsPrivateCode({ added, removed, source }: Piece): boolean {
  const dropped = added.trim() === "" ? definitionsIn(removed).filter(({ owner }) => !owner) : [];
  return dropped.length > 0 && dropped.every((one) => isPrivate(source.path, one));
}

const ASSERTS = /\b(panic\w*|assert\w*|unreachable|abort\w*)\b/i;

/** A guard against what cannot happen, which no test can reach unless the statement says how. */
export function isAssertion({ kind, added }: Piece): boolean {
  const code = added.replace(/".*"|'.*'/g, "");
  return (kind === "branch" || kind === "statement") && added.split("\n").length <= 4 && ASSERTS.test(code);
}

/** Tells which pieces of a change a statement asks for, by the words that the two share. */
export class Asks {
  readonly #words: string[];
  /** The telling words, by their stems. */
  readonly #terms: Map<string, string>;

  constructor(statement: string) {
    this.#words = statement.match(WORD) ?? [];
    this.#terms = new Map(this.#words.filter(isTelling).map((word) => [stem(word), word]));
  }

  /** Whether the statement has any word for it. Any other piece cannot flag the task. */
  mentions(piece: Piece): boolean {
    return this.#termsFor(piece).length > 0;
  }

  /** For each survivor, the statement's words that fit it and fit nothing that the tests do notice. */
  untested(all: Piece[], results: Map<Piece, Result>): Map<Piece, string[]> {
    const gone = all.filter((piece) => results.get(piece) === "survived" && piece.kind !== "mutant");
    const kept = all.filter((piece) => !gone.includes(piece));
    // An edit that does not compile when it is undone shows nothing of whether any test reaches its place.
    const isReached = (piece: Piece): boolean =>
      results.get(piece) === "caught" ||
      (piece.kind === "edit" ? !results.has(piece) : piece.kind === "function" && results.has(piece));
    const tested = new Set([
      ...kept.filter(({ kind }) => kind === "edit").flatMap((piece) => differenceOf(piece, gone)),
      ...kept.filter(isReached).flatMap(placeOf),
    ]);
    // A line that exports or calls a function names it, and yet does not test it.
    const functions = kept.flatMap(({ kind, name }) => (kind === "function" ? name : []));
    for (const { kind, name = "" } of gone)
      if (kind === "function" && !functions.includes(name) && this.#words.includes(name))
        tested.delete(stem(name));
    const isInGone = ({ within }: Piece): boolean => !!within && (gone.includes(within) || isInGone(within));
    const asked = gone
      .filter((piece) => !isInGone(piece))
      .map((piece): [Piece, string[]] => {
        const terms = new Set(this.#termsFor(piece).filter((term) => !tested.has(term)));
        return [piece, [...terms].flatMap((term) => this.#terms.get(term) ?? [])];
      });
    return new Map(asked.filter(([, words]) => words.length > 0).sort(([, a], [, b]) => b.length - a.length));
  }

  #termsFor(piece: Piece): string[] {
    if (piece.kind === "mutant" || onlyDropsPrivateCode(piece)) return [];
    if (isAssertion(piece) && !this.#words.some((word) => ASSERTS.test(word))) return [];
    const terms = [...differenceOf(piece), ...(piece.within?.within ? [] : placeOf(piece))];
    return terms.filter((term) => this.#terms.has(term));
  }
}
