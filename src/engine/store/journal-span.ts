import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseJson } from "../../lib/parse/json.ts";
import { JOURNAL } from "./manifest.ts";

/** A journal only grows, so its first entry is the same in every state and every copy of a run. */
export function journalSpan(run: string): { firstEntry: unknown; lastAt: string | null } {
  const bytes = readFileSync(join(run, JOURNAL));
  const entryFrom = (from: number): unknown =>
    parseJson(bytes.toString("utf8", from, bytes.indexOf("\n", from)).trim());
  // An entry starts its line, and the last line may be one that a crash cut short.
  const last = bytes.lastIndexOf("\n{", bytes.lastIndexOf("\n") - 1) + 1;
  const { at } = (entryFrom(last) ?? {}) as { at?: string };
  return { firstEntry: entryFrom(bytes.indexOf("{")), lastAt: at ?? null };
}
