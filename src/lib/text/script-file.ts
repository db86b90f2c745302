/// <reference path="./raw-imports.d.ts" />

/**
 * The text of a `.sh` or `.py` file of the source, with each `__NAME__` in it replaced by its value as it is.
 *
 * A script that a task holds is part of the task's digest, so a change to it has stored runs graded or run again.
 * The comment before the first blank line is left out, and so may change freely.
 */
export function scriptText(file: string, values: Record<string, string | number> = {}): string {
  return file
    .slice(file.indexOf("\n\n") + 2)
    .trimEnd()
    .replace(/__([A-Z][A-Z_]*?)__/g, (placeholder, name: string) => {
      if (values[name] === undefined) throw new Error(`A script has no value for ${placeholder}.`);
      return String(values[name]);
    });
}
