import { z } from "zod";
import type { SkipsBroken } from "../../../core/benchmark.ts";
import { PATHS } from "../../../core/paths.ts";
import { PATCH_FILE } from "../../../core/submission.ts";
import type { Check, Env, Environment, Resources, Step, Task } from "../../../core/task.ts";
import { shellQuote } from "../../../lib/os/programs.ts";
import { list } from "../../../lib/parse/dataset/cells.ts";
import { assertDistinct, type Row, readEach, skipsRowBy } from "../../../lib/parse/dataset/row.ts";
import { readRows } from "../../../lib/parse/dataset/rows.ts";
import { expecting } from "../../../lib/parse/toml-file.ts";
import { APPLYING, GRADE_COMMAND, type GradingScriptOptions, gradingFiles } from "./grading.ts";
import { patchedPaths } from "./patch.ts";
import { ACTIVATE, collectPatchScript, DELIVERED_PATCH, prepareImageScript } from "./workspace.ts";

// Shared by the benchmarks whose rows ask for a patch to a repository in an image.

export const REFERENCE_PATCH = "reference.patch";

/** Images run to several gigabytes. */
const PULL_SEC = 3600;

const word = (pattern: RegExp, what: string, example: string): z.ZodType<string> =>
  z.preprocess(
    (value) => (typeof value === "string" || typeof value === "number" ? String(value).trim() : value),
    z.string(expecting(what, example)).regex(pattern, expecting(what, example)),
  );

/** Values that become parts of paths and commands. */
export const CELLS = {
  id: word(/^\w[^\s/\\]*$/, "a name without spaces or slashes", "pallets__flask-5014"),
  commit: word(/^\w[\w./^~-]*$/, "a commit's hash", "7ee9ceb71e868944a46e1ff00b506772a53a4f1d"),
  image: word(/^\w[\w./:@-]*$/, "an image's name", "owner/image:tag"),
  folder: word(/^\/.+$/, "an absolute path", "/testbed"),
  tests: list(z.string(expecting("text"))),
} as const;

export async function readInstances(
  path: string,
  read: (row: Row) => Task,
  skipsBroken?: SkipsBroken,
): Promise<Task[]> {
  const rows = await readRows(path);
  const skips = skipsRowBy("instance_id", skipsBroken);
  const tasks = readEach(rows, read, skips);
  assertDistinct(rows, "instance_id", skips);
  return tasks;
}

export interface Repository {
  image: string;
  workdir: string;
  resources?: Resources;
}

export interface PatchTask extends Repository, Pick<Task, "name" | "benchmark" | "source"> {
  labels: Record<string, string | number | boolean | undefined>;
  instruction: string;
  /** Bash that brings the repository to where the agent starts, and removes what it must not see. */
  history: string;
  /** Takes the place of the image's variables in the agent's sandbox. */
  env?: Env;
  agentTimeoutSec: number;
  reference: string | undefined;
  checks: Check[];
  gold?: Step["gold"];
}

/** The agent has no network, since every fix in these datasets is public. */
export function patchTask(parts: PatchTask): Task {
  const { name, benchmark, source, instruction, workdir, reference, checks, gold } = parts;
  const labels = Object.entries(parts.labels).filter(([, value]) => value !== undefined);
  const step: Step = {
    id: "main",
    instruction,
    agent: {
      user: "root",
      timeoutSec: parts.agentTimeoutSec,
      network: { mode: "no-network" },
      env: { BASH_ENV: ACTIVATE },
    },
    solution: reference === undefined ? undefined : solutionOf(reference),
    gold,
    collect: [{ command: collectPatchScript(workdir), user: "root", timeoutSec: 600 }],
    artifacts: [{ source: DELIVERED_PATCH, destination: PATCH_FILE, exclude: [] }],
    patch: { path: DELIVERED_PATCH, appliesTo: "files" },
    checks,
  };
  return {
    name,
    benchmark,
    source,
    labels: Object.fromEntries(labels.map(([label, value]) => [label, String(value)])),
    environment: {
      ...environmentOf(parts, prepareImageScript(workdir, parts.history)),
      env: parts.env ?? {},
    },
    mcpServers: [],
    steps: [step],
    scoring: "final",
    variablePlaces: {},
  };
}

function solutionOf(reference: string): Step["solution"] {
  const script = `#!/bin/bash
${APPLYING}
apply ${PATHS.solution}/${REFERENCE_PATCH} >&2 || exit
for path in ${patchedPaths(reference).map(shellQuote).join(" ")}; do git add --force -- "$path" 2>/dev/null; done
exit 0
`;
  return { files: { texts: { "solve.sh": script, [REFERENCE_PATCH]: reference } }, env: {} };
}

/** What the scorer of every patch is told. */
export interface PatchScorerConfig {
  testPaths: string[];
  reference: string;
}

export interface PatchCheck<Data> extends Repository, Omit<GradingScriptOptions, "referencePaths"> {
  id: string;
  scorer: string;
  data: Data;
  reference: string | undefined;
  /** Placed in /tests. */
  files?: Record<string, string>;
  env?: Env;
  /** Whether the tests run on an empty patch too. */
  triesEmpty?: boolean;
}

/** Tests run in a fresh copy of the published image, with the network that their installs expect. */
export function patchCheck<Data extends object>(parts: PatchCheck<Data>): Check {
  const { id, scorer, data, testPaths, reference = "", timeoutSec, env = {} } = parts;
  const files = gradingFiles({ ...parts, referencePaths: patchedPaths(reference) });
  return {
    id,
    visibility: "held-out",
    scorer,
    data: { ...data, testPaths, reference } satisfies PatchScorerConfig,
    probe: {
      place: { kind: "sealed", environment: environmentOf(parts) },
      tests: [{ texts: { ...files, ...parts.files } }],
      command: GRADE_COMMAND,
      needs: parts.triesEmpty ? undefined : PATCH_FILE,
      user: "root",
      timeoutSec,
      network: { mode: "public" },
      env,
    },
  };
}

function environmentOf({ image, workdir, resources = {} }: Repository, script?: string): Environment {
  return {
    os: "linux",
    system: { kind: "image", name: image, preparation: script },
    workdir,
    users: [],
    env: {},
    network: { mode: "no-network" },
    resources,
    buildTimeoutSec: PULL_SEC,
  };
}

/** A statement, and then where the work is. */
export function instructionOf(statement: string, workdir: string, request: string): string {
  return `${statement.trim()}\n\n---\nThe repository is at ${workdir}. ${request}\n`;
}
