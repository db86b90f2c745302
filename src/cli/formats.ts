import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, extname, join, resolve } from "node:path";
import { InputError, messageOf } from "../core/errors.ts";
import { JOURNAL, MANIFEST } from "../engine/store/manifest.ts";
import type { Paint } from "../lib/text/words.ts";
import { painterFor } from "./output.ts";

const EXTENSIONS = {
  ".txt": "text",
  ".json": "json",
  ".md": "md",
  ".csv": "csv",
  ".xml": "junit",
  ".html": "html",
} as const;

export type Format = (typeof EXTENSIONS)[keyof typeof EXTENSIONS];

export interface FormatFlags {
  format?: Format;
  out?: string;
  json?: boolean;
}

export type Renderers = Record<Exclude<Format, "json">, (paint: Paint) => string | Promise<string>>;

/** Gives a result in its format, on standard output or in a file. With a file, `--json` still prints the document. */
export async function printInFormat(
  document: { runs: string[] },
  renderers: Renderers,
  { format, out, json }: FormatFlags,
): Promise<void> {
  if (json && out === undefined && format !== undefined && format !== "json")
    throw new InputError(
      `--format ${format} and --json both go to standard output. Add -o FILE, or drop one.`,
    );
  const render = (chosen: Format, paint: Paint): string | Promise<string> =>
    chosen === "json" ? `${JSON.stringify(document, null, 2)}\n` : renderers[chosen](paint);
  if (out !== undefined)
    save(out, await render(format ?? formatOf(out), (_style, text) => text), document.runs);
  if (out === undefined || json)
    process.stdout.write(await render(json ? "json" : (format ?? "text"), painterFor(process.stdout)));
}

function formatOf(path: string): Format {
  const format = (EXTENSIONS as Record<string, Format>)[extname(path).toLowerCase()];
  if (format) return format;
  throw new InputError(
    `-o ${path}: its name tells no format. End it in ${Object.keys(EXTENSIONS).join(", ")}, or add --format.`,
  );
}

function save(path: string, text: string, sources: string[]): void {
  const identityOf = (file: string): string => {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats ? `${stats.dev} ${stats.ino}` : resolve(file);
  };
  try {
    const inputs = sources.flatMap((source) => [
      source,
      ...(statSync(source).isFile() ? [] : [MANIFEST, JOURNAL].map((name) => join(source, name))),
    ]);
    if (inputs.map(identityOf).includes(identityOf(path))) throw new Error("the results are read from it");
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    throw new InputError(`-o ${path}: cannot write there (${messageOf(error)}). Name another file.`);
  }
  process.stderr.write(`Wrote ${path}\n`);
}
