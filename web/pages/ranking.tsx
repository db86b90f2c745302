import type { VNode } from "preact";
import { formatRange, percent } from "../../src/lib/text/words.ts";
import type { Entry } from "../../src/results/report/report.ts";
import { EntryName, seriesOf, Table } from "../parts/basics.tsx";
import { linkWith } from "../route.ts";
import type { View } from "../view.ts";
import { directionOf, figureOf, measure, metricTitle, unitOf } from "../wording.ts";

/** The leaderboard's table. */
export function Ranking({ board, query, to }: View): VNode {
  const { entries, baselines } = board;
  const [main = "", ...own] = board.columns;
  const hasAttempts = entries.some(({ attempts }) => attempts > 1);
  const others = [
    ...new Set([...own, ...(hasAttempts ? ["pass_at_k"] : []), "false_done", "cost", "turns", "minutes"]),
  ];
  const columns = [
    main,
    ...others.filter((metric) => entries.some((entry) => figureOf(entry, metric) !== null)),
  ];
  const sorted = columns.find((metric) => metric === query.get("sort")) ?? main;

  const merit = (entry: Entry, metric: string): number => {
    const value = figureOf(entry, metric);
    return value === null ? -Number.MAX_VALUE : value * directionOf(entries[0], metric);
  };
  const betterThan = (entry: Entry, metric: string): number =>
    entries.filter((other) => other.comparable && merit(other, metric) > merit(entry, metric)).length;
  // Figures that read the same are level, and in a column where all do, none is the best.
  const isBest = (entry: Entry, metric: string): boolean => {
    const text = (each: Entry): string => measure(each, metric, figureOf(each, metric) ?? 0);
    const known = entries.filter((each) => each.comparable && figureOf(each, metric) !== null);
    const [best] = known.toSorted((a, b) => merit(b, metric) - merit(a, metric));
    return (
      best !== undefined && text(best) === text(entry) && known.some((each) => text(each) !== text(best))
    );
  };
  const ends = entries.flatMap(({ metrics }) => [...(metrics[main]?.ci ?? []), metrics[main]?.value ?? 0]);
  const full = { share: 1, points: 100, dollars: 0, number: 0 }[unitOf(entries[0], main)];
  const scale: Scale = [Math.min(0, ...ends), Math.max(full, ...ends)];

  const cells = (entry: Entry & { order?: number }, isRanked: boolean): VNode[] =>
    columns.map((metric) => (
      <td key={metric} class={metric === main ? "main" : "number"}>
        <Value entry={entry} metric={metric} isBest={entry.comparable && isRanked && isBest(entry, metric)} />
        {metric === main && <Interval entry={entry} metric={metric} scale={scale} />}
      </td>
    ));
  return (
    <Table kind="ranking">
      <thead>
        <tr>
          <th class="rank">#</th>
          <th>Agent</th>
          {columns.map((metric) => (
            <th
              key={metric}
              class={metric === main ? undefined : "number"}
              aria-sort={
                metric === sorted
                  ? directionOf(entries[0], metric) > 0
                    ? "descending"
                    : "ascending"
                  : undefined
              }
            >
              <a href={linkWith({ sort: metric })} title={entries[0]?.descriptions[metric]}>
                {metricTitle(metric, entries)}
              </a>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {entries
          .toSorted((a, b) => merit(b, sorted) - merit(a, sorted))
          .map((entry) => (
            <tr key={entry.key}>
              <td class="rank">
                {entry.comparable && figureOf(entry, main) !== null ? betterThan(entry, main) + 1 : "–"}
              </td>
              <th scope="row">
                <EntryName entry={entry} href={to("trials", { entry: entry.key })} />
              </th>
              {cells(entry, true)}
            </tr>
          ))}
        {baselines.map((entry) => (
          <tr key={`${entry.agent} ${entry.model}`}>
            <td class="rank" />
            <th scope="row">
              <EntryName entry={entry} />
            </th>
            {cells(entry, false)}
          </tr>
        ))}
      </tbody>
    </Table>
  );
}

function Value({ entry, metric, isBest }: { entry: Entry; metric: string; isBest: boolean }): VNode {
  const { value = null, ci, excluded } = entry.metrics[metric] ?? {};
  if (value === null) return <span class="value faint">–</span>;
  const show = (figure: number): string => measure(entry, metric, figure);
  const review = figureOf(entry, `review_${metric}`);
  const text = isBest ? <strong>{show(value)}</strong> : show(value);
  if (review === null || value === 0) {
    const hints = [ci && `95% interval: ${ci.map(show).join(" to ")}`, excluded && `${excluded} unscored`];
    return (
      <span class="value" title={hints.filter(Boolean).join("; ")}>
        {text}
      </span>
    );
  }
  return (
    <button type="button" class="value split">
      {text}
      <span role="tooltip">
        Work {show(value - review)}, review {show(review)} ({percent(review / value)})
      </span>
    </button>
  );
}

type Scale = [low: number, high: number];

function Interval(props: { entry: Entry & { order?: number }; metric: string; scale: Scale }): VNode | null {
  const { entry, metric, scale } = props;
  const { value = null, ci, excluded = 0, range } = entry.metrics[metric] ?? {};
  const unscored =
    excluded > 0 && `${excluded} unscored${range ? ` (${formatRange(range, unitOf(entry, metric))})` : ""}`;
  if (value === null) return unscored ? <small class="unscored">{unscored}</small> : null;
  const at = (figure: number): number => (100 * (figure - scale[0])) / (scale[1] - scale[0] || 1);
  return (
    <>
      <span class={`interval ${seriesOf(entry)}`} aria-hidden="true">
        {ci && <i style={{ left: `${at(ci[0])}%`, width: `${at(ci[1]) - at(ci[0])}%` }} />}
        <b style={{ left: `${at(value)}%` }} />
      </span>
      <small>{ci && formatRange(ci, unitOf(entry, metric))}</small>
      {unscored && <small class="unscored">{unscored}</small>}
    </>
  );
}
