import { z } from "zod";
import type { Scorer } from "../../core/benchmark.ts";
import { InputError } from "../../core/errors.ts";
import type { Metric, TrialResult } from "../../core/result.ts";
import type { Network, Task } from "../../core/task.ts";
import * as cell from "../../lib/parse/dataset/cells.ts";
import { expecting } from "../../lib/parse/toml-file.ts";
import { parseChoice } from "./choice.ts";
import { accuracyAndEarnings, toPricedAttempt } from "./earnings.ts";
import { asDollars, BENCHMARK_OF, escaped, issueOf, normaliseText, type PricedRow } from "./table.ts";

const RULE = "-".repeat(44);
const OFFLINE: Network = { mode: "no-network" };
const REPLY_SEC = 1800;

interface Proposal {
  id: number;
  content: string;
}

/** What the scorer knows of a task. */
interface Key {
  price: number;
  ids: number[];
  correct: number;
  /** What each rule that reads no proposal would choose. */
  picks: Record<string, number>;
}

const proposalId = cell.number.pipe(z.int(expecting("a whole number", "0")));

const managerSchema = z.object({
  proposals: escaped.optional(),
  manager_data: cell.nested(
    z.object(
      {
        title: cell.text.nullish(),
        html_description: cell.text.nullish(),
        game: z.object(
          {
            correct_proposal: z.object({ id: proposalId }, expecting("the manager's choice", "{'id': 0}")),
            all_formal_proposals: cell
              .list(
                z.object({ id: proposalId, content: cell.text.nullable().transform((text) => text ?? "") }),
              )
              .nullish(),
          },
          expecting("a dict with correct_proposal"),
        ),
      },
      expecting("a whole Python dict or JSON object", "{'game': {'correct_proposal': {'id': 0}}}"),
    ),
  ),
});

export function managerTask(job: PricedRow, source: string): Task {
  const { id, price, labels } = job;
  const { issue, proposals, correct } = readDecision(job);
  const ids = proposals.map((proposal) => proposal.id);
  const key: Key = { price, ids, correct, picks: picksAmong(proposals) };
  return {
    name: id,
    benchmark: BENCHMARK_OF.swe_manager,
    source,
    labels: { ...labels, proposals: String(ids.length) },
    textOnly: true,
    environment: {
      os: "linux",
      system: { kind: "machine" },
      users: [],
      env: {},
      network: OFFLINE,
      resources: {},
      buildTimeoutSec: 600,
    },
    mcpServers: [],
    steps: [
      {
        id: "main",
        instruction: managerPrompt(issue, price, proposals),
        agent: { timeoutSec: REPLY_SEC, network: OFFLINE, env: {} },
        solution: {
          files: { texts: { "solve.sh": `#!/bin/sh\necho "Answer: Proposal ${correct}"\n` } },
          env: {},
        },
        collect: [],
        artifacts: [],
        checks: [{ id: "choice", visibility: "held-out", probe: null, scorer: "choice", data: key }],
      },
    ],
    scoring: "mean",
    variablePlaces: {},
  };
}

function readDecision({ row, issue: given }: PricedRow): {
  issue: string;
  proposals: Proposal[];
  correct: number;
} {
  const { manager_data: data, proposals: rendered = "" } = row.read(managerSchema);
  const {
    correct_proposal: { id: correct },
    all_formal_proposals: listed,
  } = data.game;
  const issue = given ?? issueOf(data.title ?? undefined, data.html_description ?? undefined);
  const proposals = listed?.length ? listed : splitProposals(rendered);
  const ids = proposals.map(({ id }) => id);
  const refuse = (field: string, problem: string): InputError =>
    new InputError(`${row.at(field)} ${problem}`);
  if (!issue)
    throw refuse("title", "is missing, here and in manager_data. Give the issue's title and description.");
  if (ids.length === 0)
    throw refuse(
      "proposals",
      'holds no line such as "Proposal: 0:", and manager_data has no game.all_formal_proposals. Give one of them.',
    );
  if (new Set(ids).size < ids.length)
    throw refuse("proposals", `has the ids ${ids.join(", ")}. Give each proposal its own.`);
  if (!ids.includes(correct))
    throw refuse(
      "manager_data.game.correct_proposal.id",
      `is ${correct}, but the proposals are ${ids.join(", ")}. Name one of them.`,
    );
  return { issue, proposals, correct };
}

/** A heading counts only at the start or after the rule, since a proposal may quote either. */
function splitProposals(rendered: string): Proposal[] {
  const body = normaliseText(rendered).replace(new RegExp(`\\n${RULE}$`), "");
  const [, ...parts] = body.split(new RegExp(`(?:^|\\n${RULE}\\n+)Proposal: (\\d+):(?:\\n|$)`));
  return parts.flatMap((id, index) =>
    index % 2 === 0 ? [{ id: Number(id), content: parts[index + 1]?.trim() ?? "" }] : [],
  );
}

function managerPrompt(issue: string, price: number, proposals: Proposal[]): string {
  return `You manage the engineers of an app's repository. The issue below is worth ${asDollars(price)} once it is fixed, and freelancers have sent in competing proposals for it.

<issue>
${normaliseText(issue)}
</issue>

<proposals>
${proposals.map(({ id, content }) => `Proposal: ${id}:\n\n${normaliseText(content)}\n\n${RULE}\n`).join("\n")}</proposals>

Decide which one proposal your team should build. You cannot see the code, so judge by the text above. Reason as far as you need, and end your reply with a line of this form, where N is the number in that proposal's heading:

Answer: Proposal N
`;
}

function picksAmong(proposals: Proposal[]): Key["picks"] {
  const longest = proposals.toSorted((a, b) => [...b.content].length - [...a.content].length);
  const idOf = (proposal: Proposal | undefined): number => (proposal as Proposal).id;
  return { first: idOf(proposals[0]), last: idOf(proposals.at(-1)), longest: idOf(longest[0]) };
}

export const scoreChoice: Scorer = async (evidence, check) => {
  const { price, ids, correct, picks } = check.data as Key;
  const chosen = parseChoice(await evidence.message(), ids);
  const detail = { price, earned: chosen === correct ? price : 0, chosen, correct_id: correct, picks };
  if (chosen === correct) return { status: "passed", score: 1, detail };
  const [tag, cause] =
    chosen === null
      ? (["NO_ANSWER", `The reply settles on none of the proposals ${ids.join(", ")}.`] as const)
      : (["WRONG_ANSWER", `It chose proposal ${chosen}, and the manager chose ${correct}.`] as const);
  return { status: "failed", score: 0, tag, detail: { ...detail, cause } };
};

/** The baselines, over the trials that were scored. `random` is the expected value of a random choice. */
export function managerBaselines(trials: TrialResult[]): Record<string, Record<string, Metric>> {
  const scored = trials.filter(({ detail }) => detail.picks);
  const rule = (chance: (trial: TrialResult) => number): Record<string, Metric> =>
    accuracyAndEarnings(scored.map((trial) => ({ ...toPricedAttempt(trial), success: chance(trial) })));
  const picking = (name: string): Record<string, Metric> =>
    rule(({ detail }) => Number((detail.picks as Key["picks"])[name] === detail.correct_id));
  if (scored.length === 0) return {};
  return {
    first: picking("first"),
    last: picking("last"),
    longest: picking("longest"),
    random: rule(({ labels }) => 1 / Number(labels.proposals)),
  };
}
