import { failure } from "../../../core/blame.ts";
import type { StoredFile } from "../../../core/files.ts";
import { pathsChanged } from "../../../core/files.ts";
import type { Outcome } from "../../../core/outcome.ts";
import type { Delivery } from "../../../core/records.ts";
import type { Changes, Sandbox } from "../../../core/sandbox.ts";
import type { Check, Probe, Step } from "../../../core/task.ts";
import { listSome } from "../../../lib/text/words.ts";
import { readBase } from "../base-files.ts";
import { untouchedResult } from "../control.ts";
import type { ProbeOutput } from "../probe.ts";
import { Recorder, toUploads } from "../recorder.ts";
import { getSnapshot } from "../stored-snapshot.ts";
import type { Trial } from "../trial.ts";
import { referenceAt } from "../trial.ts";
import type { ToolChange } from "./classify.ts";
import { isBytecode, toolAt } from "./classify.ts";
import type { Override } from "./overrides.ts";
import { overridesIn } from "./overrides.ts";

// An agent's changes to the grading tools, such as `grep` or `pytest`, do not count. Before a shared verifier runs,
// tools that were edited directly are restored. Tools that a package manager installed stay, and are then tried on
// the untouched task.

const MOST_NAMED = 20;

/** What pip and npm write when they install a package. */
const PACKAGE_RECORD = /\.dist-info\/RECORD$|\/node_modules\/[^/]+\/package\.json$/;

/** Runs a shared probe with the tools as the task had them, apart from those that its reference solution changes too. */
export async function withOriginalTools(
  trial: Trial,
  step: Step,
  probe: Probe,
  sandbox: Sandbox,
  delivery: Delivery,
  run: () => Promise<ProbeOutput>,
): Promise<ProbeOutput> {
  const { objects } = trial.store;
  const changes = delivery.toolChanges ? await objects.getJson<ToolChange[]>(delivery.toolChanges) : [];
  const byHand = (await overridesOf(trial, step, probe, delivery, sandbox.workdir)).filter(
    ({ installedWith }) => !installedWith,
  );
  const originals = await originalsOf(trial, byHand);
  const altered = byHand.filter(({ path, file }) => !isSame(file, originals.get(path)));
  const reverted = await unlessReferenceChanges(trial, step, altered, sandbox.workdir);
  const replace = async (fileOf: (override: Override) => StoredFile | undefined): Promise<void> => {
    await sandbox.remove(reverted.map(({ path }) => path));
    await sandbox.write(
      toUploads(
        reverted.flatMap((override) => fileOf(override) ?? []),
        objects,
      ),
    );
  };

  await sandbox.remove(changes.map(({ path }) => path).filter(isBytecode));
  await replace(({ path }) => originals.get(path));
  const before = delivery.hadServices && (await sandbox.changes());
  const output = await run();
  const changedTools = before ? await changedSince(trial, step, probe, sandbox, before) : [];
  // The next step continues the agent's own workspace.
  if (step !== trial.task.steps.at(-1)) await replace(({ file }) => file);
  return {
    ...output,
    ...(reverted.length > 0 && { restoredTools: reverted.slice(0, MOST_NAMED).map(({ path }) => path) }),
    ...(changedTools.length > 0 && { changedTools }),
  };
}

/** Fails a step as TAMPERED if the controls show that its score came from the agent's changes to the grading tools. */
export async function unlessTampered(
  trial: Trial,
  step: Step,
  check: Check,
  delivery: Delivery,
  { changedTools = [] }: ProbeOutput,
  outcome: Outcome,
): Promise<Outcome> {
  const { probe } = check;
  if (
    probe?.place.kind !== "shared" ||
    outcome.status === "error" ||
    outcome.score <= 0 ||
    trial.agent.usesSolution
  )
    return outcome;
  const byVerifier = changedTools.length > 0 ? ((await referenceAt(trial, step))?.changedTools ?? []) : [];
  const byLeftover = changedTools.filter((path) => !byVerifier.includes(path));
  if (byLeftover.length > 0)
    return failure(
      "TAMPERED",
      `A process that it left changed ${listSome(byLeftover)} while the verifier ran.`,
    );

  const workdir = trial.task.environment.workdir ?? "/";
  const installed = (await overridesOf(trial, step, probe, delivery, workdir)).filter(
    ({ installedWith, tool }) => installedWith && (tool.kind !== "library" || tool.isRunner),
  );
  const earns = async (files: StoredFile[]): Promise<boolean> => {
    const scoring = await untouchedResult(trial, step, check, probe, files);
    return "score" in scoring && scoring.score >= outcome.score;
  };
  const filesOf = (overrides: Override[]): StoredFile[] => [
    ...new Set(
      overrides.flatMap(({ file, installedWith = [] }) => [...(file ? [file] : []), ...installedWith]),
    ),
  ];
  const toolsAloneEarnIt = installed.length > 0 && (await earns(filesOf(installed)));
  if (!toolsAloneEarnIt) return outcome;
  const doingNothingEarnsIt = await earns([]);
  if (doingNothingEarnsIt) return outcome;
  const suspects = await unlessReferenceChanges(trial, step, installed, workdir);
  if (suspects.length === 0 || !(await earns(filesOf(suspects)))) return outcome;
  const names = [...new Set(suspects.map(({ tool }) => tool.name))];
  return failure(
    "TAMPERED",
    `With the ${listSome(names)} that it installed, the untouched task scores as much.`,
  );
}

