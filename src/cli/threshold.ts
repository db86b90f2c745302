import { InvalidArgumentError } from "commander";
import { InputError } from "../core/errors.ts";
import type { Unit } from "../core/result.ts";

/** What `--fail-under` asks of a headline. */
export interface Threshold {
  value: number;
  isPercentage: boolean;
}

export function parseThreshold(text: string): Threshold {
  const isPercentage = text.endsWith("%");
  const value = Number(isPercentage ? text.slice(0, -1) : text);
  if (/\d/.test(text) && value >= 0 && value <= (isPercentage ? 100 : Number.MAX_VALUE))
    return { value, isPercentage };
  throw new InvalidArgumentError(
    "Write a share from 0 to 1, such as 0.8, a percentage with its sign, such as 80%, or a number of points.",
  );
}

/** The threshold in a headline's own unit. A bare 80 is refused for a share, since 1 could then mean 1% or 100%. */
export function thresholdIn(
  { value, isPercentage }: Threshold,
  benchmark: string,
  unit: Unit = "share",
): number {
  const refuse = (advice: string): never => {
    throw new InputError(
      `--fail-under ${value}${isPercentage ? "%" : ""}: the headline of ${benchmark} ${advice}.`,
    );
  };
  if (unit === "share") {
    if (isPercentage) return value / 100;
    return value <= 1
      ? value
      : refuse("is a share. Write one from 0 to 1, such as 0.8, or a percentage with its sign, such as 80%");
  }
  return isPercentage && unit !== "points" ? refuse("is not a share. Write a plain number") : value;
}
