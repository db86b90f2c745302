import { parse } from "./parse.mjs";
import { totals } from "./totals.mjs";

export function statement(csv, month) {
  const entries = parse(csv).filter(({ date }) => date.startsWith(month));
  return [...totals(entries)].map(([payee, cents]) => `${payee}: ${(cents / 100).toFixed(2)}`).join("\n");
}
