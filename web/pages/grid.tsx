import type { VNode } from "preact";
import { groupBy } from "../../src/lib/groups.ts";
import type { Listing, TrialRow } from "../../src/results/viewer/pages/protocol.ts";
import { Card, EntryName, Mark, PageHeader, Table } from "../parts/basics.tsx";
import { Choice, isSought, Paged, Search } from "../parts/controls.tsx";
import { contendersOf, type View } from "../view.ts";
import { count, entryName, isInPoints, scoreText, titled } from "../wording.ts";

const KINDS = {
  mixed: "Passed by some",
  never: "Passed by nobody",
  always: "Passed every time",
  unscored: "Not scored",
};

export function Grid(view: View, { trials }: Listing): VNode {
  const { board, query, to } = view;
  const contenders = new Set(contendersOf(board).map(({ key }) => key));
  const tasks = [...groupBy(trials, ({ task }) => task)]
    .map(([name, own]) => ({ name, own, ...resultOf(own.filter(({ entry }) => contenders.has(entry))) }))
    .sort((a, b) => b.rate - a.rate || a.name.localeCompare(b.name, "en", { numeric: true }));
  const number = (wanted: keyof typeof KINDS): number => tasks.filter(({ kind }) => kind === wanted).length;
  const kept = tasks.filter(
    ({ name, kind }) => isSought(query, name) && (query.get("show") ?? kind) === kind,
  );
  const isGraded = board.entries.some(isInPoints);
  return (
    <>
      <PageHeader
        topic="Tasks and attempts"
        answer={`${number("mixed") + number("always")} of ${count(tasks.length, "task")} ${isGraded ? "got full marks" : "passed"} at least once, and ${number("always") || "none"} every time`}
      >
        Each square is a trial, and leads to it: {isGraded ? "a number is its points" : "✓ passed, ✕ failed"},
        ! is unscored, and an empty one is unfinished.
      </PageHeader>
      <div class="controls">
        <Search query={query} />
        <Choice
          name="show"
          label="Show"
          value={query.get("show")}
          options={[["", "All tasks"], ...Object.entries(KINDS)]}
        />
      </div>
      <Card>
        <Paged items={kept} query={query}>
          {(shown) => (
            <Table kind="grid">
              <thead>
                <tr>
                  <th>Task</th>
                  {board.entries.map((entry) => (
                    <th key={entry.key}>
                      <EntryName entry={entry} />
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {shown.map(({ name, own }) => (
                  <tr key={name}>
                    <th scope="row">
                      <a href={to("task", { name })}>{name}</a>
                    </th>
                    {board.entries.map((entry) => (
                      <td key={entry.key}>
                        <span class="marks">
                          {own
                            .filter((trial) => trial.entry === entry.key)
                            .map(({ key, status, tag, attempt, score }) => (
                              <Mark
                                key={key}
                                status={status}
                                points={isGraded ? score : null}
                                href={to("trial", { id: key })}
                                label={`${entryName(entry)}, attempt ${attempt}: ${titled(tag ?? status)}, score ${scoreText(score)}`}
                              />
                            ))}
                        </span>
                      </td>
                    ))}
                  </tr>
                ))}
              </tbody>
            </Table>
          )}
        </Paged>
      </Card>
    </>
  );
}

export function resultOf(trials: TrialRow[]): {
  passed: number;
  scored: number;
  rate: number;
  kind: keyof typeof KINDS;
} {
  const passed = trials.filter(({ status }) => status === "passed").length;
  const scored = passed + trials.filter(({ status }) => status === "failed").length;
  if (scored === 0) return { passed, scored, rate: -1, kind: "unscored" };
  return {
    passed,
    scored,
    rate: passed / scored,
    kind: passed === 0 ? "never" : passed === scored ? "always" : "mixed",
  };
}
