import { posix } from "node:path";
import { InputError } from "../core/errors.ts";
import type { Logger } from "../core/logger.ts";
import { type RepositorySettings, readRepositorySettings } from "../engine/config/repository-settings.ts";
import { isFile } from "../lib/parse/text-file.ts";
import { Errands } from "./agent-calls.ts";
import { type Change, touches } from "./history/changes.ts";
import type { Repository } from "./history/repository.ts";
import { affectedPackages } from "./recipes/affected.ts";
import type { Tested } from "./recipes/packages.ts";
import { type RepositoryOptions, type Site, withWorkshop } from "./repository-context.ts";
import { accountOf, type Proof, prove } from "./smoke-run.ts";

export const SETTINGS_FILE = "holdout.toml";

async function isAtHead(repository: Repository, path: string): Promise<boolean> {
  return (
    path === "." || (await repository.attempt(["cat-file", "-e", `${repository.head}:${path}`])).code === 0
  );
}

/** A project that HEAD lacks is no error, since earlier commits may have it. */
export async function readSettings(
  repository: Repository,
  file: string | undefined,
  log: Logger,
): Promise<RepositorySettings> {
  const settings = readRepositorySettings(file, log);
  for (const { path } of [settings, ...settings.projects])
    if (!(await isAtHead(repository, path)))
      log.warn(
        `${file}: path = "${path}" is no folder at HEAD. Name it from the repository's top, unless only earlier commits have it.`,
      );
  return settings;
}

/** `--path`, with each folder named as git does. */
export async function checkPaths(repository: Repository, paths: string[] = []): Promise<string[]> {
  const folders = paths.map((path) =>
    posix.normalize(path.replace(`${repository.path}/`, "")).replace(/\/$/, ""),
  );
  if (folders.includes(".")) return [];
  for (const folder of folders) {
    if (!(await isAtHead(repository, folder)))
      throw new InputError(
        `--path ${folder}: HEAD of ${repository.path} has no such folder. Name it from the repository's top.`,
      );
  }
  return folders;
}

export function unknownBuild({ path }: Repository): InputError {
  return new InputError(
    `${path}: its build is unknown. No tests for pytest, node:test, Vitest, Jest, Mocha, Go, Cargo, Maven or Gradle were found at HEAD.
Add -a AGENT to have an agent write the recipe, or name any command that writes JUnit XML in ${SETTINGS_FILE}:
  [repository]
  test = "./run-tests --junit {report}"`,
  );
}

export function failingSuite({ path }: Repository, proofs: Proof[], more: string): InputError {
  return new InputError(
    `${path}: ${proofs.map(accountOf).join("\n")}
Mend the tests and commit, or check out a commit where they pass. If they need another recipe, set install, build, test or env under [repository] in ${SETTINGS_FILE}, or add -a AGENT to have one written. ${more}`,
  );
}

/** The agent that `-a` names, if it names one. */
export function errandsOf({
  agent,
  model,
  sandbox,
  config,
  budget,
  signal,
}: RepositoryOptions): Errands | undefined {
  if (!agent && !model) return undefined;
  const own = config !== undefined && isFile(config) ? config : undefined;
  return new Errands({
    agents: [agent ?? "builtin"],
    models: model ? [model] : [],
    sandbox,
    config: own,
    budget,
    signal,
  });
}

function trying({ sandboxes }: Site, { recipe, folder }: Tested): string {
  return `Trying ${recipe.runner}${folder === "." ? "" : ` in ${folder}`} at HEAD, in ${sandboxes.name}`;
}

/** Runs every package's whole suite at HEAD. */
export function proveAll(
  site: Site,
  settings: RepositorySettings,
  options: RepositoryOptions,
): Promise<Proof[]> {
  return withWorkshop(site, settings, options, async (planner, validator) => {
    const packages = await planner.packagesAt(site.repository.head);
    const proofs: Proof[] = [];
    for (const tested of packages.all(await checkPaths(site.repository, options.paths))) {
      options.log.info(trying(site, tested));
      proofs.push(await prove(planner, validator, packages, tested));
    }
    return proofs;
  });
}

/** In a monorepo, one package that cannot run here should not stop the others from being mined. */
const MOST_TRIED = 3;
const MOST_CHANGES_READ = 20;

/** Before hours go into a history, runs at HEAD what the latest changes affect, until some test passes. */
export function proveSome(
  site: Site,
  settings: RepositorySettings,
  changes: Change[],
  options: RepositoryOptions,
): Promise<Proof[]> {
  return withWorkshop(site, settings, options, async (planner, validator) => {
    const packages = await planner.packagesAt(site.repository.head);
    const all = packages.all(await checkPaths(site.repository, options.paths));
    const latest = changes.filter((change) => touches(change, "test")).slice(0, MOST_CHANGES_READ);
    const changedIn = new Map<Tested, string[] | undefined>();
    for (const files of latest.map((change) => change.files.map(({ path }) => path)))
      for (const tested of affectedPackages(packages, files))
        if (all.includes(tested) && !changedIn.has(tested)) changedIn.set(tested, files);
    const proofs: Proof[] = [];
    for (const tested of [...new Set([...changedIn.keys(), ...all])].slice(0, MOST_TRIED)) {
      options.log.info(trying(site, tested));
      proofs.push(await prove(planner, validator, packages, tested, changedIn.get(tested)));
      if (proofs.some(({ passed }) => passed > 0)) break;
    }
    return proofs;
  });
}
