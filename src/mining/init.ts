import { appendFileSync } from "node:fs";
import { join, relative } from "node:path";
import { stringify } from "smol-toml";
import { InputError, messageOf } from "../core/errors.ts";
import { isFile } from "../lib/parse/text-file.ts";
import { TomlFile } from "../lib/parse/toml-file.ts";
import { recipeByAgent } from "./agent-recipe.ts";
import { Repository } from "./history/repository.ts";
import { openRepository, type RepositoryOptions } from "./repository-context.ts";
import {
  agentCallsFor,
  failingSuite,
  readSettings,
  SETTINGS_FILE,
  smokeTestAll,
  unknownBuild,
} from "./settings.ts";
import { describeProblem, describeWithOutput, passedSmokeTest, type SmokeRun } from "./smoke-run.ts";

export interface InitReport {
  format: 1;
  config: string;
  /** Whether `[repository]` was written. One that was already there is tested, and never rewritten. */
  written: boolean;
  sandbox: string;
  projects: (Omit<SmokeRun, "output"> & { proven: boolean })[];
}

const HEADING = `# How this repository is tested. What is not set here is detected for each commit anew.
# To take over, set install, build, test (which writes JUnit XML to {report}) or env.
`;

/** Finds how a repository installs and tests, checks that with a smoke run at HEAD, and writes it to holdout.toml. */
export async function init(options: RepositoryOptions): Promise<InitReport> {
  const { log } = options;
  const repository = await Repository.open(options.repository ?? ".");
  const config = options.config ?? relative(".", join(repository.path, SETTINGS_FILE));
  const isSet = isFile(config) && new TomlFile(config).data.repository !== undefined;
  const settings = await readSettings(repository, isSet ? config : undefined, log);
  const repo = await openRepository(repository, options);

  const detected = await smokeTestAll(repo, settings, options);
  const agentCalls = !isSet && !detected.some(passedSmokeTest) && agentCallsFor(options);
  const written = agentCalls ? await recipeByAgent(repo, agentCalls, detected, options) : undefined;
  const smokeRuns = written?.smokeRuns ?? detected;
  if (smokeRuns.length === 0) throw unknownBuild(repository);
  if (!smokeRuns.some(passedSmokeTest))
    throw failingSuite(
      repository,
      smokeRuns,
      '"holdout mine" leaves out the tests that fail, and needs no init.',
    );
  for (const smokeRun of smokeRuns) {
    if (!passedSmokeTest(smokeRun))
      log.warn(
        `${describeWithOutput(smokeRun)}\nMend it, give it a recipe of its own in ${config}, or leave it out with --path.`,
      );
    else if (smokeRun.failed.length > 0)
      log.warn(
        `${describeProblem(smokeRun)} Tasks leave such tests out. To keep them, fix them or their recipe in ${config}.`,
      );
  }
  if (!isSet) addTo(config, HEADING + (written?.text ?? describe(smokeRuns.filter(passedSmokeTest))));
  const projects = smokeRuns.map((smokeRun) => {
    const { output, ...shown } = smokeRun;
    return { ...shown, proven: passedSmokeTest(smokeRun) };
  });
  return { format: 1, config, written: !isSet, sandbox: repo.sandboxes.name, projects };
}

function describe(smokeRuns: SmokeRun[]): string {
  const projects = smokeRuns.map(({ path, runner }) => ({ ...(path !== "." && { path }), runner }));
  return `${stringify({ repository: projects.length === 1 ? projects[0] : { projects } }).trim()}\n`;
}

/** The file may hold prices and providers already. */
function addTo(config: string, text: string): void {
  try {
    appendFileSync(config, isFile(config) ? `\n${text}` : text);
  } catch (error) {
    throw new InputError(
      `${config}: cannot write it (${messageOf(error)}). Name another file with --config.`,
    );
  }
}
