import type { Calibration } from "../../core/calibration.ts";
import { table } from "../../lib/text/table.ts";
import { counted, formatRange, type Paint, percent, plain } from "../../lib/text/words.ts";

export function renderCalibration(calibrations: Calibration[], paint: Paint): string {
  const blocks = calibrations.map(({ question, by, n, agreement, kappa, weighted_agreement, confusion }) => {
    const [heading = "", ...rows] = table([
      ["you \\ it", ...Object.keys(confusion)],
      ...Object.entries(confusion).map(([label, counts]) => [label, ...Object.values(counts).map(String)]),
    ]);
    const kappaText =
      kappa.value === null
        ? "Cohen's kappa is undefined, since every label is the same"
        : `Cohen's kappa ${kappa.value.toFixed(2)} (${kappa.ci?.map((end) => end.toFixed(2)).join(" to ")})`;
    const lines = [
      `Agreement ${percent(agreement.value)} (${formatRange(agreement.ci)}); ${percent(weighted_agreement)} weighted back to the run`,
      kappaText,
      paint("dim", heading),
      ...rows,
    ];
    const title = `${paint("bold", "Calibration")}: ${plain(by)} against your ${counted(n, question)}, with 95% intervals`;
    return `\n${title}\n${lines.map((line) => `  ${line}\n`).join("")}`;
  });
  return blocks.join("");
}
