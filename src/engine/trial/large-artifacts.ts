import { posix } from "node:path";
import { hiddenBy, isUnder, isWithin, type ListedFile, type StoredFile } from "../../core/files.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import type { Step } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { shellQuote } from "../../lib/os/programs.ts";
import { readBase, withUntouchedSandbox } from "./base-files.ts";
import { excluder } from "./exclude.ts";
import { linksIn, staysWithin } from "./links.ts";
import { relativeTo } from "./recorder.ts";
import type { BaseListing, Trial } from "./trial.ts";

const LARGE = { files: 1000, bytes: 32 * 2 ** 20 };

/** The rest of an artifact is what this base has at its source, less the `dropped` paths. */
export interface OnBase {
  digest: string;
  dropped: string[];
}

export interface ArtifactListing {
  listed: ListedFile[];
  /** The base's links that still stand. */
  links?: Map<string, string>;
  onBase?: OnBase;
}

/** Lists an artifact whole, or only by its changes where it is a large folder that the verifier has already. */
export class LargeArtifacts {
  readonly #trial: Trial;
  readonly #step: Step;
  readonly #sandbox: Sandbox;
  readonly #base: string;

  constructor(trial: Trial, step: Step, sandbox: Sandbox, base: string) {
    this.#trial = trial;
    this.#step = step;
    this.#sandbox = sandbox;
    this.#base = base;
  }

  async list(source: string, exclude: string[]): Promise<ArtifactListing> {
    const { baseListings } = this.#trial;
    const key = digestOf([this.#base, source, exclude]);
    const whole = baseListings.has(key) ? undefined : await this.#sandbox.list([source]);
    if (!whole || isLarge(whole)) {
      const isOfUse = await this.#verifiersShareBase();
      if (isOfUse && !baseListings.has(key)) baseListings.set(key, listBase(this.#trial, source, exclude));
      const found = isOfUse && (await baseListings.get(key));
      const changes = found && (await this.#changesTo(found));
      if (changes) return changes;
    }
    return { listed: whole ?? (await this.#sandbox.list([source])) };
  }

  /** A check with no probe, or one that looks for a file first, has its scorer read the artifact itself. */
  async #verifiersShareBase(): Promise<boolean> {
    const { checks, tools = [] } = this.#step;
    for (const { probe } of [...checks, ...tools]) {
      if (!probe || probe.needs) return false;
      if (probe.place.kind === "shared") continue;
      if ((await this.#trial.sandboxes.prepare(probe.place.environment)).digest !== this.#base) return false;
    }
    return true;
  }

  async #changesTo({ folder, links: given, excluded }: BaseListing): Promise<ArtifactListing | null> {
    const source = folder.path;
    const changes = await this.#sandbox.changes();
    const hidden = hiddenBy(changes);
    if (isUnder(source, hidden)) return null;
    const own = changes.files.filter(({ path }) => isWithin(path, source));
    // A link that became a folder is not among the hidden, since a folder merges with a folder.
    for (const { path } of own) if (given.has(path)) hidden.add(path);
    const links = new Map([...given].filter(([path]) => !isUnder(path, hidden)));
    const all = new Map([...links, ...linksIn(own)]);
    const dropped = [
      ...[...hidden].filter((path) => isWithin(path, source)),
      ...excluded,
      ...[...links.keys()].filter((path) => !staysWithin(path, source, all)),
    ];
    return { listed: [folder, ...own], links, onBase: { digest: this.#base, dropped } };
  }
}

function isLarge(files: ListedFile[]): boolean {
  const bytes = files.reduce((sum, file) => sum + (file.kind === "file" ? file.size : 0), 0);
  return files.length > LARGE.files || bytes > LARGE.bytes;
}

/**
 * `null` if the artifact must be stored whole. That is also so if the base does not start, which the verifier will
 * report.
 */
function listBase(trial: Trial, source: string, exclude: string[]): Promise<BaseListing | null> {
  let hasStarted = false;
  return withUntouchedSandbox(trial, async (sandbox) => {
    hasStarted = true;
    const files = await sandbox.list([source]);
    const folder = files.find(({ path, kind }) => path === source && kind === "directory");
    const matches = excluder(exclude);
    const isExcluded = (path: string): boolean => matches(posix.relative(source, path));
    if (!folder || !isLarge(files) || isExcluded(source)) return null;
    // Changes are known by their real paths, so no link may lead to the source.
    const script = `cd ${shellQuote(source)} && [ "$(pwd -P)" = ${shellQuote(source)} ]`;
    const exit = await sandbox.run({ script, user: "root", timeoutSec: 60 });
    if (exit.kind !== "exited" || exit.code !== 0) return null;
    const paths = exclude.length > 0 ? files.map(({ path }) => path) : [];
    const excluded = paths.filter((path) => isExcluded(path) && !isExcluded(posix.dirname(path)));
    return { folder, links: linksIn(files), excluded };
  }).catch((error) => {
    if (hasStarted) throw error;
    return null;
  });
}

/** The artifact with the base's files added, for a verifier whose base is no longer the agent's. */
export async function withBaseFiles<Artifact extends { source: string; files: StoredFile[] }>(
  trial: Trial,
  artifact: Artifact,
  { dropped }: OnBase,
): Promise<Artifact> {
  const { source, files } = artifact;
  const gone = new Set(dropped);
  const rest = await readBase(trial, [source], (path) => !isUnder(path, gone));
  const stored = rest.filter((file) => file.kind !== "file" || file.blob);
  const byPath = new Map([...relativeTo(source, stored), ...files].map((file) => [file.path, file]));
  return { ...artifact, files: [...byPath.values()], onBase: undefined };
}
