const ESCAPE =
  /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(000[\da-fA-F]{5}|0010[\da-fA-F]{4})|([0-7]{1,3})|(.))/gs;
const NAMED: Record<string, string> = {
  n: "\n",
  r: "\r",
  t: "\t",
  a: "\x07",
  b: "\b",
  f: "\f",
  v: "\v",
  "\\": "\\",
  "'": "'",
  '"': '"',
  "\n": "",
};
const TOKEN =
  /'([^'\\]*(?:\\.[^'\\]*)*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\b(?:True|False|None|nan)\b|[()]|,(?=\s*[\])}])/gs;
const IN_JSON: Record<string, string> = { True: "true", False: "false", "(": "[", ")": "]", ",": "" };

/** Decodes the escapes of a Python string, and leaves every other character as it is. */
export function unescapePython(text: string): string {
  return text.replace(ESCAPE, (whole, byte, short, long, octal, letter) => {
    if (letter !== undefined) return NAMED[letter] ?? whole;
    return String.fromCodePoint(
      octal ? Number.parseInt(octal, 8) : Number.parseInt(byte ?? short ?? long, 16),
    );
  });
}

/** The value of a Python literal, as `repr` writes lists and dicts into a table. Throws a `SyntaxError`. */
export function parseLiteral(text: string): unknown {
  return JSON.parse(
    text.replace(TOKEN, (token, single?: string, double?: string) => {
      const string = single ?? double;
      return string === undefined ? (IN_JSON[token] ?? "null") : JSON.stringify(unescapePython(string));
    }),
  );
}
