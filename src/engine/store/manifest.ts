import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../core/errors.ts";
import { VERSION } from "../../lib/os/package.ts";
import { parseJson } from "../../lib/parse/json.ts";

/** Format 2 has placeholders for secrets, in commands and in objects. It reads format 1 as it is. */
export const RUN_FORMAT = 2;

export const MANIFEST = "run.json";
export const JOURNAL = "journal.jsonl";

export function isRunFolder(path: string): boolean {
  return existsSync(join(path, MANIFEST)) && existsSync(join(path, JOURNAL));
}

/** The settings of each command that added trials to a run, oldest first. Throws unless it is a run that can be read. */
export function readCommands(path: string): object[] {
  return readManifest(path).commands;
}

/** The version of the rule that the trial ids in this folder follow. It may be a folder that has no run yet. */
export function readIdRule(path: string): 1 | 2 {
  return isRunFolder(path) ? readManifest(path).ids : 2;
}

function readManifest(path: string): { commands: object[]; ids: 1 | 2 } {
  const printed = 'Name the folder that "holdout run" printed.';
  if (!existsSync(path)) throw new InputError(`${path}: there is no such folder. ${printed}`);
  if (!isRunFolder(path)) {
    const inside = statSync(path).isDirectory()
      ? readdirSync(path).findLast((name) => isRunFolder(join(path, name)))
      : undefined;
    const advice = inside ? `Name a run inside it, such as ${join(path, inside)}.` : printed;
    throw new InputError(
      `${path}: this is not a run folder, since it lacks ${MANIFEST} or ${JOURNAL}. ${advice}`,
    );
  }
  const file = join(path, MANIFEST);
  const {
    format,
    commands,
    ids = format,
  } = (parseJson(readFileSync(file, "utf8").trim()) ?? {}) as Record<string, unknown>;
  if (typeof format !== "number")
    throw new InputError(
      `${file}: this is not JSON with a "format". Restore it, or write {"format": ${RUN_FORMAT}} in it.`,
    );
  if (format > RUN_FORMAT)
    throw new InputError(
      `${file}: the run has format ${format}, and this Holdout reads up to ${RUN_FORMAT}. Upgrade Holdout.`,
    );
  return { commands: Array.isArray(commands) ? commands : [], ids: ids === 1 ? 1 : 2 };
}

export function writeCommands(path: string, commands: object[]): void {
  const latest = commands.filter(
    (command, index) =>
      !commands.slice(index + 1).some((later) => JSON.stringify(later) === JSON.stringify(command)),
  );
  const draft = join(path, `${MANIFEST}.new`);
  writeFileSync(
    draft,
    `${JSON.stringify({ format: RUN_FORMAT, ids: readIdRule(path), holdout: VERSION, commands: latest }, null, 2)}\n`,
    { flush: true },
  );
  renameSync(draft, join(path, MANIFEST));
}

/** A folder below `runs/`, named by the local time. */
export function newRunPath(prefix = ""): string {
  const now = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString();
  const name = `${prefix}${now.slice(0, 10)}-${now.slice(11, 19).replaceAll(":", "")}`;
  for (let copy = 1; ; copy++) {
    const path = join("runs", copy === 1 ? name : `${name}-${copy}`);
    if (!existsSync(path)) return path;
  }
}
