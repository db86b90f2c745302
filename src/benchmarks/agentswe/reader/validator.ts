import { join, relative } from "node:path";
import { type Placement, WORKSPACE } from "../../../core/commission.ts";
import { PLACEHOLDER_KEY } from "../../../core/model.ts";
import { shellQuote } from "../../../lib/os/programs.ts";
import { isFile, isFolder } from "../../../lib/parse/text-file.ts";
import { scriptText } from "../../../lib/text/script-file.ts";
import { CALL_WITH_FLAGS, type Evaluator, HOOK, NOTES, repositoryOf } from "./hooks.ts";
import type { Case, Layout } from "./layout.ts";
import { type HostRequirement, pythonNeeds, toolNeeds } from "./needs.ts";
import plainAdapterPy from "./plain_adapter.py?raw";
import runAdapterPy from "./run_adapter.py?raw";
import toolsPy from "./tools.py?raw";

const SCRIPTS = {
  ...CALL_WITH_FLAGS,
  "run_adapter.py": scriptText(runAdapterPy),
  "plain_adapter.py": scriptText(plainAdapterPy),
  "tools.py": scriptText(toolsPy),
};

/** The published requirements tell a delivery to read its keys from this file. */
const KEY_FILE: Placement = {
  at: "/opt/agentswe/benchmark/envs",
  files: { texts: { ".env": `GATEWAY_API_KEY=${PLACEHOLDER_KEY}\nSERPER_TOKEN=${PLACEHOLDER_KEY}\n` } },
};

/**
 * A published Creation task's own code. Its `score_case.py` gates a case and gathers the evidence. Where it has an
 * `adapter.py`, that stages its scripts, its `run_eval.py` asks the judge, and its `verify_score.py` gives the score.
 */
export function validatorOf(layout: Layout): Evaluator | undefined {
  const { folder, root } = layout;
  const script = join(folder, "adapter/task-template/tests/score_case.py");
  if (!isFile(script)) return undefined;
  const hasAdapter = isFile(join(folder, "adapter/adapter.py"));
  const shared = join(repositoryOf(layout), "runners/creation");
  const folders = {
    [`${HOOK}/task/adapter`]: join(folder, "adapter"),
    [`${HOOK}/task/benchmark/evaluator`]: join(root, "evaluator"),
    ...(hasAdapter && { [`${HOOK}/shared`]: shared }),
  };
  const repository: HostRequirement = {
    what: "the repository's runners/creation",
    met: false,
    advice: `Its adapter.py imports from ${shared}. Use a whole copy of the repository.`,
  };
  const stage = (name: string) => (each: Case) =>
    `python3 ${NOTES}/run_adapter.py ${name} ${WORKSPACE.root} ${shellQuote(relative(root, each.folder))} ${PLACEHOLDER_KEY}`;
  return {
    scorer: "validator",
    name: script,
    code: Object.fromEntries(Object.entries(folders).filter(([, path]) => isFolder(path))),
    notes: SCRIPTS,
    inputs: [KEY_FILE],
    command: stage("validate"),
    ...(hasAdapter && isFolder(join(folder, "adapter/eval-template")) && { judging: stage("judge") }),
    ...(isFile(join(root, "evaluator/fixtures/fixture_server.py")) && { fixture: stage("serve") }),
    needs: [
      ...pythonNeeds(layout),
      ...toolNeeds(layout),
      ...(hasAdapter && !isFolder(shared) ? [repository] : []),
    ],
  };
}
