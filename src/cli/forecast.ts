import type { Forecast } from "../engine/plan/dry-run.ts";
import { table } from "../lib/text/table.ts";
import { counted, dollars, duration, nameOf, percent, plain } from "../lib/text/words.ts";
import { painterFor } from "./output.ts";

const MOST_IMAGES = 5;

export function renderForecast(forecast: Forecast): string {
  const { tasks, trials, already_done, pairings, lacks } = forecast;
  const paint = painterFor(process.stdout);
  const [heading = "", ...rows] = table([
    ["pairing", "benchmark", "trials", "cost", ""],
    ...pairings.map((pairing) => [
      nameOf(pairing),
      pairing.benchmark,
      String(pairing.trials),
      dollars(pairing.cost_usd),
      pairing.earlier_trials > 0 && pairing.cost_usd
        ? `going by ${counted(pairing.earlier_trials, "earlier trial")}`
        : "",
    ]),
  ]);
  const facts = table([
    ["Images", describeImages(forecast)],
    ["Time", describeTime(forecast)],
    ["Cost", describeCost(forecast)],
    ["Precision", describePrecision(forecast)],
  ]);
  const done = already_done > 0 ? `, ${already_done} of them already done` : "";
  return [
    `${paint("bold", "Dry run")}: ${counted(trials, "trial")} on ${counted(tasks, "task")}${done}. Nothing was run.`,
    ...[paint("dim", heading), ...rows].map((row) => `  ${row}`),
    "",
    ...facts,
    ...(lacks.length > 0
      ? ["", paint("bold", "Before it can run"), ...lacks.map((lack) => `  ${plain(lack)}`)]
      : []),
    "",
  ].join("\n");
}

function describeImages({ images }: Forecast): string {
  const shown = images.slice(0, MOST_IMAGES).map(({ action, image }) => `${action} ${plain(image)}`);
  const more = images.length > shown.length ? `, and ${images.length - shown.length} more` : "";
  return images.length > 0 ? shown.join(", ") + more : "none to build or pull";
}

function describeTime({ worst_case_seconds: seconds, parallel }: Forecast): string {
  if (seconds === null) return "no worst case, since a step has no time limit";
  return `${duration(seconds)} at worst, ${parallel} at a time, besides building and setting up`;
}

function describeCost({ cost_usd, budget_usd }: Forecast): string {
  const estimate =
    cost_usd === null
      ? "unknown: no earlier run has these pairings. --smoke measures it"
      : `about ${dollars(cost_usd)}`;
  return budget_usd === null ? estimate : `${estimate}; the budget is ${dollars(budget_usd)}`;
}

function describePrecision({ detectable_difference: difference, tasks }: Forecast): string {
  if (difference === null) return `${counted(tasks, "task")} cannot detect any difference between two agents`;
  return `${counted(tasks, "task")} can detect a difference of ${percent(difference).replace("%", " points")} between two agents' pass rates`;
}
