import { resolve } from "node:path";
import { type Placement, WORKSPACE } from "../../../core/commission.ts";
import type { Env } from "../../../core/task.ts";
import { isFile, readText } from "../../../lib/parse/text-file.ts";
import { scriptText } from "../../../lib/text/script-file.ts";
import callWithFlagsPy from "./call_with_flags.py?raw";
import type { Case, Layout } from "./layout.ts";
import type { HostRequirement } from "./needs.ts";

/** Where a published task's code from outside `evaluator/` stands, and the files that are written for it. */
export const HOOK = `${WORKSPACE.root}/hook`;
export const NOTES = `${WORKSPACE.root}/notes`;

/** What reads a case's output, and how it reports. */
export interface Evaluator {
  scorer: "printed" | "validator" | "controller";
  /** How messages call it. */
  name: string;
  command(each: Case): string;
  /** Folders of this machine, by where they are placed. */
  code?: Record<string, string>;
  /** Scripts of Holdout's that the commands use, by their names in `NOTES`. */
  notes?: Record<string, string>;
  /** What each case gives the delivery, beside its own folder. */
  inputs?: Placement[];
  /** As in `CaseRun`. */
  fixture?(each: Case): string;
  judging?(each: Case): string;
  env?: Env;
  onHost?: true;
  timeoutSec?: number;
  needs: HostRequirement[];
}

export const CALL_WITH_FLAGS = { "call_with_flags.py": scriptText(callWithFlagsPy) };

export const CREDENTIALS = "AGENTSWE_CREDENTIAL_FILE";

/** The value that a file of `NAME=VALUE` lines gives that name, if it is there and gives one. */
export function settingIn(path: string, name: string): string | undefined {
  const line = new RegExp(`^(?:export )?${name} *= *["']?([^"'#\\n]*[^"'#\\s])`, "m");
  return isFile(path) ? line.exec(readText(path))?.[1] : undefined;
}

/** Variables that have this machine's values, and are empty where it has none. */
export function fromThisMachine(names: string[]): Env {
  return Object.fromEntries(names.map((name) => [name, `\${${name}:-}`]));
}

/** Those by which AgentSWE's own code finds Docker and what its `setup` has built. */
export const HOST_ENV = fromThisMachine([
  "HOME",
  "DOCKER_HOST",
  "AGENTSWE_HOME",
  "AGENTSWE_PROFILE",
  CREDENTIALS,
]);

/** The repository that a published task's folder is in. */
export function repositoryOf({ folder }: Layout): string {
  return resolve(folder, "../../..");
}
