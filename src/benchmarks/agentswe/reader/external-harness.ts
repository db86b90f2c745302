import { join } from "node:path";
import type { ExternalHarness } from "../../../core/commission.ts";
import { shellQuote } from "../../../lib/os/programs.ts";
import { isFile } from "../../../lib/parse/text-file.ts";
import { scriptText } from "../../../lib/text/script-file.ts";
import externalHarnessSh from "./external-harness.sh?raw";
import { repositoryOf } from "./hooks.ts";
import { type Layout, LITE } from "./layout.ts";
import { type HostRequirement, hostNeeds } from "./needs.ts";

/**
 * Whether it runs by AgentSWE's `run` and `result`. Each published Editing task has a controller of its own. Desktop
 * automation runs its deliveries among four containers, and BrowseComp beside a broker, on rows that it decrypts.
 */
export function usesExternalHarness({ folder, manifest, isPublished }: Layout): boolean {
  const hasOwnRunner = isFile(join(folder, "adapter/task-template/environment/candidate_runner.py"));
  return (
    isPublished && (manifest.family === "editing" || hasOwnRunner || manifest.encrypted_rows !== undefined)
  );
}

export function externalHarnessOf(layout: Layout): ExternalHarness {
  const command = scriptText(externalHarnessSh, {
    REPOSITORY: shellQuote(repositoryOf(layout)),
    TASK: layout.name,
  });
  return { command, agents: ["codex"], editions: { [LITE.dataset]: { AGENTSWE_PROFILE: LITE.profile } } };
}

export function externalHarnessNeeds(layout: Layout): HostRequirement[] {
  const harness = {
    what: "its own harness",
    met: isFile(join(repositoryOf(layout), "agentswe/cli.py")),
    advice: `Use a whole copy of the repository, and run "agentswe setup ${layout.name}" in it.`,
  };
  return [harness, ...hostNeeds(layout)];
}
