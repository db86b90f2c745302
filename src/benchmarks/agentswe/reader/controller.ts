import { readdirSync } from "node:fs";
import { join } from "node:path";
import { WORKSPACE } from "../../../core/commission.ts";
import { PATHS } from "../../../core/paths.ts";
import { shellQuote } from "../../../lib/os/programs.ts";
import { isFile, isFolder, readText } from "../../../lib/parse/text-file.ts";
import {
  CALL_WITH_FLAGS,
  CREDENTIALS,
  type Evaluator,
  HOOK,
  HOST_ENV,
  NOTES,
  repositoryOf,
} from "./hooks.ts";
import type { Case, Layout } from "./layout.ts";
import { type HostRequirement, hostNeeds, pythonNeeds } from "./needs.ts";

const ENDING = "_controller.py";
const PYTHON = '"${AGENTSWE_OSWORLD_PYTHON:-python3}"';

/** A published Optimization task's controller, which is kept outside its folder. */
export function controllerOf(layout: Layout): Evaluator {
  const code = join(repositoryOf(layout), "runners/optimization");
  const natives = join(code, "optimization_native");
  const name = (isFolder(natives) ? readdirSync(natives) : []).find(
    (each) => each.endsWith(ENDING) && layout.name.startsWith(each.replace(ENDING, "")),
  );
  if (!name) {
    const advice = `There is none for it in ${natives}. Use a whole copy of the repository, or set evaluate in a commission.toml.`;
    const needs = [{ what: "its controller", met: false, advice }, ...hostNeeds(layout)];
    return { scorer: "controller", name: natives, command: () => "false", needs };
  }

  const source = readText(join(natives, name));
  // A controller runs outside the sandbox only if it starts containers.
  const onHost = /docker|harbor/i.test(source);
  const flagsOf = (each: Case): string =>
    Object.entries(valuesFor(each, onHost))
      .flatMap(([name, value]) => (value ? [`${name}=${value}`] : []))
      .join(" ");
  const exports = Object.entries(layout.manifest.runner_config.env).map(
    ([key, value]) => `export ${shellQuote(`${key}=${value}`).replaceAll("{home}", `'"$AGENTSWE_HOME"'`)}\n`,
  );
  return {
    scorer: "controller",
    name: join(natives, name),
    code: { [HOOK]: code },
    notes: CALL_WITH_FLAGS,
    command: (each) =>
      `${exports.join("")}${PYTHON} ${NOTES}/call_with_flags.py ${HOOK}/optimization_native/${name} ${flagsOf(each)}`,
    ...(onHost && { onHost, env: HOST_ENV }),
    needs: onHost ? setupNeeds(layout) : pythonNeeds(layout),
  };
}

function valuesFor({ id, facts }: Case, onHost: boolean): Record<string, string | undefined> {
  const fact = (key: string): string | undefined =>
    facts[key] === undefined ? undefined : shellQuote(String(facts[key]));
  return {
    "case-id": id,
    "task-id": fact("upstream_id"),
    domain: fact("domain"),
    predictions: `${WORKSPACE.output}/predictions.jsonl`,
    "credential-file": onHost ? `"$${CREDENTIALS}"` : "/dev/null",
    "output-dir": PATHS.verifierLogs,
    "native-task": `${PATHS.tests}/native_tasks/${fact("upstream_id")}`,
    "expected-task-digest": fact("native_task_digest"),
    "jobs-dir": `${WORKSPACE.root}/jobs`,
    "vm-manifest": `${HOOK}/optimization_native/osworld_images/vm_manifest.json`,
    "runtime-python": PYTHON,
  };
}

function setupNeeds(layout: Layout): HostRequirement[] {
  return [
    ...hostNeeds(layout),
    {
      what: "AGENTSWE_HOME",
      met: isFolder(process.env.AGENTSWE_HOME ?? ""),
      advice: `Run "agentswe setup ${layout.name}", and export the folder that it filled.`,
    },
    {
      what: CREDENTIALS,
      met: isFile(process.env[CREDENTIALS] ?? ""),
      advice:
        "Export the path of a file that sets AGENTSWE_RUNTIME_API_KEY, for the controller's own broker.",
    },
  ];
}
