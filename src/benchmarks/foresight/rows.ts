import { z } from "zod";
import type { Check, Task } from "../../core/task.ts";
import { flag, name, number, text } from "../../lib/parse/dataset/cells.ts";
import type { Row } from "../../lib/parse/dataset/row.ts";
import { expecting } from "../../lib/parse/toml-file.ts";
import { severityOf } from "../shared/patches/severity.ts";
import { CELLS, instructionOf, type PatchTask, patchCheck, patchTask } from "../shared/patches/task.ts";
import { type Helpers, withHelpers } from "./helpers.ts";
import {
  checkout,
  HELPERS,
  HINTS,
  historyFrom,
  type Overlay,
  runOverlay,
  timeoutOf,
  variablesOf,
} from "./image.ts";
import { ANTICIPATION, type Expectation, REPORTS } from "./score.ts";

const AGENT_SEC = 90 * 60;

const REQUEST =
  "Carry out the task above by changing source files only, not tests or configuration. " +
  "Solve it in general and in keeping with the code around it. Do not commit.";

const label = name.transform((value) => value.toLowerCase()).optional();
const runners = Object.keys(HELPERS) as (keyof typeof HELPERS)[];

const common = z.object({
  instance_id: CELLS.id,
  repo: name.optional(),
  base_commit: CELLS.commit,
  pr2_head_sha: CELLS.commit,
  anticipation_test_files: CELLS.tests,
  ANTICIPATION_FAIL_TO_PASS: CELLS.tests,
  docker_image: CELLS.image,
  repo_path: CELLS.folder.default("/testbed"),
  runner: z.enum(runners, expecting(`one of ${runners.join(", ")}`)).default("pytest"),
  language: label,
  impact: label,
  reach: label,
  failure_mode: label,
  severity: label,
  pr1_task_type: label,
  pr1_difficulty: label,
  difficulty: label,
  pr2_difficulty: label,
  introducer_found_by: label,
  security: flag.optional(),
  gap_days: number.optional(),
  created_at: name.optional(),
  pr2_created_at: name.optional(),
});

const pairSchema = common.extend({
  problem_statement: text,
  pr2_problem_statement: text.optional().catch(undefined),
  patch: text.optional(),
  pr1_head_sha: CELLS.commit,
  pr1_test_files: CELLS.tests,
  FAIL_TO_PASS: CELLS.tests,
  PASS_TO_PASS: CELLS.tests.default([]),
});

const fixSchema = common.extend({
  pr2_problem_statement: text,
  anticipation_patch: text.optional(),
  pr2_base_sha: CELLS.commit,
  pr2base_image: CELLS.image.optional(),
  PR2_PASS_TO_PASS: CELLS.tests.default([]),
});

type Instance = z.output<typeof common>;

/** Where an agent starts, and what it is asked for. */
interface Start extends Pick<PatchTask, "benchmark" | "source" | "image" | "reference"> {
  commit: string;
  statement: string;
  helpers: Helpers;
}

/** PR1 as the task. PR2's tests run apart, since PR2 may rename or change PR1's. */
export function readPair(row: Row, source: string, helpers: Helpers): Task {
  const pair = row.read(pairSchema);
  const { base_commit: commit, problem_statement: statement, patch: reference, docker_image: image } = pair;
  const start = { benchmark: "foresight", source, image, commit, statement, reference, helpers };
  const own = checkOf(
    pair,
    start,
    "pr1",
    { commit: pair.pr1_head_sha, files: pair.pr1_test_files },
    {
      report: REPORTS.pr1,
      targets: pair.FAIL_TO_PASS,
      kept: pair.PASS_TO_PASS,
    },
  );
  const later = checkOf(pair, start, ANTICIPATION, overlayOfFix(pair), {
    report: REPORTS.anticipation,
    targets: pair.ANTICIPATION_FAIL_TO_PASS,
    kept: [],
    isAnticipation: true,
  });
  return {
    ...taskOf(pair, start, [own, { ...later, aside: { withUntouched: true } }]),
    sequel: {
      changedAt: pair.created_at ?? null,
      fixedAt: pair.pr2_created_at ?? null,
      defect: pair.pr2_problem_statement ?? null,
      tests: pair.ANTICIPATION_FAIL_TO_PASS,
    },
  };
}

/** PR2 as the task: the defect is described, and the code is as PR2 found it. */
export function readFix(row: Row, source: string, helpers: Helpers): Task {
  const fix = row.read(fixSchema);
  const { pr2_base_sha: commit, pr2_problem_statement: statement, anticipation_patch: reference } = fix;
  const image = fix.pr2base_image ?? fix.docker_image;
  const start = { benchmark: "foresight-pr2", source, image, commit, statement, reference, helpers };
  const check = checkOf(fix, start, "pr2", overlayOfFix(fix), {
    report: REPORTS.anticipation,
    targets: fix.ANTICIPATION_FAIL_TO_PASS,
    kept: fix.PR2_PASS_TO_PASS,
  });
  return taskOf(fix, start, [check]);
}

function overlayOfFix({ pr2_head_sha: commit, anticipation_test_files: files }: Instance): Overlay {
  return { commit, files };
}

function checkOf(instance: Instance, start: Start, id: string, overlay: Overlay, data: Expectation): Check {
  const { runner, base_commit: base, repo_path: workdir } = instance;
  return patchCheck({
    id,
    data,
    workdir,
    image: start.image,
    reference: start.reference,
    scorer: "junit",
    checkout: checkout(start.commit),
    tests: withHelpers(start.helpers, runOverlay(HELPERS[runner], overlay, base, data.report)),
    files: start.helpers,
    testPaths: overlay.files,
    timeoutSec: timeoutOf(overlay),
    env: variablesOf(instance.instance_id, workdir),
    triesEmpty: data.isAnticipation,
  });
}

function taskOf(instance: Instance, start: Start, checks: Check[]): Task {
  const { instance_id: id, repo_path: workdir } = instance;
  return patchTask({
    ...start,
    name: id,
    workdir,
    checks,
    labels: labelsOf(instance),
    instruction: instructionOf(start.statement, workdir, REQUEST),
    history: historyFrom(start.commit),
    env: Object.fromEntries(HINTS.map((variable) => [variable, ""])),
    agentTimeoutSec: AGENT_SEC,
  });
}

function labelsOf(instance: Instance): PatchTask["labels"] {
  const { repo, language, impact, reach, failure_mode, security, pr1_difficulty } = instance;
  const days =
    (Date.parse(instance.pr2_created_at ?? "") - Date.parse(instance.created_at ?? "")) / 86_400_000;
  return {
    repo,
    language,
    impact,
    reach,
    failure_mode,
    security,
    pr1_difficulty,
    severity: severityOf(instance) ?? instance.severity,
    // The dataset's plain `difficulty` is PR2's.
    pr2_difficulty: instance.pr2_difficulty ?? instance.difficulty,
    days_to_fix: instance.gap_days ?? (Number.isNaN(days) ? undefined : Math.floor(days)),
    task_type: instance.pr1_task_type,
    found_by: instance.introducer_found_by,
  };
}
