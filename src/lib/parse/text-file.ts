import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InputError, messageOf } from "../../core/errors.ts";

/** A text file as its author meant it, whatever byte-order mark and line ends the editor gave it. */
export function readText(path: string, largestMib = 16): string {
  let bytes: Buffer;
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > largestMib * 2 ** 20) throw new Error(`it is over the limit of ${largestMib} MiB`);
    bytes = readFileSync(path);
  } catch (error) {
    throw new InputError(`${path}: cannot read this file (${messageOf(error)}). Fix it, or move it away.`);
  }
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  // Valid UTF-8 may hold the replacement character itself.
  const damage = isUtf8(bytes) ? -1 : text.indexOf("\uFFFD");
  if (damage < 0) return text;
  const line = text.slice(0, damage).split("\n").length;
  throw new InputError(`${path}:${line}: this line is not valid UTF-8. Save the file as UTF-8.`);
}

/** The Encoding Standard's "decode": a byte-order mark decides, and UTF-8 is the default. It never throws. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

export function isFile(path: string): boolean {
  return kindOf(path) === "file";
}

export function isFolder(path: string): boolean {
  return kindOf(path) === "folder";
}

function kindOf(path: string): "file" | "folder" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return undefined;
  }
}
