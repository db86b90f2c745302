import { parseDiff } from "../src/lib/parse/diff.ts";

export interface ChangedFile {
  path: string;
  lines: { kind: "added" | "removed" | "hunk" | "same"; text: string }[];
}

const SIGNS = { "+": "added", "-": "removed", "@": "hunk" } as const;
const NOISE = /^(diff --git |index |--- |\+\+\+ )/;

/** A diff in git's format, by file. */
export function filesOf(patch: string): ChangedFile[] {
  return parseDiff(patch).map(({ paths, header, hunks, binary }) => {
    const notes = [
      ...linesIn(header).filter((line) => !NOISE.test(line)),
      ...(binary ? ["A binary file."] : []),
    ];
    return {
      path: paths.at(-1) ?? "Changes",
      lines: [
        ...notes.map((text) => ({ kind: "hunk" as const, text })),
        ...hunks
          .flatMap(linesIn)
          .map((text) => ({ kind: SIGNS[text[0] as keyof typeof SIGNS] ?? "same", text })),
      ],
    };
  });
}

function linesIn(text: string): string[] {
  return text.replace(/\n$/, "").split("\n");
}
