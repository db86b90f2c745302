const CLASSES: Record<string, string> = {
  alpha: "a-zA-Z",
  digit: "0-9",
  alnum: "a-zA-Z0-9",
  upper: "A-Z",
  lower: "a-z",
  space: "\\s",
  xdigit: "0-9a-fA-F",
};

/** The source of a regular expression for a shell pattern, in which `*` and `?` match a slash too. */
export function globToRegExp(glob: string): string {
  return glob.replace(
    /\*+|\?|\[([!^]?)(\]?(?:\[:\w+:\]|[^\]])*)\]|\\?(.)/gs,
    (token, negation, members, literal) => {
      if (literal !== undefined)
        return literal.replace(/[^\w\s]/, (sign: string) => (sign > "~" ? sign : `\\${sign}`));
      if (members === undefined) return token === "?" ? "." : ".*";
      const set = members.replace(/\[:(\w+):\]|[\]\\[]/g, (sign: string, name?: string) =>
        name ? (CLASSES[name] ?? "") : `\\${sign}`,
      );
      return `[${negation ? "^" : ""}${set}]`;
    },
  );
}
