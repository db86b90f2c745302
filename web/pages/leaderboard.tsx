import type { VNode } from "preact";
import { formatHeadline, formatRange, formatValue } from "../../src/lib/text/words.ts";
import type { Entry } from "../../src/results/report/report.ts";
import type { BoardSummary } from "../../src/results/viewer/pages/protocol.ts";
import { Card, PageHeader, Stats } from "../parts/basics.tsx";
import type { View } from "../view.ts";
import { count, entryName, figureOf, isInPoints, measure, metricTitle, unitOf } from "../wording.ts";
import { Ranking } from "./ranking.tsx";
import { Slice } from "./slice.tsx";

export function Leaderboard(view: View): VNode {
  const { board, to } = view;
  const { tasks, trials, unfinished, unsolved } = board.counts;
  const { answer, doubt } = verdictOf(board);
  const costs = board.entries.map(({ cost_usd }) => cost_usd);
  const spent = costs.reduce<number>((sum, cost) => sum + (cost ?? 0), 0);
  const [finished, all] = [trials - unfinished, trials].map((number) => number.toLocaleString("en-US"));
  return (
    <>
      <PageHeader topic={board.title} answer={answer}>
        {doubt}
      </PageHeader>
      <Stats
        items={[
          ["Tasks", tasks.toLocaleString("en-US")],
          unfinished > 0 ? ["Trials finished", `${finished} of ${all}`] : ["Trials", `${all}`],
          [
            board.entries.some(isInPoints) ? "Tasks never at full marks" : "Tasks that nobody passed",
            unsolved.toLocaleString("en-US"),
          ],
          [
            costs.includes(null) ? "Spent, at least" : "Spent",
            spent > 0 ? formatValue(spent, "dollars") : null,
          ],
        ]}
      />
      <Card
        note={[
          "Bars show 95% intervals over tasks. The best of each column is bold. Cost, turns and time are means for a trial.",
          ...board.notes,
        ].map((note) => <p key={note}>{note}</p>)}
      >
        <Ranking {...view} />
      </Card>
      {board.slices.map((slice) => (
        <Slice key={slice.about} {...slice} />
      ))}
      {board.findings.length > 0 && (
        <Card title="Worth a look">
          <ul class="findings">
            {board.findings.map(({ text, evidence, trial, step }) => (
              <li key={text}>
                <div>
                  <p>{text}</p>
                  {evidence && <small>{evidence}</small>}
                </div>
                <a href={to("trial", { id: trial, step })}>See the evidence</a>
              </li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}

function verdictOf({ entries, ranked: keys, isUneven, columns: [metric = ""] }: BoardSummary): {
  answer: string;
  doubt?: string;
} {
  const scored = entries.filter((entry) => figureOf(entry, metric) !== null);
  const ranked = scored.filter(({ key }) => keys.includes(key));
  const [first, ...others] = ranked.length > 0 ? ranked : scored;
  const result = first?.metrics[metric];
  if (!first || !result || result.value === null) return { answer: "No trial has a score yet" };

  const unit = unitOf(first, metric);
  const [title, value] = [metricTitle(metric, entries).toLowerCase(), measure(first, metric, result.value)];
  const tied = others.filter((entry) => figureOf(entry, metric) === result.value);
  const close = others.filter((entry) => overlap(first, entry, metric));
  const answer =
    tied.length > 0
      ? `${tied.length + 1} agents are level on ${title}, at ${value}`
      : `${entryName(first)}${others.length > 0 ? ` leads on ${title}, at` : `: ${title}`} ${value}`;
  const rival =
    close.length === 1 ? `that of ${entryName(close[0])}` : `those of ${count(close.length, "other agent")}`;
  const doubts = [
    result.excluded > 0 && `In full: ${formatHeadline(result, unit)}.`,
    result.ci
      ? `The 95% interval is ${formatRange(result.ci, unit)}.`
      : "There are too few tasks for an interval.",
    result.ci &&
      others.length > 0 &&
      (close.length > 0
        ? `It overlaps ${rival}, so the order may be chance; “holdout compare” tests it task by task.`
        : "It is clear of the others'."),
    isUneven && "The agents ran different tasks, so this is not like with like.",
  ];
  return { answer, doubt: doubts.filter(Boolean).join(" ") };
}

function overlap(ahead: Entry, behind: Entry, metric: string): boolean {
  const [low, high] = [ahead.metrics[metric]?.ci?.[0], behind.metrics[metric]?.ci?.[1]];
  return low === undefined || high === undefined || low <= high;
}
