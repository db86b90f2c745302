import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import { openJudges } from "../engine/config/judges.ts";
import type { RepositorySettings } from "../engine/config/repository-settings.ts";
import { digestOf } from "../lib/digest.ts";
import { isFile } from "../lib/parse/text-file.ts";
import type { Errands } from "./agent-calls.ts";
import { recipeByAgent } from "./agent-recipe.ts";
import { chainCandidates } from "./chains/chains.ts";
import { mayChangeSourceAndTests } from "./history/changes.ts";
import { GitHub } from "./history/github.ts";
import { History } from "./history/history.ts";
import { Repository } from "./history/repository.ts";
import type { Kind, Mine } from "./kind.ts";
import { type DigHooks, dig, type Unfinished } from "./mining-loop.ts";
import { type MinedTask, type Rejected, Yard } from "./output-folder.ts";
import { foresightCandidates } from "./pairs/foresight.ts";
import { listPairs } from "./pairs/listing.ts";
import {
  openSite,
  type RepositoryOptions,
  type Site,
  usualParallel,
  type WorkshopOptions,
  withWorkshop,
} from "./repository-context.ts";
import {
  checkPaths,
  errandsOf,
  failingSuite,
  proveSome,
  readSettings,
  SETTINGS_FILE,
  unknownBuild,
} from "./settings.ts";
import { taskCandidates } from "./single.ts";
import { complaintOf } from "./smoke-run.ts";
import { Statements } from "./statements/statements.ts";
import { writeFiles } from "./tasks/files.ts";

const KINDS = {
  task: taskCandidates,
  foresight: foresightCandidates,
  chain: chainCandidates,
} satisfies Record<string, Kind>;

export interface MineOptions extends RepositoryOptions, WorkshopOptions, DigHooks {
  kind?: keyof typeof KINDS;
  out?: string;
  since?: string;
  /** The most tasks to have. */
  limit?: number;
  /** The most candidates to validate. */
  last?: number;
  fix?: string;
  judge?: string;
  export?: boolean;
  /** Whether the recipe must work at HEAD before anything is mined. */
  proof?: boolean;
}

export interface MineReport {
  format: 1;
  kind: string;
  out: string;
  sandbox: string;
  tasks: MinedTask[];
  rejected: Rejected[];
  unfinished: Unfinished[];
  /** Why it ended early, if it did. */
  stopped: string | null;
  /** Of this call. Validation is summed over all that ran at once, and takes in the installs and the tests. */
  seconds: { total: number; validation: number; installs: number; tests: number };
}

/** Turns a repository's history into tasks. What the folder already holds is kept, so calling it again resumes. */
export async function mine(options: MineOptions): Promise<MineReport> {
  const yard = new Yard(options.out ?? "holdout-tasks");
  const unlock = await yard.lock();
  return mineInto(yard, options).finally(unlock);
}

async function mineInto(yard: Yard, options: MineOptions): Promise<MineReport> {
  const { kind = "task", limit = Infinity, last = Infinity } = options;
  const out = yard.folder;
  const start = performance.now();
  const errands = errandsOf(options);
  const source = await openMine(options, errands);
  const site = await openSite(source.repository, { ...options, out });
  const settings = await settingsFor(site, source, yard, errands, options);
  yard.open(digestOf([settings, options.attempts, options.allTests, options.judge, options.fix]));

  const parallel = options.parallel ?? usualParallel();
  return withWorkshop(site, settings, { ...options, parallel }, async (planner, workshop) => {
    site.seconds.installs = 0;
    const exported = options.export ?? false;
    const { fates, stopped } = await dig(KINDS[kind](source), {
      ...options,
      ...{ kind, planner, workshop, yard, exported, parallel, limit, last },
    });
    return {
      format: 1,
      kind,
      out,
      sandbox: site.sandboxes.name,
      tasks: fates.flatMap((fate) => ("task" in fate ? fate.task : [])),
      rejected: fates.flatMap((fate) => ("rejected" in fate ? fate.rejected : [])),
      unfinished: fates.flatMap((fate) => ("unfinished" in fate ? fate.unfinished : [])),
      stopped,
      seconds: { total: (performance.now() - start) / 1000, ...workshop.seconds, ...site.seconds },
    };
  });
}

export interface CandidateList {
  format: 1;
  kind: string;
  candidates: object[];
}

/** What `mine` would try. It runs nothing but git. */
export async function listCandidates(options: MineOptions): Promise<CandidateList> {
  const { kind = "task", limit = options.last } = options;
  const source = await openMine({ ...options, judge: undefined });
  if (kind === "foresight") return { format: 1, kind, candidates: await listPairs(source, limit) };
  const candidates: object[] = [];
  if (kind === "task") {
    for (const { head, base, date, subject } of source.changes.filter(mayChangeSourceAndTests))
      candidates.push({ commit: head, base, date, title: subject });
  } else {
    for await (const { name, commit, title } of KINDS[kind](source))
      if (candidates.push({ name, commit, title }) === limit) break;
  }
  return { format: 1, kind, candidates: candidates.slice(0, limit) };
}

async function openMine(options: MineOptions, errands?: Errands): Promise<Mine> {
  const { kind, fix, since, log } = options;
  if (fix !== undefined && kind !== "foresight")
    throw new InputError(`--fix ${fix}: only a pair has a fix. Add --kind foresight.`);
  const repository = await Repository.open(options.repository ?? ".");
  const [own] = await openJudges(options.judge ? [options.judge] : [], options, log);
  const history = await History.read(repository);
  const changes = await history.select({ since, paths: await checkPaths(repository, options.paths) });
  const judge = own && (errands?.sharingBudget(own) ?? own);
  const statements = new Statements({ judge, github: await GitHub.connect(repository, log) });
  return { repository, history, changes, statements, follow: errands?.follow, fix, log };
}

/** The settings, once they are seen to work. An agent's recipe goes beside the tasks, since the repository is never written. */
async function settingsFor(
  site: Site,
  { repository, changes, log }: Mine,
  yard: Yard,
  errands: Errands | undefined,
  options: MineOptions,
): Promise<RepositorySettings> {
  const written = join(yard.folder, SETTINGS_FILE);
  const path = options.config ?? [written, join(repository.path, SETTINGS_FILE)].find(isFile);
  const settings = await readSettings(repository, path, log);
  if (options.proof === false || options.fix !== undefined || yard.hasTasks()) return settings;

  const proofs = await proveSome(site, settings, changes, options);
  if (proofs.some(({ passed }) => passed > 0)) {
    for (const proof of proofs.filter(({ passed, failed }) => passed === 0 || failed.length > 0))
      log.warn(
        `${complaintOf(proof)} Tasks leave out the tests that fail on their own change. Mend them, or see why with "holdout init".`,
      );
    return settings;
  }
  if (!errands || isFile(written))
    throw proofs.length === 0
      ? unknownBuild(repository)
      : failingSuite(repository, proofs, "To mine the earlier history regardless, add --no-proof.");
  const recipe = await recipeByAgent(site, errands, proofs, options);
  writeFiles(yard.folder, { [SETTINGS_FILE]: recipe.text });
  options.log.info(`Wrote the recipe to ${written}. Move it to the repository to keep it.`);
  return recipe.settings;
}
