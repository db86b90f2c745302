import { SCREENING_FILE, type Screening } from "../../engine/check/screening.ts";
import type { Draft } from "../draft.ts";
import type { Change } from "../history/changes.ts";
import type { Repository } from "../history/repository.ts";
import type { Suite, TestRunner, TestTransitions } from "../test-runner.ts";
import { goldOf, type RunAgentOnTree } from "./gold.ts";
import type { Statement, Statements } from "./statements.ts";

export interface StatementTools {
  repository: Repository;
  statements: Statements;
  /** Has the agent that `-a` names try a step of a plan, or write a missing test. */
  follow?(runner: TestRunner, suite: Suite): RunAgentOnTree;
}

export interface Briefed {
  /** The step's folder, in a task of several. */
  step?: string;
  change: Change;
  tests: TestTransitions;
  statement: Statement;
  screening?: Screening;
}

/** What a task records of its statements: their flags, sources and screening and, with a judge, their gold. */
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
    screened: steps.every(({ screening }) => screening?.complete),
    ...(flags.length > 0 && { flags }),
  };
  const files: Record<string, string> = {};
  const store = (step: string | undefined, name: string, value: object): void => {
    files[step ? `steps/${step}/${name}` : name] = `${JSON.stringify(value, null, 2)}\n`;
  };
  for (const { step, screening } of steps) if (screening) store(step, SCREENING_FILE, screening);
  if (!judge) return { metadata, files };
  const marked = (...more: string[]): object => ({
    judge: judge.model,
    model_labelled: ["statement", ...judgedLabels, ...more],
  });
  // A flagged task is left out of runs, so its gold would be paid for and never read.
  if (flags.length > 0) return { metadata: { ...metadata, ...marked() }, files };

  const { trees } = runner;
  const plans: string[] = [];
  for (const { step, change, tests, statement } of steps) {
    const tools = {
      judge,
      trees,
      repository: repository.through(trees.directory),
      follow: follow?.(runner, tests.suite),
    };
    const { gold, plan } = await goldOf(tools, change, statement.text);
    store(step, "gold.json", gold);
    plans.push(plan);
  }
  return { metadata: { ...metadata, plans, ...marked("gold") }, files };
}
