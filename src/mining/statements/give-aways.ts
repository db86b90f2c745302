import { type Edit, type Hunk, isCode } from "../history/edits.ts";
import { languageOf, type Token, tokensOf } from "../screening/tokens.ts";
import type { FairnessFlag } from "./flags.ts";
import { namesIn, type RequiredInterface } from "./required-interface.ts";

/** A hunk's code, without what its old and new lines have in common at either end. */
interface Difference {
  lines: string[];
  before: Token[];
  after: Token[];
  context: Token[];
}

/** The share of an edit that a statement must spell out, to give it away. */
const MOST_SPELLED = 0.5;
/** Fewer tokens than this are a name or a value, which a statement may well have to give. */
const SHORTEST_QUOTE = 5;
/** In lines. */
const SHORT_EDIT = 3;
const LONGEST_DIRECTED = 8;

/** Signatures belong in a statement, and imports are no solution. */
const DECLARATION =
  /^\s*((export|pub|public|async|static|default) )*(def|class|func|fn|function|type|struct|interface|import|from|use|package)\b.*[^}]$/;
const SUBSTITUTES = /\b(instead of|rather than|replac\w+|chang\w+|switch\w*|swap\w*)\b|[-=]>/i;

/** Flags a statement from which the solution can be copied. */
export function giveAwaysOf(
  statement: string,
  edits: Edit[],
  { privateNames, innerNames }: Pick<RequiredInterface, "privateNames" | "innerNames">,
): FairnessFlag[] {
  const flag = (reason: string): FairnessFlag[] => [{ kind: "give-away", reason }];
  const differences = edits.flatMap(({ path, hunks }) => hunks.map((hunk) => differenceOf(path, hunk)));
  const sizeOf = (all: Difference[]): number => all.reduce((sum, { lines }) => sum + lines.length, 0);
  const spelled = differences.filter(
    (one) =>
      [isQuoted, isSubstitution, isPrescribedCall, isPlacedCall].some((rule) => rule(statement, one)) ||
      isDirected(statement, one, innerNames),
  );
  if (sizeOf(spelled) > 0 && sizeOf(spelled) >= MOST_SPELLED * sizeOf(differences))
    return flag(`The statement spells out the edit: \`${spelled[0]?.lines[0]?.trim().slice(0, 100)}\`.`);
  const named = privateNames.find((name) => /_|[a-z][A-Z]/.test(name) && namesIn(statement).has(name));
  return named ? flag(`The statement names \`${named}\`, which is private to the solution.`) : [];
}

function differenceOf(path: string, { removed, added }: Hunk): Difference {
  const codeOf = (lines: string[]): string[] =>
    lines.filter((line) => isCode(line) && !DECLARATION.test(line));
  const [old = [], fresh = []] = [removed, added].map((lines) =>
    tokensOf(languageOf(path), codeOf(lines).join("\n")),
  );
  const shared = (a: Token[], b: Token[]): number =>
    [...a, undefined].findIndex((token, at) => !token || token.text !== b[at]?.text);
  const head = shared(old, fresh);
  const tail = shared(old.slice(head).reverse(), fresh.slice(head).reverse());
  const [before = [], after = []] = [old, fresh].map((tokens) => tokens.slice(head, tokens.length - tail));
  const lines = codeOf(added).filter((line) => !removed.some((one) => one.trim() === line.trim()));
  return { lines, before, after, context: fresh.filter((token) => !after.includes(token)) };
}

function compact(code: string): string {
  return code.replace(/[\s;]/g, "").replaceAll("'", '"');
}

