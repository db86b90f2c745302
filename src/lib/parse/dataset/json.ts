import { InputError, messageOf } from "../../../core/errors.ts";
import { isObject, parseJson } from "../json.ts";
import { Row } from "./row.ts";

const [QUOTE, BACKSLASH, NEWLINE] = Buffer.from('"\\\n');
const OPENS = new Set(Buffer.from("[{"));
const CLOSES = new Set(Buffer.from("]}"));
const BETWEEN = new Set(Buffer.from(" \t\r\n,:\uFEFF"));

/** Where one JSON value lies. Rows are parsed one by one, so that no large file is ever one string. */
interface Span {
  start: number;
  end: number;
  line: number;
}

/** One row a line, an array of rows, one object of rows by their ids, or a single row. */
export function jsonRows(path: string, bytes: Buffer): Row[] {
  const parse = (span: Span): unknown => parseSpan(path, bytes, span);
  const toRow = (span: Span, value: unknown, key?: string): Row => {
    if (isObject(value)) return new Row(`${path}:${span.line}`, value, key);
    throw new InputError(
      `${path}:${span.line}: a row must be a JSON object, but this is ${JSON.stringify(value).slice(0, 80)}. Remove it.`,
    );
  };
  const inside = ({ start, end, line }: Span): Span[] => [...spans(bytes, { start: start + 1, end, line })];

  const documents = [...spans(bytes, { start: 0, end: bytes.length, line: 1 }, false)];
  return documents.flatMap((document) => {
    if (bytes.toString("latin1", document.start, document.start + 1) === "[") {
      const rows = inside(document).map((span) => toRow(span, parse(span)));
      if (bytes.toString("latin1", document.end - 1, document.end) === "]") return rows;
      throw new InputError(`${path}:${document.line}: this array never ends. Is the file cut short?`);
    }
    const value = parse(document);
    if (documents.length > 1 || !isObject(value) || !Object.values(value).every(isObject))
      return [toRow(document, value)];
    return inside(document).flatMap((span, index, all) =>
      index % 2 === 1 ? [toRow(span, parse(span), String(parse(all[index - 1] as Span)))] : [],
    );
  });
}

export function jsonKeys(head: Buffer): string[] {
  const keys = head.toString("latin1").matchAll(/[{,]\s*"([\w -]{1,64})"\s*:/g);
  return [...new Set([...keys].map(([, key = ""]) => key))];
}

/** The values of one level, found by their brackets and quotes alone. A `nested` level ends at its closing bracket. */
function* spans(bytes: Buffer, within: Span, nested = true): Iterable<Span> {
  let { start: at, line } = within;
  while (at < within.end) {
    const first = bytes[at] as number;
    if (nested && CLOSES.has(first)) return;
    if (BETWEEN.has(first)) {
      if (first === NEWLINE) line += 1;
      at += 1;
      continue;
    }
    const span = { start: at, end: at, line };
    let depth = 0;
    do {
      const byte = bytes[at] as number;
      if (byte === QUOTE) at = endOfString(bytes, at);
      else if (byte === NEWLINE) line += 1;
      else if (OPENS.has(byte)) depth += 1;
      else if (CLOSES.has(byte)) depth -= 1;
      at += 1;
    } while (at < within.end && (depth > 0 || (isBare(first) && isBare(bytes[at] as number))));
    yield { ...span, end: Math.min(at, within.end) };
  }
}

/** Part of a number, of `null`, or of stray text. */
function isBare(byte: number): boolean {
  return byte !== QUOTE && !BETWEEN.has(byte) && !OPENS.has(byte) && !CLOSES.has(byte);
}

function endOfString(bytes: Buffer, start: number): number {
  let at = start + 1;
  while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
  return at;
}

function parseSpan(path: string, bytes: Buffer, { start, end, line }: Span): unknown {
  const text = bytes.toString("utf8", start, end);
  try {
    return JSON.parse(text);
  } catch (error) {
    // Python writes an empty cell of a data frame as a bare NaN.
    const mended = parseJson(
      text.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|\bNaN\b/g, (_, string) => string ?? "null"),
    );
    if (mended !== undefined) return mended;
    const [cause = "", position = 0] = messageOf(error).split(/(?: in JSON)? at position (\d+)|, \.*"/s);
    const below = /^.\s*\n/.test(text) ? text.slice(0, Number(position)).split("\n").length - 1 : 0;
    throw new InputError(
      `${path}:${line + below}: this is not valid JSON (${cause}). Fix the row, or remove it.`,
    );
  }
}
