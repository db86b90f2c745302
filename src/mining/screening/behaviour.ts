import { mayHoldTests, testItems } from "../history/inline-tests.ts";
import { type CodeLine, type Outline, outerTokens } from "./outline.ts";
import type { Language, Token } from "./tokens.ts";

/** Files that only a type checker reads. */
const DECLARATIONS = /\.(pyi|d\.[cm]?ts)$/;

/** Statements, with their blocks, that have no bearing on what the program does. */
const INERT: Partial<Record<Language, RegExp>> = {
  python:
    /^(""( "")*|__version__ = ""|pass|\.\.\.|if (\w+ \. )?TYPE_CHECKING :|\w+ = (\w+ \. )?(TypeVar|ParamSpec) \(.*)$/,
  javascript: /^(export )?(declare \w|interface \w|type [\w{]|import type )/,
  rust: /^# (! )?\[ (allow|warn|deny|doc|inline|must_use|cold)\b.*\]$/,
  java: /^@ (Override|SuppressWarnings|Deprecated|Nullable|NonNull)( \(.*\))?$/,
};

const IMPORT =
  /^(import (?!\( "")|import \(|from [\w. ]+ import |use \w|# include |package |const .* = require \( "" \))/;

export function isImport({ shape }: CodeLine): boolean {
  return IMPORT.test(shape);
}

const RUNNING_CODE = new WeakMap<Outline, CodeLine[]>();

/** The statements that run, each without its type annotations. Docstrings and inline tests are left out. */
export function runningCode(outline: Outline): CodeLine[] {
  const lines = RUNNING_CODE.get(outline) ?? findRunningCode(outline);
  RUNNING_CODE.set(outline, lines);
  return lines;
}

function findRunningCode(outline: Outline): CodeLine[] {
  const { path, language, text, lines } = outline;
  if (DECLARATIONS.test(path)) return [];
  const inert = lines.filter(({ shape }) => INERT[language]?.test(shape));
  const skipped = [
    ...inert.map(({ first, blockEnd }) => [first.start, blockEnd.end] as const),
    ...(mayHoldTests(path) ? testItems(text) : []),
  ];
  const hasAnnotations = language === "python" || /\.[cm]?tsx?$/.test(path);
  return lines
    .filter(({ first }) => !skipped.some(([start, end]) => start <= first.start && first.start < end))
    .map((line) => (hasAnnotations ? { ...line, tokens: withoutAnnotations(language, line) } : line));
}

/** The code that runs in a stretch of a file, as it is written but without comments between statements. */
export function codeBetween(outline: Outline, from = 0, to = outline.text.length): string {
  return runningCode(outline)
    .map(({ tokens }) => tokens.filter(({ start, end }) => start < to && from < end))
    .flatMap(([first, ...rest]) => (first ? outline.text.slice(first.start, (rest.at(-1) ?? first).end) : []))
    .join("\n");
}

/** Equal for two versions of a file that differ only in comments, docstrings, formatting or types. */
export function behaviourOf(outline: Outline, isLeftOut: (line: CodeLine) => boolean = () => false): string {
  const { language, text } = outline;
  // White space can be what a template or a table is for.
  if (language === "text") return text.replaceAll("\r\n", "\n").trim();
  const indents: number[] = [];
  const depthOf = ({ indent }: CodeLine): number => {
    while ((indents.at(-1) ?? -1) >= indent.length) indents.pop();
    return indents.push(indent.length);
  };
  const isIndented = language === "python" || language === "script";
  return runningCode(outline)
    .filter((line) => !isLeftOut(line))
    .map((line) => `${isIndented ? `\n${depthOf(line)} ` : ""}${withoutStyle(language, line)}`)
    .join(" ")
    .replace(/ , (?=[\]}])/g, " ");
}

/** What formatters disagree on: quotes, last commas, semicolons, and brackets around a whole value. */
function withoutStyle(language: Language, { tokens }: CodeLine): string {
  const code = tokens.filter(({ text }) => language !== "javascript" || text !== ";");
  const closer = code.findLast(({ text }) => text !== ";" && text !== ":");
  const before = (token: Token | undefined): string => (token && code[code.indexOf(token) - 1]?.text) || "";
  const isWrapped = closer?.text === ")" && /^(=|return|if|elif|import)$/.test(before(closer.partner));
  const isLastComma = (token: Token, index: number): boolean =>
    token.text === "," && code[index + 1]?.text === ")" && code[index + 1]?.line !== token.line;
  return code
    .filter((token, index) => !isLastComma(token, index))
    .filter((token) => !isWrapped || (token !== closer && token !== closer.partner))
    .map(({ kind, text }) => (kind === "string" ? text.replace(/\\?['"]/g, '"').replaceAll("\r", "") : text))
    .join(" ");
}

function withoutAnnotations(language: Language, line: CodeLine): Token[] {
  const { tokens } = line;
  const kept: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    if (startsAnnotation(language, line, index)) index = endOfAnnotation(tokens, index);
    else kept.push(token);
  }
  return kept;
}

function startsAnnotation(language: Language, line: CodeLine, index: number): boolean {
  const { tokens, shape, first } = line;
  const { text, parent } = tokens[index] as Token;
  if (text !== ":" && text !== "->" && text !== "as") return false;
  if (language === "python") {
    if (/^(async )?def /.test(shape))
      return text === "->" || (text === ":" && parent?.text === "(" && !parent.parent);
    const isVariable = /^(?!(else|try|finally|except|lambda) )\w+( \. \w+)* : /.test(shape);
    return isVariable && tokens[index] === outerTokens(line).find((token) => token.text === ":");
  }
  if (text === "as") return !/^(import|export) [{*]/.test(shape) && tokens[index + 1]?.kind === "word";
  const isInChoice = tokens.some(
    (token, at) =>
      at < index && token.text === "?" && token.parent === parent && tokens[at + 1]?.text !== ":",
  );
  if (text !== ":" || isInChoice || first.text === "case") return false;
  const isDeclared = /^(const|let|var|readonly|private|public|protected)$/.test(
    tokens[index - 2]?.text ?? "",
  );
  return parent?.text === "(" || tokens[index - 1]?.text === ")" || isDeclared;
}

/** The index of an annotation's last token. Commas between angle brackets belong to it. */
function endOfAnnotation(tokens: Token[], start: number): number {
  const { parent, end } = tokens[start] as Token;
  let angles = 0;
  const after = tokens.findIndex((token, index) => {
    if (token.start < end) return false;
    if (token === parent?.partner) return true;
    if (token.parent !== parent) return false;
    angles += ({ "<": 1, ">": -1, ">>": -2 } as Record<string, number>)[token.text] ?? 0;
    const opensBody = token.text === "{" && index > start + 1;
    return angles <= 0 && (opensBody || /^([,=:;?]|=>|&&|\|\||\?\?|[=!]==?)$/.test(token.text));
  });
  return (after < 0 ? tokens.length : after) - 1;
}
