import { isImport, runningCode } from "./behaviour.ts";
import { type CodeLine, functionAt, outerTokens } from "./outline.ts";
import type { ChangedSource, Part } from "./parts.ts";
import { withCondition } from "./removals.ts";
import { holdsMessage } from "./rewording.ts";
import type { Language, Splice, Token } from "./tokens.ts";

/** A small fault in a changed line. An `omission` leaves out a call, an argument or an entry, and so is also a part. */
export type Mutant = Omit<Part, "kind"> & { kind: "mutant" | "omission" };

const SWAPS = new Map(
  [
    ["==", "!="],
    ["===", "!=="],
    ["<", "<="],
    [">", ">="],
    ["+", "-"],
    ["+=", "-="],
    ["*", "/"],
    ["&&", "||"],
    ["and", "or"],
    ["true", "false"],
    ["True", "False"],
    ["break", "continue"],
    ["min", "max"],
  ].flatMap(([a = "", b = ""]) => [[a, b] as const, [b, a] as const]),
);

/** The mutants of the lines that these parts bring. */
export function mutantsOf(parts: Part[]): Mutant[] {
  return [...new Set(parts.map(({ source }) => source))].flatMap((source) => {
    const own = parts.filter((part) => part.source === source);
    const lines = source.language === "text" ? [] : runningCode(source).filter((line) => !isImport(line));
    return lines.flatMap((line) => [
      ...line.tokens.flatMap((_, index) => [
        ...mutant("mutant", own, swapped(source, line.tokens, index)),
        ...mutant("mutant", own, otherString(line, index)),
        ...mutant("omission", own, omitted(source.language, line, index)),
      ]),
      ...mutant("mutant", own, withCondition(source.language, line, true)),
      ...mutant("mutant", own, withoutValue(source.language, line)),
    ]);
  });
}

function mutant(kind: Mutant["kind"], parts: Part[], splices: Splice[]): Mutant[] {
  const [start = 0, end = 0] = [splices[0]?.start, splices.at(-1)?.end];
  const within = splices.length > 0 && parts.findLast((part) => part.start <= start && end <= part.end);
  if (!within) return [];
  const { source } = within;
  const line = source.text.slice(0, start).split("\n").length;
  const wholeLine =
    source.text
      .slice(source.text.lastIndexOf("\n", start) + 1)
      .split("\n", 1)[0]
      ?.trim() ?? "";
  // A line that was only moved or indented is not the change's work.
  if (source.hunks.some(({ text }) => text.split("\n").some((old) => old.trim() === wholeLine))) return [];
  const added = source.text.slice(start, end);
  if (kind === "omission" && source.hunks.some(({ text }) => text.includes(added.replace(/^,\s*|,$/g, ""))))
    return [];
  return [
    {
      kind,
      source,
      line,
      endLine: line,
      start,
      end,
      name: functionAt(source, line),
      added,
      removed: "",
      within,
      splices,
    },
  ];
}

