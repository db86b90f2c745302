import { InvalidArgumentError } from "commander";

export function repeated(value: string, previous: string[] = []): string[] {
  return [...previous, value];
}

export function wholeNumber(value: string): number {
  if (/^\d+$/.test(value) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError("Write a whole number of 1 or more.");
}

export function positiveNumber(value: string): number {
  if (Number.isFinite(Number(value)) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError("Write a number above 0, such as 1.5.");
}

/** `0.8` or `80%`. A bare 80 is refused, since 1 could then mean either. */
export function shareOfOne(value: string): number {
  const share = value.endsWith("%") ? Number(value.slice(0, -1)) / 100 : Number(value);
  if (/\d/.test(value) && share >= 0 && share <= 1) return share;
  throw new InvalidArgumentError(
    "Write a share from 0 to 1, such as 0.8, or a percentage with its sign, such as 80%.",
  );
}

export function variable(value: string, previous: Record<string, string> = {}): Record<string, string> {
  const [, name, text = ""] = /^([A-Za-z_]\w*)=(.*)$/s.exec(value) ?? [];
  if (name) return { ...previous, [name]: text };
  throw new InvalidArgumentError("Write NAME=VALUE, or NAME='${NAME}' to take the value from this shell.");
}
