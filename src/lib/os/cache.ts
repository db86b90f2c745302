import { appendFileSync, existsSync, lstatSync, mkdirSync } from "node:fs";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { InputError, messageOf } from "../../core/errors.ts";
import { quietly } from "../quietly.ts";
import { isAbandoned, ownedName } from "./process-owner.ts";
import { which } from "./programs.ts";

export function cacheRoot(): string {
  const { HOLDOUT_CACHE, XDG_CACHE_HOME } = process.env;
  if (HOLDOUT_CACHE) return resolve(HOLDOUT_CACHE);
  const usual = resolve(snapFolder() || XDG_CACHE_HOME || join(homedir(), ".cache"), "holdout");
  const spare = join(tmpdir(), `holdout-cache-${process.getuid?.()}`);
  // A service account often has no home to write. In a shared folder, only a cache that is ours will do.
  return [usual, spare].find(isOurFolder) ?? usual;
}

/** Images are built from the cache, and Docker from a snap can read neither a hidden folder nor /tmp. */
function snapFolder(): string | undefined {
  const { PATH = "", HOLDOUT_DOCKER } = process.env;
  if (!PATH.includes("/snap/bin")) return undefined;
  const program = HOLDOUT_DOCKER?.includes("/") ? HOLDOUT_DOCKER : which(HOLDOUT_DOCKER || "docker");
  return program?.endsWith("/snap/bin/docker") ? join(homedir(), "snap/docker/common") : undefined;
}

function isOurFolder(path: string): boolean {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return lstatSync(path).uid === process.getuid?.();
  } catch {
    return false;
  }
}

/** A part of the cache. Only its owner may enter, since unpacked images hold setuid programs. */
export function cacheArea(name: string): string {
  const area = join(cacheRoot(), name);
  try {
    mkdirSync(area, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new InputError(
      `${area}: cannot create the cache (${messageOf(error)}). Set HOLDOUT_CACHE to a folder that you can write.`,
    );
  }
  return area;
}

type Remove = (path: string) => Promise<unknown>;

const removeFolder: Remove = (path) => rm(path, { recursive: true, force: true });

/** A new folder named after this process, so that `removeAbandonedScratch` can tell when it is abandoned. */
export async function scratchFolder(): Promise<string> {
  const folder = join(cacheArea("scratch"), ownedName());
  await mkdir(folder);
  return folder;
}

export async function withScratch<Value>(use: (folder: string) => Promise<Value>): Promise<Value> {
  const folder = await scratchFolder();
  try {
    return await use(folder);
  } finally {
    await removeFolder(folder);
  }
}

/** Removes what dead processes left behind. */
export async function removeAbandonedScratch(remove: Remove = removeFolder): Promise<void> {
  const area = cacheArea("scratch");
  const abandoned = (await readdir(area)).filter(isAbandoned);
  await Promise.allSettled(abandoned.map((name) => remove(join(area, name))));
}

/** The cache area where each process notes which entries it used, and for which runs, so that `clean` keeps them. */
export const USES = "uses";

export type Use = { entry: string } | { run: string };

const OWN_NOTES = ownedName();
const noted = new Set<string>();

function note(use: Use): void {
  const line = `${JSON.stringify(use)}\n`;
  quietly(() => {
    const notes = join(cacheArea(USES), OWN_NOTES);
    if (!noted.has(notes + line)) appendFileSync(notes, line);
    noted.add(notes + line);
  });
}

export function noteUse(area: string, key: string): void {
  note({ entry: `${area}/${key}` });
}

export function noteRun(run: string): void {
  note({ run });
}

/** A cached folder, filled on first use. It appears whole or not at all, also when processes race. */
export async function cachedFolder(
  area: string,
  key: string,
  fill: (folder: string) => Promise<unknown>,
  remove: Remove = removeFolder,
): Promise<string> {
  const folder = join(cacheArea(area), key);
  noteUse(area, key);
  if (existsSync(folder)) return folder;
  const draft = await scratchFolder();
  try {
    await fill(draft);
    await rename(draft, folder);
  } catch (error) {
    await remove(draft);
    if (!existsSync(folder)) throw error;
  }
  return folder;
}
