import { join } from "node:path";
import type { Handover } from "../../../core/commission.ts";
import { shellQuote } from "../../../lib/os/programs.ts";
import { isFile } from "../../../lib/parse/text-file.ts";
import { repositoryOf } from "./hooks.ts";
import type { Layout } from "./layout.ts";
import { hostNeeds, type Need } from "./needs.ts";

/** Each published Editing task has a controller of its own, so it runs by AgentSWE's `run` and `result`. */
export function isHandedOver({ manifest, isPublished }: Layout): boolean {
  return isPublished && manifest.family === "editing";
}

export function handoverOf(layout: Layout): Handover {
  const command = `set -eo pipefail
cd ${shellQuote(repositoryOf(layout))}
if [ -n "$HOLDOUT_MODEL" ]; then export AGENTSWE_BUILDER_MODEL=$HOLDOUT_MODEL; fi
if [ -n "$HOLDOUT_EFFORT" ]; then export AGENTSWE_BUILDER_EFFORT=$HOLDOUT_EFFORT; fi
started=$(python3 -B -m agentswe run ${layout.name} --builder codex)
id=$(printf %s "$started" | sed -n 's/.*"run_id": *"\\([^"]*\\)".*/\\1/p')
echo "Its run is $id" >&2
pause=1
until result=$(python3 -B -m agentswe result "$id"); do
  [ "$result" = "run has not finished" ] || break
  sleep $pause; pause=$((pause < 30 ? pause * 2 : 30))
done
printf %s "$result"`;
  return { command, agents: ["codex"] };
}

export function handoverNeeds(layout: Layout): Need[] {
  const harness = {
    what: "its own harness",
    met: isFile(join(repositoryOf(layout), "agentswe/cli.py")),
    wayOut: `Use a whole copy of the repository, and run "agentswe setup ${layout.name}" in it.`,
  };
  return [harness, ...hostNeeds(layout)];
}
