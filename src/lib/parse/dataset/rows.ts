import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { InputError, messageOf } from "../../../core/errors.ts";
import { decodeText, readText } from "../text-file.ts";
import { jsonKeys, jsonRows } from "./json.ts";
import { plainName, type Row } from "./row.ts";

const HEAD_BYTES = 4 * 2 ** 20;
const LARGEST_MIB = 2047;

/** The rows of a JSON, JSONL, CSV or parquet file. Its content tells which, whatever its name. */
export async function readRows(path: string): Promise<Row[]> {
  let bytes: Buffer;
  try {
    if (statSync(path).isDirectory()) throw new Error("it is a folder");
    bytes = readFileSync(path);
  } catch (error) {
    throw new InputError(`${path}: cannot read this file (${messageOf(error)}). Name a file of rows.`);
  }
  if (isParquet(bytes)) return (await import("./parquet.ts")).parquetRows(path, bytes);
  // UTF-8 stays as bytes, since a dataset may be longer than a string can be.
  const text = isUtf8(bytes) ? withoutMark(bytes) : Buffer.from(readText(path, LARGEST_MIB));
  return isJson(text) ? jsonRows(path, text) : (await import("./table.ts")).tableRows(path, text);
}

/** The column names at the start of a file, to recognise it by. It finds them in a damaged file too, and never throws. */
export async function columnsOf(path: string): Promise<string[]> {
  try {
    if (!statSync(path).isFile()) return [];
    const head = headOf(path);
    if (isParquet(head)) return await (await import("./parquet.ts")).parquetColumns(path);
    const text = Buffer.from(decodeText(head));
    return isJson(text) ? jsonKeys(text) : (await import("./table.ts")).tableColumns(text);
  } catch {
    return [];
  }
}

export async function hasColumn(path: string, anyOf: string[]): Promise<boolean> {
  return (await columnsOf(path)).some((column) => anyOf.map(plainName).includes(plainName(column)));
}

function headOf(path: string): Buffer {
  const file = openSync(path, "r");
  try {
    const head = Buffer.allocUnsafe(HEAD_BYTES);
    return head.subarray(0, readSync(file, head));
  } finally {
    closeSync(file);
  }
}

function withoutMark(bytes: Buffer): Buffer {
  return bytes.toString("hex", 0, 3) === "efbbbf" ? bytes.subarray(3) : bytes;
}

function isParquet(bytes: Buffer): boolean {
  return bytes.toString("latin1", 0, 4) === "PAR1";
}

function isJson(text: Buffer): boolean {
  return /^\s*[[{]/.test(text.toString("latin1", 0, 4096));
}