function swapped({ text, language }: ChangedSource, tokens: Token[], index: number): Splice[] {
  const { kind, text: old, start, end } = tokens[index] as Token;
  const to = (other: string | undefined): Splice[] =>
    other === undefined ? [] : [{ start, end, text: other }];
  const previous = tokens[index - 1];
  if (kind === "number")
    return to(/^(0|[1-9]\d{0,8})$/.test(old) && previous?.text !== "." ? String(Number(old) + 1) : undefined);
  if (old === "not" && language === "python") return to("");
  if (old === "is" && language === "python")
    return to(tokens[index + 1]?.text === "not" ? undefined : "is not");
  if (old === "!") return to(previous?.end === start && /[\w)#]$/.test(previous.text) ? undefined : "");
  // Without spaces, these signs are generics, pointers and negative numbers.
  const isOperator =
    kind === "word" || old.length > 1 || (text[start - 1] === " " && /\s/.test(text[end] ?? ""));
  return to(isOperator ? SWAPS.get(old) : undefined);
}

/** A fair test lets a message pass in any words, so only a key, a pattern or a format is altered. */
function otherString(line: CodeLine, index: number): Splice[] {
  const token = line.tokens[index] as Token;
  const quote =
    token.kind === "string" && /^(?:\w*("""|"|'{3}|'(?!.'$|\\.'$))|`|\/\^?)/.exec(token.text)?.[0];
  if (!quote || holdsMessage(line)) return [];
  const start = token.start + quote.length;
  return [{ start, end: start, text: "x" }];
}

/** What a statement assigns or returns becomes nothing. In a typed language that would not compile. */
function withoutValue(language: Language, line: CodeLine): Splice[] {
  const nothing = language === "python" ? "None" : language === "javascript" && "undefined";
  const outer = outerTokens(line).filter(({ text }) => text !== ";");
  const at = outer.findIndex(({ text }, index) => text === "=" || (text === "return" && index === 0));
  const [first, last] = [outer[at + 1], outer.at(-1)];
  if (!nothing || at < 0 || !first || !last || line.blockEnd !== line.last || last.text === ",") return [];
  const isLone =
    first === last && (first.kind !== "word" || /^(None|null|undefined|true|false)$/i.test(first.text));
  return isLone || holdsMessage(line) ? [] : [{ start: first.start, end: last.end, text: nothing }];
}

function omitted(language: Language, line: CodeLine, index: number): Splice[] {
  // In a typed language, the rest would seldom compile without a call or an argument.
  const isDynamic = language === "python" || language === "javascript";
  return [
    ...(isDynamic ? withoutCall(line, index) : []),
    ...(language === "python" ? withoutKeywordArgument(line, index) : []),
    ...withoutEntry(line, index),
  ];
}

/** A chained call with no argument. One that is a whole statement is a part already. */
function withoutCall({ tokens, shape }: CodeLine, index: number): Splice[] {
  const [dot, , opener, closer] = tokens.slice(index, index + 4);
  const isUsed = index + 4 < tokens.length || /=|return/.test(shape);
  return dot?.text === "." && opener?.text === "(" && closer?.text === ")" && isUsed
    ? [{ start: dot.start, end: closer.end, text: "" }]
    : [];
}

function withoutKeywordArgument({ tokens, shape }: CodeLine, index: number): Splice[] {
  const [comma, , equals] = tokens.slice(index, index + 3);
  if (comma?.text !== "," || !comma.parent || equals?.text !== "=" || /^(async )?def /.test(shape)) return [];
  return [{ start: comma.start, end: tokens[endOfItem(tokens, index) - 1]?.end ?? comma.end, text: "" }];
}

/** An entry of a table or a list, or a case of a switch, that starts with a string. */
function withoutEntry({ tokens, first }: CodeLine, index: number): Splice[] {
  const { kind, text, start, end, parent } = tokens[index] as Token;
  if (kind !== "string" || !/["']$/.test(text)) return [];
  if (first.text === "case") return [{ start, end, text: `${text.slice(0, -1)}_removed${text.slice(-1)}` }];
  const previous = tokens[index - 1]?.text ?? ",";
  const next = tokens[endOfItem(tokens, index)];
  const isEntry = /^[[{]$/.test(parent?.text ?? "") && /^[,[{]$/.test(previous);
  if (!isEntry || (index === 0 && tokens.length === 1) || (previous !== "," && next?.text !== ",")) return [];
  return [
    {
      start,
      end: next?.text === "," ? next.end : (tokens[endOfItem(tokens, index) - 1]?.end ?? end),
      text: "",
    },
  ];
}

/** The index of the next comma or closing bracket that stands at a token's own depth. */
function endOfItem(tokens: Token[], index: number): number {
  const { parent } = tokens[index] as Token;
  const end = tokens.findIndex(
    (token, at) =>
      at > index && (token === parent?.partner || (token.text === "," && token.parent === parent)),
  );
  return end < 0 ? tokens.length : end;
}
