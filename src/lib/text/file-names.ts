// A file's name is bytes, and a path here is text. So a byte that is not UTF-8 stands as a private-use character.

const FIRST_ESCAPE = 0x10ff00;
const ESCAPE = /[\u{10ff80}-\u{10ffff}]/gu;

/** From a name's bytes, given as Latin-1. A name that is not UTF-8 has all its high bytes escaped. */
export function decodeName(latin1: string): string {
  if (!/[\x80-\xff]/.test(latin1)) return latin1;
  const bytes = Buffer.from(latin1, "latin1");
  const text = bytes.toString();
  if (Buffer.from(text).equals(bytes) && !hasEscapes(text)) return text;
  if (latin1.includes("/")) return latin1.split("/").map(decodeName).join("/");
  return latin1.replace(/[\x80-\xff]/g, (byte) => String.fromCodePoint(FIRST_ESCAPE + byte.charCodeAt(0)));
}

export function encodeName(name: string): Buffer {
  const latin1 = name.replace(/[^\0-\x7f]/gu, (character) =>
    hasEscapes(character)
      ? String.fromCharCode(byteOf(character))
      : Buffer.from(character).toString("latin1"),
  );
  return Buffer.from(latin1, "latin1");
}

export function hasEscapes(name: string): boolean {
  return name.search(ESCAPE) >= 0;
}

/** Each escape in these names and the byte that it stands for, as the octal that `printf` reads and git writes. */
export function escapesInOctal(names: string[]): [escape: string, byte: string][] {
  const octal = (bytes: Iterable<number>): string =>
    [...bytes].map((byte) => `\\${byte.toString(8)}`).join("");
  const escapes = new Set(names.flatMap((name) => name.match(ESCAPE) ?? []));
  return [...escapes].map((character) => [octal(Buffer.from(character)), octal([byteOf(character)])]);
}

function byteOf(character: string): number {
  return (character.codePointAt(0) ?? 0) - FIRST_ESCAPE;
}
