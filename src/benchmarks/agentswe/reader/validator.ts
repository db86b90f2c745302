import { basename, join } from "node:path";
import { WORKSPACE } from "../../../core/commission.ts";
import { PATHS } from "../../../core/paths.ts";
import { shellQuote } from "../../../lib/os/programs.ts";
import { isFile, readText } from "../../../lib/parse/text-file.ts";
import { type Evaluator, flagsFor, HOOK, NOTES, scriptRequirements } from "./hooks.ts";
import type { Layout } from "./layout.ts";
import { browserNeeds, pythonNeeds } from "./needs.ts";

/** The validator runs only after Holdout's own gates have passed, so it is told that they did. */
const PASSED_GATES = {
  candidate_exit_code: 0,
  timed_out: false,
  candidate_unchanged: true,
  case_unchanged: true,
  output_structure_valid: true,
  process_log_paths_valid: true,
  evidence_path_valid: true,
};

/** Some validators load this module by its published path, and want the case and the output hashed as it hashes. */
const BUNDLE = "/evaluator/evidence_bundle.py";
const ADD_DIGESTS = `import json, pathlib, runpy, sys
digest = runpy.run_path("${BUNDLE}")["tree_digest"]
for name, key, folder in ("manifest", "case_digest", sys.argv[1]), ("run_evidence", "output_digest", sys.argv[2]):
    path = pathlib.Path(__file__).with_name(name + ".json")
    path.write_text(json.dumps({**json.loads(path.read_text()), key: digest(pathlib.Path(folder))}))
`;

/** A published Creation task's `score_case.py`, which gates a case and gathers the judge's evidence. */
export function validatorOf(layout: Layout): Evaluator | undefined {
  const code = join(layout.folder, "adapter/task-template/tests");
  const script = join(code, "score_case.py");
  if (!isFile(script)) return undefined;
  const source = readText(script);
  const usesBundle = source.includes(BUNDLE);
  const { words, missingFlags } = flagsFor(source, {
    "cases-root": WORKSPACE.cases,
    "output-dir": WORKSPACE.output,
    manifest: `${NOTES}/manifest.json`,
    "run-evidence": `${NOTES}/run_evidence.json`,
    "verifier-dir": PATHS.verifierLogs,
    "validators-dir": PATHS.tests,
    harness: harnessOf(layout, code),
  });
  return {
    scorer: "validator",
    name: script,
    code: { [HOOK]: code, ...(usesBundle && { "/evaluator": join(layout.root, "evaluator") }) },
    command: ({ id }) =>
      (usesBundle ? `python3 ${NOTES}/digests.py ${WORKSPACE.cases}/${id} ${WORKSPACE.output} && ` : "") +
      `python3 ${HOOK}/score_case.py ${words}`,
    notes: ({ id, visibility }) => ({
      "manifest.json": JSON.stringify({
        case_id: id,
        evaluation_mode: visibility === "dev" ? "dev" : "hidden",
      }),
      "run_evidence.json": JSON.stringify(PASSED_GATES),
      "digests.py": ADD_DIGESTS,
    }),
    needs: [...pythonNeeds(layout), ...browserNeeds(layout), ...scriptRequirements(script, missingFlags)],
  };
}

/** The file that the task's own test.sh passes as --harness, wherever the task keeps it. */
function harnessOf({ root }: Layout, code: string): string {
  const launcher = join(code, "test.sh");
  const [, path = "evaluate_case.py"] =
    /--harness\s+"?([^\s"]+)/.exec(isFile(launcher) ? readText(launcher) : "") ?? [];
  const places: [here: string, there: string][] = [
    [join(root, "evaluator/harness"), `${PATHS.tests}/harness`],
    [code, HOOK],
  ];
  // One validator takes it only to find the folder that it is in.
  const [, there = PATHS.tests] = places.find(([here]) => isFile(join(here, basename(path)))) ?? [];
  return shellQuote(`${there}/${basename(path)}`);
}
