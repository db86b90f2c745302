import type { Candidate, Draft } from "./draft.ts";
import type { Change } from "./history/changes.ts";
import type { MiningContext } from "./kind.ts";
import { ruleOut } from "./rule-out.ts";
import { screen } from "./screening/screen.ts";
import { recordOf } from "./statements/briefing.ts";
import type { TestRunner } from "./test-runner.ts";

/** `--kind task`: a change whose tests fail before it and pass after it. */
export async function* taskCandidates(mine: MiningContext): AsyncIterable<Candidate> {
  for (const change of mine.changes) {
    yield {
      name: `${mine.repository.name}-${change.head.slice(0, 9)}`,
      title: change.subject,
      commit: change.head,
      ruledOut: await ruleOut(mine.repository, change),
      build: (runner, onProgress) => build(mine, runner, change, onProgress),
    };
  }
}

async function build(
  mine: MiningContext,
  runner: TestRunner,
  change: Change,
  onProgress?: (text: string) => void,
): Promise<Draft> {
  const { base, head } = change;
  const paths = change.files.map(({ path }) => path);
  const verdicts = await runner.validate(base, head, { tests: head, files: paths, dependencies: head });
  const screened = await screen(mine, runner, change, verdicts, { onProgress });
  const { metadata, files } = await recordOf(mine, runner, [screened]);
  return {
    steps: [
      {
        name: "main",
        instruction: screened.statement.text,
        from: base,
        to: head,
        checks: [{ id: "tests", ...screened.tests }],
      },
    ],
    labels: { repository: mine.repository.name },
    metadata: { base, date: change.date, ...metadata },
    files,
  };
}
