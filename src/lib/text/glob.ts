const CLASSES: Record<string, string> = {
  alpha: "a-zA-Z",
  digit: "0-9",
  alnum: "a-zA-Z0-9",
  upper: "A-Z",
  lower: "a-z",
  space: "\\s",
  xdigit: "0-9a-fA-F",
};

/** The source of a regular expression for a shell pattern. `*` and `?` repeat `any`, which by default takes a slash too. */
export function globToRegExp(glob: string, any = "."): string {
  return glob.replace(
    /\*+|\?|\[([!^]?)(\]?(?:\[:\w+:\]|[^\]])*)\]|\\?(.)/gs,
    (token, negation, members, literal) => {
      if (literal !== undefined)
        return literal.replace(/[^\w\s]/, (sign: string) => (sign > "~" ? sign : `\\${sign}`));
      if (members === undefined) return token === "?" ? any : `${any}*`;
      const set = members.replace(/\[:(\w+):\]|[\]\\[]/g, (sign: string, name?: string) =>
        name ? (CLASSES[name] ?? "") : `\\${sign}`,
      );
      return `[${negation ? "^" : ""}${set}]`;
    },
  );
}

/** Whether a glob names this path, or a folder above it. `*` stays within a folder, `**` crosses them, and `{a,b}` is either. */
export function matchesAny(globs: string[], path: string): boolean {
  return globs.flatMap(expandBraces).some((glob) => {
    const names = glob.split("/").filter((name) => name !== "" && name !== ".");
    const parts = names.map((name) =>
      name === "**"
        ? "(?:[^/]+/)*"
        : `${name
            .split("**")
            .map((part) => globToRegExp(part, "[^/]"))
            .join(".*")}/`,
    );
    return new RegExp(`^${parts.join("")}`, "s").test(`${path}/`);
  });
}

function expandBraces(glob: string): string[] {
  const [, before, choices, after] = /^(.*)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(glob) ?? [];
  return choices
    ? choices.split(",").flatMap((choice) => expandBraces(`${before}${choice}${after}`))
    : [glob];
}
