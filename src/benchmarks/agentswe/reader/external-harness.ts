import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import type { ExternalHarness } from "../../../core/commission.ts";
import { shellQuote } from "../../../lib/os/programs.ts";
import { parseJson } from "../../../lib/parse/json.ts";
import { isFile, readText } from "../../../lib/parse/text-file.ts";
import { scriptText } from "../../../lib/text/script-file.ts";
import externalHarnessSh from "./external-harness.sh?raw";
import handBackPy from "./hand_back.py?raw";
import handBackSh from "./hand-back.sh?raw";
import { HOST_ENV, repositoryOf, settingIn } from "./hooks.ts";
import { readJson } from "./json-file.ts";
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
  const editions = { [LITE.dataset]: { AGENTSWE_PROFILE: LITE.profile } };
  if (layout.manifest.family !== "editing") return { command, agents: ["codex"], editions };
  return {
    command: scriptText(handBackSh, {
      HAND_BACK: shellQuote(scriptText(handBackPy)),
      RUN: shellQuote(command),
    }),
    handsBack: { variables: Object.keys(HOST_ENV) },
    editions,
  };
}

const imagesSchema = z.object({ images: z.object({ "builder-codex": z.object({ tag: z.string() }) }) });

/** The image that `agentswe setup` builds for every builder. */
export function builderImageOf(layout: Layout): string | undefined {
  const path = join(repositoryOf(layout), "images/images.json");
  return isFile(path) ? readJson(path, imagesSchema).images["builder-codex"].tag : undefined;
}

export function externalHarnessNeeds(layout: Layout): HostRequirement[] {
  const harness = {
    what: "its own harness",
    met: isFile(join(repositoryOf(layout), "agentswe/cli.py")),
    advice: `Use a whole copy of the repository, and run "agentswe setup ${layout.name}" in it.`,
  };
  const hasSetup = isFile(join(repositoryOf(layout), "agentswe/setup.py"));
  return [harness, ...hostNeeds(layout), ...(hasSetup ? setupNeeds(layout) : [])];
}

const SEARCH = ["AGENTSWE_SEARCH_BASE_URL", "AGENTSWE_SEARCH_API_KEY"];
const stateSchema = z.object({ tasks: z.record(z.string(), z.unknown()) });

/** What `agentswe run` refuses to start without. Of its settings, Holdout passes on only those in `HOST_ENV`. */
function setupNeeds(layout: Layout): HostRequirement[] {
  const repository = repositoryOf(layout);
  const dotEnv = join(repository, ".env");
  const home = process.env.AGENTSWE_HOME || settingIn(dotEnv, "AGENTSWE_HOME") || "~/.local/share/agentswe";
  const state = textOf(resolve(repository, home.replace(/^~/, homedir()), "state/setup.json"));
  const setUp = {
    what: "agentswe setup",
    met: layout.name in (stateSchema.safeParse(parseJson(state)).data?.tasks ?? {}),
    advice: `Run "python3 -m agentswe setup ${layout.name}" in ${repository}, and export AGENTSWE_HOME if it is not ${home}.`,
  };
  const search = (layout.manifest.tier === "T2" ? SEARCH : []).map((what) => ({
    what,
    met: settingIn(dotEnv, what) !== undefined,
    advice: `Set it in ${dotEnv}.`,
  }));
  return [setUp, ...search];
}

function textOf(path: string): string {
  return isFile(path) ? readText(path) : "";
}
