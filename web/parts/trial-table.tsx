import type { VNode } from "preact";
import { dollars, duration } from "../../src/lib/text/words.ts";
import type { TrialRow } from "../../src/results/viewer/pages/protocol.ts";
import { entryAt, type View } from "../view.ts";
import { ENDING_WORDS, scoreText } from "../wording.ts";
import { EntryName, Mark, Status, Table } from "./basics.tsx";

export function TrialTable({
  view,
  trials,
  isOneTask,
}: {
  view: View;
  trials: TrialRow[];
  isOneTask?: boolean;
}): VNode {
  const columns: [title: string, cell: (trial: TrialRow) => VNode | string | null, kind?: string][] = [
    ["Result", (trial) => <Status of={trial} />],
    ["Agent", (trial) => agentOf(view, trial)],
    ["Attempt", ({ attempt }) => (isOneTask ? null : String(attempt)), "number"],

    ["Steps", (trial) => (trial.steps.length > 1 ? stepsOf(view, trial) : null)],
    ["Ending", endingOf],
    ["Score", ({ score }) => scoreText(score), "number"],
    ["Cost", ({ cost_usd }) => (cost_usd === null ? null : dollars(cost_usd)), "number"],
    ["Time", ({ minutes }) => (minutes === null ? null : duration(minutes * 60)), "number"],
  ];
  const used = columns.filter(([, cell]) => trials.some((trial) => cell(trial) !== null));
  return (
    <Table>
      <thead>
        <tr>
          <th>{isOneTask ? "Trial" : "Task"}</th>
          {used.map(([title, , kind]) => (
            <th key={title} class={kind}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {trials.map((trial) => (
          <tr key={trial.key}>
            <th scope="row">
              <a href={view.to("trial", { id: trial.key })}>
                {isOneTask ? `Attempt ${trial.attempt}` : trial.task}
              </a>
            </th>
            {used.map(([title, cell, kind]) => (
              <td key={title} class={kind}>
                {cell(trial) ?? "–"}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </Table>
  );
}

function agentOf(view: View, trial: TrialRow): VNode | null {
  const entry = entryAt(view, trial.entry);
  return entry ? <EntryName entry={entry} /> : null;
}

function stepsOf(view: View, { key, steps }: TrialRow): VNode {
  return (
    <span class="marks">
      {steps.map(({ id, status }) => (
        <Mark
          key={id}
          status={status}
          label={`Step ${id}: ${status}`}
          href={view.to("trial", { id: key, step: id })}
        />
      ))}
    </span>
  );
}

/** Of the step that decided the trial. */
function endingOf({ steps }: TrialRow): string | null {
  const { ending } = steps.find(({ status }) => status === "failed") ?? steps.at(-1) ?? {};
  return ending ? ENDING_WORDS[ending][0] : null;
}
