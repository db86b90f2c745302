export type KeyPath = readonly PropertyKey[];

const KEY = String.raw`(?:[\w-]+|"[^"]*"|'[^']*')`;
const DOTTED = String.raw`${KEY}(?:\s*\.\s*${KEY})*`;
const HEADER = new RegExp(String.raw`^\s*(\[\[?)\s*(${DOTTED})\s*\]\]?\s*(#.*)?$`);
const ASSIGNMENT = new RegExp(String.raw`^\s*(${DOTTED})\s*=`);

/** Finds on which line of a TOML text a key stands, which the parser does not tell. */
export class TomlLines {
  readonly #lines: string[];
  readonly #starts = new Map<string, number>();

  constructor(text: string) {
    this.#lines = text.split("\n");
    const lengths = new Map<string, number>();
    let table: PropertyKey[] = [];
    let inString = false;
    this.#lines.forEach((line, index) => {
      const [, brackets, name] = (!inString && HEADER.exec(line)) || [];
      const [, key] = (!inString && ASSIGNMENT.exec(line)) || [];
      if (name) table = tablePath(partsOf(name), brackets === "[[", lengths);
      if (name || key) this.#note([...table, ...partsOf(key ?? "")], index);
      if (!/^\s*#/.test(line) && (line.match(/"""|'''/g)?.length ?? 0) % 2 === 1) inString = !inString;
    });
  }

  /** The line, from 1, of the key or else of the nearest thing that holds it. */
  lineOf(path: KeyPath): number {
    for (let length = path.length; length > 0; length--) {
      const start = this.#starts.get(JSON.stringify(path.slice(0, length)));
      if (start !== undefined) return this.#within(start, path.slice(length)) + 1;
    }
    return 1;
  }

  #note(path: KeyPath, index: number): void {
    for (let length = 1; length <= path.length; length++) {
      const id = JSON.stringify(path.slice(0, length));
      if (!this.#starts.has(id)) this.#starts.set(id, index);
    }
  }

  /** An array written one item to a line has its nth item that many lines down. */
  #within(start: number, [item]: KeyPath): number {
    if (typeof item !== "number" || !/=\s*\[\s*(#.*)?$/.test(this.#lines[start] ?? "")) return start;
    const items = this.#lines
      .flatMap((line, index) => (index > start && /^\s*[^\s#]/.test(line) ? [index] : []))
      .slice(0, item + 1);
    const isOneEach = items.every((index) =>
      /^\s*(\{.*\}|"[^"]*"|'[^']*'|[\w.]+)\s*,?\s*(#.*)?$/.test(this.#lines[index] ?? ""),
    );
    return isOneEach ? (items.at(-1) ?? start) : start;
  }
}

function partsOf(dotted: string): string[] {
  return (dotted.match(new RegExp(KEY, "g")) ?? []).map((part) => part.replace(/^["']|["']$/g, ""));
}

/** A header names the latest item of each array of tables on its way. */
function tablePath(parts: string[], appends: boolean, lengths: Map<string, number>): PropertyKey[] {
  const path: PropertyKey[] = [];
  parts.forEach((part, index) => {
    path.push(part);
    const id = JSON.stringify(path);
    if (appends && index === parts.length - 1) lengths.set(id, (lengths.get(id) ?? 0) + 1);
    const length = lengths.get(id);
    if (length) path.push(length - 1);
  });
  return path;
}
