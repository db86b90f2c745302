import type { Draft } from "../draft.ts";
import type { Change } from "../history/changes.ts";
import type { Repository } from "../history/repository.ts";
import type { Suite, TestRunner } from "../test-runner.ts";
import { goldOf, type RunAgentOnTree } from "./gold.ts";
import type { Statement, Statements } from "./statements.ts";

export interface StatementTools {
  repository: Repository;
  statements: Statements;
  /** Tries each step of a plan with the agent that `-a` names. */
  follow?(runner: TestRunner, suite: Suite): RunAgentOnTree;
}

export interface Briefed {
  /** The step's folder, in a task of several. */
  step?: string;
  change: Change;
  suite: Suite;
  statement: Statement;
}

/** What a task records of its statements: their flags and sources and, with a judge, their gold. */
export async function recordOf(
  { repository, statements: { judge }, follow }: StatementTools,
  runner: TestRunner,
  steps: Briefed[],
  judgedLabels: string[] = [],
): Promise<Required<Pick<Draft, "metadata" | "files">>> {
  const flags = steps.flatMap(({ step, statement }) =>
    statement.flags.map(({ kind, reason }) => `${kind}: ${step ? `step ${step}: ` : ""}${reason}`),
  );
  const metadata = {
    statement: [...new Set(steps.map(({ statement }) => statement.source))].join(", "),
    ...(flags.length > 0 && { flags }),
  };
  if (!judge) return { metadata, files: {} };
  const marked = (...more: string[]): object => ({
    judge: judge.model,
    model_labelled: ["statement", ...judgedLabels, ...more],
  });
  // A flagged task is left out of runs, so its gold would be paid for and never read.
  if (flags.length > 0) return { metadata: { ...metadata, ...marked() }, files: {} };

  const { trees } = runner;
  const files: Record<string, string> = {};
  const plans: string[] = [];
  for (const { step, change, suite, statement } of steps) {
    const tools = {
      judge,
      trees,
      repository: repository.through(trees.directory),
      follow: follow?.(runner, suite),
    };
    const { gold, plan } = await goldOf(tools, change, statement.text);
    files[step ? `steps/${step}/gold.json` : "gold.json"] = `${JSON.stringify(gold, null, 2)}\n`;
    plans.push(plan);
  }
  return { metadata: { ...metadata, plans, ...marked("gold") }, files };
}
