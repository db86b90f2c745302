import { resolve } from "node:path";
import { WORKSPACE } from "../../../core/commission.ts";
import type { Env } from "../../../core/task.ts";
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
  notes?(each: Case): Record<string, string>;
  env?: Env;
  onHost?: true;
  needs: HostRequirement[];
}

export const CREDENTIALS = "AGENTSWE_CREDENTIAL_FILE";

/** Variables of this machine by which AgentSWE's own code finds Docker and what its `setup` has built. */
export const HOST_ENV: Env = Object.fromEntries(
  ["HOME", "DOCKER_HOST", "AGENTSWE_HOME", "AGENTSWE_PROFILE", CREDENTIALS].map((name) => [
    name,
    `\${${name}:-}`,
  ]),
);

/** The repository that a published task's folder is in. */
export function repositoryOf({ folder }: Layout): string {
  return resolve(folder, "../../..");
}

/** Each published script takes its own choice of flags, which is read from its source. */
export function flagsFor(
  source: string,
  values: Record<string, string | undefined>,
): { words: string; missingFlags: string[] } {
  const spelt = [...source.matchAll(/add_argument\(\s*["']--([\w-]+)["']([^\n]*)/g)].map(
    ([, flag = "", rest = ""]) => ({
      flag,
      isRequired: /required\s*=\s*True/.test(rest),
    }),
  );
  // Some declare them in a loop over their names.
  const looped = [...source.matchAll(/for \w+ in [([]([^)\]]*)[)\]]:\s*\w+\.add_argument\(/g)]
    .flatMap(([, names = ""]) => names.match(/\w[\w-]*/g) ?? [])
    .map((flag) => ({ flag, isRequired: true }));
  const declared = [...spelt, ...looped];
  return {
    words: declared.flatMap(({ flag }) => (values[flag] ? [`--${flag} ${values[flag]}`] : [])).join(" "),
    missingFlags: declared.flatMap(({ flag, isRequired }) =>
      isRequired && !values[flag] ? [`--${flag}`] : [],
    ),
  };
}

export function scriptRequirements(script: string, missingFlags: string[]): HostRequirement[] {
  const advice = `${script} takes ${missingFlags.join(" and ")}, which only that can give. Set evaluate in a commission.toml.`;
  return missingFlags.length > 0 ? [{ what: "its own harness", met: false, advice }] : [];
}