/** The statement holds the new code itself: all that differs, or most of its lines. */
function isQuoted(statement: string, { lines, before, after }: Difference): boolean {
  const text = compact(statement);
  if (
    before.length === 1 &&
    after.length === 1 &&
    quotesInsertion(statement, before[0]?.text, after[0]?.text)
  )
    return true;
  const isLong = (tokens: Token[]): boolean =>
    tokens.length >= SHORTEST_QUOTE && tokens.some(({ text }) => /^[-+*/%=<>!&|([]/.test(text));
  if (isLong(after) && text.includes(compact(after.map((token) => token.text).join("")))) return true;
  const quoted = lines.filter((line) => {
    const code = line.replace(/^\s*(return|if|elif)\b|[:{]\s*$/g, "");
    return isLong(tokensOf("text", code)) && text.includes(compact(code));
  });
  return quoted.length > 0 && quoted.join("").length >= MOST_SPELLED * lines.join("").length;
}

/** The statement quotes the signs that an edit puts into a pattern or a format. */
function quotesInsertion(statement: string, before = "", after = ""): boolean {
  return [...statement.matchAll(/`([^`\s]{4,})`/g)].some(
    ([, quote = ""]) => /[\\^$*+?%]/.test(quote) && after !== before && after.replace(quote, "") === before,
  );
}

/** What a sentence writes as code: in backticks, with dots, underscores or brackets, in camel case, or an operator. */
const CODE = /`[^`]+`|\S*(?:\w\.\w|\w_\w|\w\(|[a-z][A-Z])\S*|(?<= )[-+*/<>=!&|]{1,3}(?= )/g;
const USE = /\b(?:us(?:e|es|ing)|call(?:s|ing)?|invok\w+|wrap\w* \S+ in) (?:the )?(\S+)/gi;

function sentencesOf(statement: string): string[] {
  return statement.split(/(?<=[.!?;])\s|\n\s*\n|\n\s*[-*] /);
}

function telling(tokens: Token[]): string[] {
  return tokens
    .map(({ text }) => text.replace(/^["']|["']$/g, ""))
    .filter((text) => /[^()[\]{}.,:;]/.test(text));
}

function namedAsCode(prose: string): string[] {
  return (prose.match(CODE) ?? []).flatMap((code) => telling(tokensOf("text", code.replaceAll("`", " "))));
}

/** One sentence names all that an edit brings, and what that replaces or where it goes. */
function isSubstitution(statement: string, { before, after, context }: Difference): boolean {
  const old = telling(before);
  const brought = telling(after).filter((text) => !old.includes(text));
  // A new default or message is what is wanted, and cannot be asked for in any other way.
  if (
    brought.length === 0 ||
    after.every(({ kind, text }) => kind === "number" || /\s|^(true|false)$|Error$/i.test(text))
  )
    return false;
  return sentencesOf(statement)
    .filter((sentence) => SUBSTITUTES.test(sentence))
    .map(namedAsCode)
    .some(
      (named) =>
        brought.every((text) => named.includes(text)) &&
        [...old, ...telling(context)].some((text) => named.includes(text)),
    );
}

/** The statement says to use a function, and a short edit is little more than a call of it. */
function isPrescribedCall(statement: string, { lines, before, after }: Difference): boolean {
  const code = compact(lines.join(""));
  const brought = telling(after).filter((text) => !telling(before).includes(text));
  return (
    lines.length <= SHORT_EDIT &&
    [...statement.matchAll(USE)]
      .map(([, object = ""]) => namedAsCode(object))
      .some((named) => code.includes(`${named.join(".")}(`) && named.some((text) => brought.includes(text)))
  );
}

/** The edit is one new call, and a sentence says to do that before or after something else. */
function isPlacedCall(statement: string, { lines, before }: Difference): boolean {
  const [line = "", ...more] = lines;
  const verb = /^\s*(?:await |defer )?[\w.]+\.([A-Za-z]{4,})\([\w., ]*\);?\s*$/.exec(line)?.[1];
  if (!verb || more.length > 0 || before.length > 0) return false;
  const placed = new RegExp(`\\b${verb}(e?s)?\\b.*\\b(before|after)\\b`, "is");
  return sentencesOf(statement).some((sentence) => placed.test(sentence));
}

const DIRECTION =
  /(?:^\W*|(?:,|:|\band|\bwe|\bby|\bto|\bnow) )(?:add|append|insert|pass|forward|mov|call|us|wrap|record|set|check|compar|remov|drop|omit|catch|guard|fall back|rely)(?:e|e?s|t?ing)?\b(.*)/is;
const PLACE = /\b(?:to|into|in|from|after|before|with|through|via) (?:the )?(`[^`]+`|\S+)/g;
const CONSTANT = /^[A-Z]{4,}\b/;

/** A sentence says what to do in names that only a reader of the source knows: what comes or goes, or where to put it. */
function isDirected(
  statement: string,
  { lines, before, after }: Difference,
  innerNames: Set<string>,
): boolean {
  const code = namesIn(lines.join("\n"));
  const [old, fresh] = [usedIn(before), usedIn(after)];
  const differing = [...old, ...fresh].filter((name) => old.includes(name) !== fresh.includes(name));
  return sentencesOf(statement).some((sentence) => {
    const direction = DIRECTION.exec(sentence.replace(/\s+/g, " "))?.[1] ?? "";
    const places = [...direction.matchAll(PLACE)].flatMap(
      ([, place = ""]) => CONSTANT.exec(place) ?? namedAsCode(place),
    );
    const isAboutEdit = [...namesIn(direction)].some((word) => word.length > 3 && code.has(word));
    const named = [
      ...(isAboutEdit ? places : []),
      ...namedAsCode(direction).filter((name) => differing.includes(name)),
    ];
    return lines.length <= LONGEST_DIRECTED && named.some((name) => innerNames.has(name));
  });
}

/** The functions that some code calls, and the arguments that it passes by name. */
function usedIn(tokens: Token[]): string[] {
  return tokens
    .filter(
      ({ kind, end }, at) =>
        kind === "word" && tokens[at + 1]?.start === end && /^[(=]$/.test(tokens[at + 1]?.text ?? ""),
    )
    .map(({ text }) => text);
}
