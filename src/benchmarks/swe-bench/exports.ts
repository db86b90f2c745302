import { PATCH_FILE, type RunExport, type StoredTrial } from "../../core/submission.ts";
import { symptomOf } from "../shared/patches/log.ts";
import { exportPredictions, patchOf, runIdOf } from "../shared/patches/predictions.ts";
import type { TestsStatus } from "../shared/patches/verdict.ts";
import { CHECK, TEST_LOG } from "./score.ts";

type InstanceStatus = "resolved" | "unresolved" | "empty_patch" | "error";

const json = (value: object): string => `${JSON.stringify(value, null, 4)}\n`;

/** Predictions, each instance's report and the summary, laid out as SWE-bench's harness leaves them. */
export function* exportRun(exported: RunExport): Iterable<[path: string, text: string]> {
  yield* exportPredictions(exported);
  const standings = new Map<string, InstanceStatus>();
  const symptoms = new Map<string, NonNullable<ReturnType<typeof symptomOf>>>();
  for (const trial of exported.trials.filter(
    ({ status, tag }) => status !== "unfinished" && tag !== "NO_DELIVERY",
  )) {
    const folder = `logs/run_evaluation/${runIdOf(exported)}/${exported.author}/${trial.task}`;
    const [patch, standing] = [patchOf(trial), instanceStatus(trial)];
    const log = trial.file(`${CHECK}/${TEST_LOG}`) ?? trial.file(`artifacts/${TEST_LOG}`);
    const symptom = standing === "resolved" ? undefined : symptomOf(log ?? "");
    standings.set(trial.task, standing);
    if (symptom) symptoms.set(trial.task, symptom);
    if (patch) yield [`${folder}/${PATCH_FILE}`, patch];
    if (log !== null) yield [`${folder}/${TEST_LOG}`, log];
    if (standing.endsWith("resolved"))
      yield [`${folder}/report.json`, json({ [trial.task]: reportOf(trial, symptom) })];
  }

  const standing = (...wanted: InstanceStatus[]): string[] =>
    [...standings].filter(([, each]) => wanted.includes(each)).map(([id]) => id);
  const troubled = (byEnvironment: boolean): string[] =>
    [...symptoms].filter(([, { isEnvironment }]) => isEnvironment === byEnvironment).map(([id]) => id);
  const groups = Object.entries({
    submitted: [...standings.keys()],
    completed: standing("resolved", "unresolved"),
    resolved: standing("resolved"),
    unresolved: standing("unresolved"),
    infra_failure: troubled(true),
    ambiguous_failure: troubled(false),
    empty_patch: standing("empty_patch"),
    error: standing("error"),
  });
  const summary = {
    total_instances: exported.tasks.length,
    ...Object.fromEntries(groups.map(([group, ids]) => [`${group}_instances`, ids.length])),
    ...Object.fromEntries(groups.map(([group, ids]) => [`${group}_ids`, ids.toSorted()])),
    incomplete_ids: exported.tasks.filter((id) => !standings.has(id)).sort(),
    failure_reasons: Object.fromEntries([...symptoms].map(([id, { reason }]) => [id, reason])),
    schema_version: 2,
  };
  yield [`${exported.author}.${runIdOf(exported)}.json`, json(summary)];
}

/** To that harness, a patch that does not apply or whose tests never end is an error. */
function instanceStatus({ status, detail }: StoredTrial): InstanceStatus {
  if (status === "passed") return "resolved";
  if (detail.patch === "empty") return "empty_patch";
  return detail.tests_status ? "unresolved" : "error";
}

function reportOf({ status, detail }: StoredTrial, symptom: ReturnType<typeof symptomOf>): object {
  const isValid = detail.valid_log !== false;
  const none = { success: [], failure: [] };
  return {
    patch_is_None: false,
    patch_exists: true,
    patch_successfully_applied: isValid,
    resolved: status === "passed",
    infra_failure: !isValid && Boolean(symptom?.isEnvironment),
    ...(isValid
      ? { tests_status: { ...(detail.tests_status as TestsStatus), FAIL_TO_FAIL: none, PASS_TO_FAIL: none } }
      : { infra_failure_reason: symptom?.reason }),
  };
}
