import { parseDiff } from "../../lib/parse/diff.ts";

/** The least part of a patch that applies by itself: one hunk, or all of a file that is new, gone or binary. */
export interface PatchPiece {
  header: string;
  body: string;
  /** For a reader, who needs the file's name and no binary data. */
  shown: string;
}

const MOST_PIECES = 40;
const MOST_SHOWN = 36_000;

export function splitPatch(patch: Buffer): PatchPiece[] {
  const files = parseDiff(String(patch));
  // Nobody could assign hundreds of hunks, so those of a large patch go by the file.
  const isFine = files.flatMap(({ hunks }) => hunks).length <= MOST_PIECES;
  const pieces = files.flatMap(({ header, hunks, binary }) => {
    const bodies =
      isFine && hunks.length > 0 && !/^old mode/m.test(header) ? hunks : [hunks.join("") + binary];
    return bodies.map((body) => ({ header, body }));
  });
  return pieces.map(({ header, body }) => {
    const readable = body.startsWith("@@") ? body.slice(0, MOST_SHOWN / Math.sqrt(pieces.length)) : "";
    return { header, body, shown: `${header.split("\n", 1)[0]}\n${readable}` };
  });
}

export function patchFrom(pieces: PatchPiece[]): string {
  return pieces
    .map(({ header, body }, index) => (pieces[index - 1]?.header === header ? body : header + body))
    .join("");
}
