import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import type { Task } from "../../core/task.ts";
import { name, text } from "../../lib/parse/dataset/cells.ts";
import type { Row } from "../../lib/parse/dataset/row.ts";
import { expecting } from "../../lib/parse/toml-file.ts";
import { didYouMean } from "../../lib/text/spelling.ts";
import { testScript } from "../shared/patches/log.ts";
import { PARSER_NAMES, parserNameOf } from "../shared/patches/parsers/index.ts";
import { patchedPaths } from "../shared/patches/patch.ts";
import { CELLS, instructionOf, patchCheck, patchTask } from "../shared/patches/task.ts";
import { EVAL_TYPES } from "../shared/patches/verdict.ts";
import { keepPastScript } from "../shared/patches/workspace.ts";
import { CHECK, type Expectation, TEST_LOG } from "./score.ts";

const WORKDIR = "/testbed";
const TEST_SEC = 1800;
const AGENT_SEC = 3600;

const REQUEST =
  "Change its source so that the issue above is resolved. It will be judged by tests that you cannot see.";

const schema = z.object({
  instance_id: CELLS.id,
  repo: name.optional(),
  base_commit: CELLS.commit,
  problem_statement: text,
  patch: text.optional(),
  test_patch: text.default(""),
  FAIL_TO_PASS: CELLS.tests,
  PASS_TO_PASS: CELLS.tests,
  version: name.optional(),
  difficulty: name.optional(),
  image: CELLS.image.optional(),
  eval_script: text.optional(),
  log_parser: name.optional(),
  eval_type: z.enum(EVAL_TYPES, expecting(EVAL_TYPES.join(" or "))).default("pass_and_fail"),
});

type Instance = z.output<typeof schema>;

export function readInstance(row: Row, source: string): Task {
  const instance = row.read(schema);
  const {
    instance_id: id,
    repo,
    version,
    difficulty,
    eval_script: script,
    FAIL_TO_PASS,
    PASS_TO_PASS,
  } = instance;
  const common = {
    image:
      instance.image ?? `swebench/sweb.eval.x86_64.${id.toLowerCase().replaceAll("__", "_1776_")}:latest`,
    workdir: WORKDIR,
    reference: instance.patch,
  };
  const check = patchCheck<Expectation>({
    ...common,
    id: CHECK,
    scorer: "log",
    data: { FAIL_TO_PASS, PASS_TO_PASS, parser: parserOf(instance, row), evalType: instance.eval_type },
    tests: `bash /tests/eval.sh >"$1/${TEST_LOG}" 2>&1 </dev/null`,
    files: { "eval.sh": testScript(script ?? "") },
    testPaths: patchedPaths(instance.test_patch),
    timeoutSec: TEST_SEC,
  });
  const task = patchTask({
    ...common,
    name: id,
    benchmark: "swe-bench",
    source,
    labels: { repo, version, difficulty },
    instruction: instructionOf(instance.problem_statement, WORKDIR, REQUEST),
    history: keepPastScript(instance.base_commit),
    agentTimeoutSec: AGENT_SEC,
    checks: [check],
  });
  return script === undefined ? { ...task, refusal: lacksTestCommand(source) } : task;
}

function parserOf({ log_parser: given, repo, instance_id: id }: Instance, row: Row): string {
  const parser = given ?? parserNameOf(repo ?? id.replace(/-\d+$/, "").replace("__", "/"));
  if (parser === undefined)
    throw new InputError(
      `${row.at("log_parser")} is missing, and ${repo ?? id} is in neither Verified nor Multilingual. Name the parser of its tests' output, such as parse_log_pytest.`,
    );
  if (PARSER_NAMES.includes(parser)) return parser;
  throw new InputError(
    `${row.at("log_parser")} is ${parser}, which Holdout does not have.${didYouMean(parser, PARSER_NAMES)} It has those of SWE-bench's full, Lite, Verified and Multilingual sets, and not Multimodal's.`,
  );
}

function lacksTestCommand(source: string): string {
  return (
    `${source}: rows without an eval_script, as in the editions before SWE-bench 5 (princeton-nlp/...), carry no test command. ` +
    "The version 5 edition does: SWE-bench/SWE-bench_Verified, _Lite and _Multilingual on Hugging Face. " +
    'Get it with "holdout download swe-bench", or grade logs made elsewhere with "holdout grade --logs".'
  );
}
