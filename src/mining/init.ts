import { appendFileSync } from "node:fs";
import { join, relative } from "node:path";
import { stringify } from "smol-toml";
import { InputError, messageOf } from "../core/errors.ts";
import { isFile } from "../lib/parse/text-file.ts";
import { TomlFile } from "../lib/parse/toml-file.ts";
import { recipeByAgent } from "./agent-recipe.ts";
import { Repository } from "./history/repository.ts";
import { openSite, type RepositoryOptions } from "./repository-context.ts";
import { errandsOf, failingSuite, proveAll, readSettings, SETTINGS_FILE, unknownBuild } from "./settings.ts";
import { accountOf, complaintOf, isProven, type Proof } from "./smoke-run.ts";

export interface InitReport {
  format: 1;
  config: string;
  /** A `[repository]` that was there is proven, and never rewritten. */
  written: boolean;
  sandbox: string;
  projects: (Omit<Proof, "output"> & { proven: boolean })[];
}

const HEADING = `# How this repository is tested. What is not set here is detected for each commit anew.
# To take over, set install, build, test (which writes JUnit XML to {report}) or env.
`;

/** Finds how a repository installs and tests, proves that at HEAD, and notes it in holdout.toml. */
export async function init(options: RepositoryOptions): Promise<InitReport> {
  const { log } = options;
  const repository = await Repository.open(options.repository ?? ".");
  const config = options.config ?? relative(".", join(repository.path, SETTINGS_FILE));
  const isSet = isFile(config) && new TomlFile(config).data.repository !== undefined;
  const settings = await readSettings(repository, isSet ? config : undefined, log);
  const site = await openSite(repository, options);

  const detected = await proveAll(site, settings, options);
  const errands = !isSet && !detected.some(isProven) && errandsOf(options);
  const written = errands ? await recipeByAgent(site, errands, detected, options) : undefined;
  const proofs = written?.proofs ?? detected;
  if (proofs.length === 0) throw unknownBuild(repository);
  if (!proofs.some(isProven))
    throw failingSuite(
      repository,
      proofs,
      '"holdout mine" leaves out the tests that fail, and needs no init.',
    );
  for (const proof of proofs) {
    if (!isProven(proof))
      log.warn(
        `${accountOf(proof)}\nMend it, give it a recipe of its own in ${config}, or leave it out with --path.`,
      );
    else if (proof.failed.length > 0)
      log.warn(
        `${complaintOf(proof)} Tasks leave such tests out. To keep them, mend them or their recipe in ${config}.`,
      );
  }
  if (!isSet) addTo(config, HEADING + (written?.text ?? describe(proofs.filter(isProven))));
  const projects = proofs.map((proof) => {
    const { output, ...shown } = proof;
    return { ...shown, proven: isProven(proof) };
  });
  return { format: 1, config, written: !isSet, sandbox: site.sandboxes.name, projects };
}

function describe(proofs: Proof[]): string {
  const projects = proofs.map(({ path, runner }) => ({ ...(path !== "." && { path }), runner }));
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
