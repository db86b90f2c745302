import type { Metric, Unit } from "../../core/result.ts";

export type Paint = (style: "bold" | "dim" | "red" | "green" | "yellow", text: string) => string;

/** Text from tasks and agents, on one line and with nothing that a terminal would obey. */
export function plain(text: string, width: number = Number.POSITIVE_INFINITY): string {
  const characters = [...text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ").trim()];
  return characters.length > width ? `${characters.slice(0, width - 1).join("")}…` : characters.join("");
}

interface Named {
  agent: string;
  model: string | null;
  effort?: string | null;
  variant?: string | null;
}

/** A pairing in a few words. */
export function nameOf({ agent, model, effort, variant }: Named): string {
  return [
    plain(agent, 32),
    ...[model, effort, variant].flatMap((part) => (part ? plain(part, 40) : [])),
  ].join(", ");
}

/** The same as the subject of a sentence. */
export function phraseOf({ agent, model, effort, variant }: Named): string {
  const terms = [effort, variant].filter(Boolean).join(", ");
  return [plain(agent, 32), model && `with ${plain(model, 40)}`, terms && `(${plain(terms)})`]
    .filter(Boolean)
    .join(" ");
}

export function spaced(name: string): string {
  return name.replaceAll("_", " ");
}

export function percent(share: number): string {
  // Rounding must not turn "nearly all" into "all", nor "a few" into "none".
  const bounded = share > 0 && share < 1 ? Math.min(Math.max(share, 0.001), 0.999) : share;
  return `${Number((bounded * 100).toFixed(1))}%`;
}

export function dollars(amount: number | null): string {
  if (amount === null) return "unknown";
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 60) return `${seconds < 9.95 ? seconds.toFixed(1) : whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${String(whole % 60).padStart(2, "0")}s`;
  return `${Math.floor(whole / 3600)}h${String(Math.floor((whole % 3600) / 60)).padStart(2, "0")}m`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

const FORMATS: Record<Unit, (value: number) => string> = {
  share: percent,
  points: (value) => value.toFixed(1),
  dollars: (value) =>
    `$${value.toLocaleString("en-US", { minimumFractionDigits: value < 100 && value % 1 ? 2 : 0, maximumFractionDigits: value < 100 ? 2 : 0 })}`,
  number: (value) => String(Number(value.toFixed(2))),
};

export function formatValue(value: number, unit: Unit = "share"): string {
  return FORMATS[unit](value);
}

/** A figure with the range that its exclusions allow: "88.9%, 1 unscored (80% to 90%)". */
export function formatHeadline({ value, excluded, range }: Metric, unit?: Unit): string {
  const main = value === null ? "no score" : formatValue(value, unit);
  if (excluded === 0) return main;
  return `${main}, ${excluded} unscored${range ? ` (${formatRange(range, unit)})` : ""}`;
}

export function formatRange([low, high]: [number, number], unit?: Unit): string {
  return `${formatValue(low, unit)} to ${formatValue(high, unit)}`;
}

const MOST_NAMED = 5;

export function listSome(paths: string[]): string {
  const more = paths.length - MOST_NAMED;
  return paths.slice(0, MOST_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
