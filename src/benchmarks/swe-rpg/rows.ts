import { z } from "zod";
import type { Gold } from "../../core/gold.ts";
import type { Task } from "../../core/task.ts";
import { list, name, text } from "../../lib/parse/dataset/cells.ts";
import type { Row } from "../../lib/parse/dataset/row.ts";
import { expecting } from "../../lib/parse/toml-file.ts";
import { patchedPaths } from "../shared/patches/patch.ts";
import { CELLS, instructionOf, patchCheck, patchTask } from "../shared/patches/task.ts";
import { keepPastScript } from "../shared/patches/workspace.ts";
import type { Expectation } from "./score.ts";
import { parserFiles, runStages } from "./stages.ts";
import { taskTypeOf } from "./task-type.ts";

const RESOURCES = { cpus: 4, memoryMb: 8192 };
const TEST_SEC = 7200;
const AGENT_SEC = 3600;

/** Some images hold the output of an earlier test run. */
const CLEAR_LEFTOVERS = "git clean -fdq";

const REQUEST =
  "Change its source so that it does what is asked above. It will be judged by tests that you cannot see.";

const issue = z.object(
  { issue_title: text.nullish(), issue_body: text.nullish() },
  expecting("an issue", '{"issue_title": "...", "issue_body": "..."}'),
);
const commands = list(text).default([]);

/** The other columns, such as the pull request's text, describe the fix. */
const schema = z.object({
  instance_id: CELLS.id,
  repo: name.optional(),
  pl: name.optional(),
  base_commit: CELLS.commit,
  docker_image: CELLS.image,
  working_dir: CELLS.folder.default("/testbed"),
  issues: list(issue).refine(
    (issues) => issues.some(({ issue_title: title, issue_body: body }) => title || body),
    "has no issue_title or issue_body. Give the agent something to read.",
  ),
  patch: text.optional(),
  test_patch: text.default(""),
  rebuild_cmds: commands,
  test_cmds: commands,
  print_cmds: commands,
  log_parser: text,
  FAIL_TO_PASS: CELLS.tests,
  PASS_TO_PASS: CELLS.tests.default([]),
});

export function readInstance(row: Row, source: string, goldOf: (id: string) => Gold | undefined): Task {
  const instance = row.read(schema);
  const { instance_id: id, base_commit: base, working_dir: workdir, FAIL_TO_PASS, PASS_TO_PASS } = instance;
  const common = { image: instance.docker_image, workdir, resources: RESOURCES, reference: instance.patch };
  const testPaths = patchedPaths(instance.test_patch);
  const check = patchCheck<Expectation>({
    ...common,
    testPaths,
    id: "tests",
    scorer: "statuses",
    data: { FAIL_TO_PASS, PASS_TO_PASS, parser: instance.log_parser },
    checkout: CLEAR_LEFTOVERS,
    tests: runStages(base, instance.print_cmds.length > 0),
    files: {
      "test.patch": instance.test_patch,
      "rebuild.sh": instance.rebuild_cmds.join("\n"),
      "test.sh": instance.test_cmds.join("\n"),
      "print.sh": instance.print_cmds.join("\n"),
      ...parserFiles(instance.log_parser),
    },
    timeoutSec: TEST_SEC,
  });
  const statement = instance.issues
    .flatMap(({ issue_title: title, issue_body: body }) => [title && `# ${title}`, body])
    .filter(Boolean)
    .join("\n\n");
  return patchTask({
    ...common,
    name: id,
    benchmark: "swe-rpg",
    source,
    labels: {
      repo: instance.repo,
      language: instance.pl?.toLowerCase(),
      task_type: taskTypeOf(row, statement),
    },
    instruction: instructionOf(statement, workdir, REQUEST),
    history: `${CLEAR_LEFTOVERS}\n${keepPastScript(base)}`,
    agentTimeoutSec: AGENT_SEC,
    checks: [check],
    gold: goldOf(id),
  });
}
