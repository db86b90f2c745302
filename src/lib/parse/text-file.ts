import { readFileSync, statSync } from "node:fs";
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
    throw new InputError(`${path}: cannot read this file (${messageOf(error)}). Mend it, or move it away.`);
  }
  const mark = bytes.toString("hex", 0, 2);
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    const line =
      bytes
        .toString()
        .split("\n")
        .findIndex((each) => each.includes("\uFFFD")) + 1;
    throw new InputError(
      `${path}:${line || 1}: this line is not valid ${encoding.toUpperCase()}. Save the file as UTF-8.`,
    );
  }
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
