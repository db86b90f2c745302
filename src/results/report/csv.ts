import type { TrialResult } from "../../core/result.ts";
import { type Cell, toCsv } from "../../lib/text/csv.ts";
import type { Report } from "./report.ts";
import type { Slice } from "./slices.ts";

const PAIRING = ["benchmark", "agent", "model", "effort", "variant"] as const;

/** A row for each trial, which reads back as a table of scores. With slices, a row for each of their metrics. */
export function csvReport({ trials, slices }: Report, metrics: string[] = []): string {
  return toCsv(slices ? sliceRows(slices, metrics) : trialRows(trials));
}

function trialRows(trials: TrialResult[]): Cell[][] {
  const fields = [...PAIRING, "task", "attempt", "status", "score", "tag", "minutes", "turns"] as const;
  const heading: string[] = [...fields, "cost"];
  const labels = [...new Set(trials.flatMap((trial) => Object.keys(trial.labels)))];
  return [
    [
      ...heading,
      ...labels.map((label) =>
        [...heading, "step"].includes(label.toLowerCase()) ? `label_${label}` : label,
      ),
    ],
    ...trials.map((trial) => [
      ...fields.map((field) => trial[field]),
      trial.cost_usd,
      ...labels.map((label) => trial.labels[label]),
    ]),
  ];
}

function sliceRows(slices: Slice[], wanted: string[]): Cell[][] {
  return [
    [...PAIRING, "by", "slice", "metric", "value", "low", "high", "n", "excluded"],
    ...slices.flatMap((slice) =>
      Object.entries(slice.metrics)
        .filter(([name, { value }]) => (wanted.length > 0 ? wanted.includes(name) : value !== null))
        .map(([name, { value, ci, n, excluded }]) => [
          ...PAIRING.map((field) => slice[field]),
          slice.by,
          slice.value,
          name,
          value,
          ci?.[0],
          ci?.[1],
          n,
          excluded,
        ]),
    ),
  ];
}