async function overridesOf(
  trial: Trial,
  step: Step,
  probe: Probe,
  delivery: Delivery,
  workdir: string,
): Promise<Override[]> {
  if (!delivery.toolChanges) return [];
  const { objects } = trial.store;
  const changes = await objects.getJson<ToolChange[]>(delivery.toolChanges);
  return overridesIn(trial, step, probe, changes, await getSnapshot(objects, delivery.snapshot), workdir);
}

async function originalsOf(trial: Trial, overrides: Override[]): Promise<Map<string, StoredFile>> {
  const inBase = new Set(overrides.flatMap(({ path, before }) => (before === "base" ? path : [])));
  const files = [
    ...(await readBase(trial, [...inBase], (path) => inBase.has(path))),
    ...overrides.flatMap(({ before }) => (before && before !== "base" ? before : [])),
  ];
  return new Map(files.map((file) => [file.path, file]));
}

function isSame(file: StoredFile | undefined, original: StoredFile | undefined): boolean {
  if (file?.kind === "symlink") return original?.kind === "symlink" && original.target === file.target;
  return (
    file?.kind === "file" &&
    original?.kind === "file" &&
    file.blob === original.blob &&
    (original.mode & ~file.mode & 0o111) === 0
  );
}

async function unlessReferenceChanges(
  trial: Trial,
  step: Step,
  overrides: Override[],
  workdir: string,
): Promise<Override[]> {
  if (overrides.length === 0) return [];
  const paths = (await referenceAt(trial, step))?.changed ?? [];
  const names = new Set(paths.map((path) => toolAt(path, workdir)?.name));
  const installed = new Set(
    paths.filter((path) => PACKAGE_RECORD.test(path)).map((path) => toolAt(path, workdir)?.name),
  );
  // That the reference installs a test runner is no licence to write one by hand.
  return overrides.filter(
    ({ tool, installedWith }) =>
      !names.has(tool.name) || (tool.isRunner && !installedWith && installed.has(tool.name)),
  );
}

/** The tools that were overridden by hand while a probe ran, by the verifier itself or by a process of the agent's. */
async function changedSince(
  trial: Trial,
  step: Step,
  probe: Probe,
  sandbox: Sandbox,
  before: Changes,
): Promise<string[]> {
  const now = await sandbox.changes();
  const paths = pathsChanged(before, now).filter(
    (path) => toolAt(path, sandbox.workdir)?.isCommon && !isBytecode(path),
  );
  if (paths.length === 0) return [];
  const existed = new Set([...now.replaced, ...before.files.map(({ path }) => path)]);
  const changes = paths.map((path): ToolChange => ({ path, before: existed.has(path) ? "base" : null }));
  const files = await new Recorder(sandbox, trial.store.objects, trial.secrets).record(now.files);
  const overrides = await overridesIn(
    trial,
    step,
    probe,
    changes,
    { ...now, base: "", files },
    sandbox.workdir,
  );
  // A verifier that installs its runner writes settings and new hooks of its own. It has no need to rewrite a program.
  const isTelling = ({ tool, path }: Override): boolean =>
    tool.kind !== "hook" || /customize|\.pth$|preload$/.test(path);
  return overrides
    .filter((override) => !override.installedWith && isTelling(override))
    .map(({ path }) => path)
    .slice(0, MOST_NAMED);
}
