import { MINED_START } from "../../benchmarks/shared/harbor/setup.ts";
import { gatherProblems, InputError } from "../../core/errors.ts";
import type { Upload } from "../../core/files.ts";
import type { Logger } from "../../core/logger.ts";
import type { Variant } from "../../core/variant.ts";
import { packUploads } from "../../lib/os/archive.ts";
import { shellQuote } from "../../lib/os/programs.ts";
import { gather } from "../../lib/streams.ts";
import { FOREIGN_PATH, GUIDANCE_PATH } from "../../lib/text/guidance-paths.ts";
import { scriptText } from "../../lib/text/script-file.ts";
import { GuidanceCommit } from "./guidance-commit.ts";
import replaceGuidanceSh from "./replace-guidance.sh?raw";

const ORIGINAL = "original";
const NONE = "none";
const ARCHIVE = ".holdout-guidance";

const REPLACE = scriptText(replaceGuidanceSh, {
  ARCHIVE,
  START: MINED_START,
  GUIDANCE: shellQuote(GUIDANCE_PATH),
  FOREIGN: shellQuote(FOREIGN_PATH),
});

/** `--guidance`, so that it means the same from any folder and after any later commit. */
export function pinGuidance(specs: string[]): Promise<string[]> {
  return gatherProblems(specs, async (spec) => {
    if (spec === ORIGINAL || spec === NONE) return spec;
    const { clone, hash } = await GuidanceCommit.find(spec);
    return `${clone}#${hash}`;
  });
}

/** Each combination of variants, with each guidance that `--guidance` names. The original is the ordinary run. */
export async function withGuidance(
  combinations: Variant[][],
  specs: string[],
  log: Logger,
): Promise<Variant[][]> {
  if (specs.length === 0) return combinations;
  const chosen = await gatherProblems(new Set(await pinGuidance(specs)), async (spec) =>
    spec === ORIGINAL ? [] : [spec === NONE ? await replacing(NONE, []) : await ofCommit(spec, log)],
  );
  return combinations.flatMap((variants) => chosen.map((guidance) => [...variants, ...guidance]));
}

async function ofCommit(spec: string, log: Logger): Promise<Variant> {
  const commit = await GuidanceCommit.find(spec);
  const short = commit.hash.slice(0, 9);
  const [files, uncommitted] = await Promise.all([commit.files(), commit.uncommitted()]);
  const advice = `The changes to ${uncommitted.slice(0, 3).join(", ")} are not committed, so no agent gets them. Commit them first.`;
  if (files.length === 0)
    throw new InputError(
      `--guidance: commit ${short} of ${commit.clone} has no AGENTS.md, CLAUDE.md, skills or rules. ${uncommitted.length > 0 ? advice : "Name another commit, or write --guidance none."}`,
    );
  if (uncommitted.length > 0) log.warn(advice);
  return replacing(short, files);
}

async function replacing(label: string, files: Upload[]): Promise<Variant> {
  const archive = await gather(packUploads(files));
  const setup = { files: { texts: { [ARCHIVE]: archive.toString("base64") } }, command: REPLACE };
  return {
    name: `guidance:${label}`,
    summary: "Other guidance takes the place of the task's own",
    editTask(task) {
      const [first, ...later] = task.steps;
      if (!first || first.setup || !task.environment.setup)
        throw new InputError(
          `${task.source}: --guidance replaces files in a repository that "holdout mine" laid out, and this task has none. Leave it out with --exclude, or add text with --prompt.`,
        );
      const steps = [{ ...first, setup }, ...later].map((step) => ({
        ...step,
        patch: step.patch && { ...step.patch, omitsGuidance: true },
      }));
      return { ...task, steps };
    },
  };
}
