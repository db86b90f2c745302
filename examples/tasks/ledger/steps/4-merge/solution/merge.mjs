import { parse } from "./parse.mjs";

export function merge(firstCsv, secondCsv) {
  const first = parse(firstCsv);
  const known = new Set(first.map((entry) => JSON.stringify(entry)));
  const added = parse(secondCsv).filter((entry) => !known.has(JSON.stringify(entry)));
  return [...first, ...added].sort((a, b) => a.date.localeCompare(b.date));
}
