import { table } from "../../lib/text/table.ts";
import type { Paint } from "../../lib/text/words.ts";

/** A part of a report in words, which each format lays out. Its texts have been through `plain`. */
export interface Section {
  title: string;
  about?: string;
  /** The first is the heading. */
  rows?: string[][];
  lines?: string[];
}

function hasContent({ rows = [], lines = [] }: Section): boolean {
  return rows.length > 1 || lines.length > 0;
}

export function forTerminal(section: Section, paint: Paint): string[] {
  if (!hasContent(section)) return [];
  const { title, about, rows = [], lines = [] } = section;
  const laidOut = table(rows).map((line, index) => (index === 0 ? paint("dim", line) : line));
  return [
    paint("bold", title) + (about ? `: ${about}` : ""),
    ...[...laidOut, ...lines].map((line) => `  ${line}`),
  ];
}

export function asMarkdown(sections: Section[]): string {
  const blocks = sections.filter(hasContent).flatMap(({ title, about, rows = [], lines = [] }) => {
    const [heading, ...body] = rows.map((row) => row.map(literal));
    const grid = heading ? [heading, heading.map(() => "---"), ...body] : [];
    return [
      `### ${literal(title)}${about ? `: ${literal(about)}` : ""}`,
      grid.map((cells) => `| ${cells.join(" | ")} |`).join("\n"),
      lines
        .map((line) => (line.startsWith("- ") ? `  - ${literal(line.slice(2))}` : `- ${literal(line)}`))
        .join("\n"),
    ];
  });
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

/** GitHub finds links, mentions and references even in escaped text, so a word joiner goes into each. */
function literal(text: string): string {
  return text
    .replace(/[\\`*[\]|~$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, "\\$&")
    .replace(/[&<>]/g, (mark) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;" })[mark] ?? "")
    .replace(/[@#]|:(?=\/\/)|\bwww(?=\.)/gi, "$&&#8288;");
}

/** Blocks of lines, with an empty line between them. */
export function joined(blocks: string[][]): string {
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join("\n")}\n`)
    .join("\n");
}
