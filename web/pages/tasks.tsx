import type { VNode } from "preact";
import { labelMeaning } from "../../src/core/task-labels.ts";
import { groupBy } from "../../src/lib/groups.ts";
import { plain } from "../../src/lib/text/words.ts";
import type { Listing } from "../../src/results/viewer/pages/protocol.ts";
import { Card, Chips, Facts, PageHeader, Table } from "../parts/basics.tsx";
import { Choice, isSought, type Option, Paged, Search } from "../parts/controls.tsx";
import type { View } from "../view.ts";
import { count, titled } from "../wording.ts";
import { resultOf } from "./grid.tsx";

const MOST_CHIPS = 5;

export function Tasks({ query, to }: View, { tasks, trials }: Listing): VNode {
  const byTask = groupBy(trials, ({ task }) => task);
  const labels = [
    ...groupBy(
      tasks.flatMap((task) => Object.entries(task.labels)),
      ([name]) => name,
    ),
  ].map(([name, pairs]) => ({
    name,
    values: groupBy(pairs, ([, value]) => value),
    isEverywhere: pairs.length === tasks.length,
  }));
  // A label that is the same on every task tells none apart.
  const telling = labels.filter(({ values, isEverywhere }) => values.size > 1 || !isEverywhere);
  const kept = tasks
    .filter((task) => isSought(query, task.name))
    .filter((task) =>
      labels.every(({ name }) => [null, task.labels[name]].includes(query.get(`label.${name}`))),
    )
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const chips = (own: Record<string, string>): Record<string, string> =>
    Object.fromEntries(
      Object.entries(own)
        .filter(([name]) => telling.length === 0 || telling.some((label) => label.name === name))
        .slice(0, MOST_CHIPS),
    );
  return (
    <>
      <PageHeader
        topic="Tasks"
        answer={`${kept.length < tasks.length ? `${kept.length} of ` : ""}${count(tasks.length, "task")}`}
      >
        Choose one to read what the agent was asked, and how each trial went.
      </PageHeader>
      <div class="controls">
        <Search query={query} />
        {telling.map(({ name, values }) => (
          <Choice
            key={name}
            name={`label.${name}`}
            label={titled(name)}
            value={query.get(`label.${name}`)}
            options={[
              ["", "Any"],
              ...[...values]
                .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
                .map(([value, having]): Option => [value, `${plain(value, 40)} (${having.length})`]),
            ]}
          />
        ))}
      </div>
      {labels.length > 0 && (
        <details class="card glossary">
          <summary>What the labels mean</summary>
          <Facts items={labels.map(({ name }) => [titled(name), labelMeaning(name)])} />
        </details>
      )}
      <Card>
        <Paged items={kept} query={query}>
          {(shown) => (
            <Table>
              <thead>
                <tr>
                  <th>Task</th>
                  <th class="roomy">Labels</th>
                  <th class="number">Trials passed</th>
                </tr>
              </thead>
              <tbody>
                {shown.map(({ name, labels: own }) => {
                  const { passed, scored } = resultOf(byTask.get(name) ?? []);
                  return (
                    <tr key={name}>
                      <th scope="row">
                        <a href={to("task", { name })}>{name}</a>
                      </th>
                      <td class="roomy">
                        <Chips labels={chips(own)} />
                      </td>
                      <td class="number">{scored > 0 ? `${passed} of ${scored}` : "–"}</td>
                    </tr>
                  );
                })}
              </tbody>
            </Table>
          )}
        </Paged>
      </Card>
    </>
  );
}
