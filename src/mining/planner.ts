import { readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import type { SandboxProvider } from "../core/sandbox.ts";
import { SetupFailure } from "../core/setup.ts";
import type { RepositorySettings } from "../engine/config/repository-settings.ts";
import { run } from "../lib/os/programs.ts";
import { roleOf } from "../lib/text/file-roles.ts";
import { CloneTrees, submoduleGitDirs } from "./history/clone-trees.ts";
import type { Repository } from "./history/repository.ts";
import { affectedPackages, commandOf, withDependents } from "./recipes/affected.ts";
import { Checkout } from "./recipes/checkout.ts";
import { isSettingsFile, Packages, type TestedPackage } from "./recipes/packages.ts";
import { type TestEnvironment, TestEnvironments } from "./tasks/test-environment.ts";
import { Rejection, type Suite } from "./test-runner.ts";
import type { TestCommand } from "./verifier/commands.ts";
import { isRestoredForGrading } from "./verifier/sealed.ts";
import { gitEnv, type Tree, type Trees } from "./verifier/trees.ts";

/** How a suite is run. */
export interface Plan {
  commands: TestCommand[];
  /** What is restored beyond the usual. */
  sealed: string[];
  testEnvironment: TestEnvironment;
}

export interface PlannerOptions {
  settings: RepositorySettings;
  sandboxes: SandboxProvider;
  /** A folder of its own, which outlives it. */
  scratch: string;
  /** Is told, perhaps many times, of what the clone lacks and of files that cannot be read. */
  warn?(message: string): void;
}

/** Enough for the few commits of the candidates in hand, whose listings may each be large. */
const MOST_REMEMBERED = 12;

/** A git directory in `scratch` that borrows the objects of the repository and its submodules. */
export async function scratchTrees(
  repository: Repository,
  scratch: string,
  warn: (message: string) => void = () => {},
): Promise<Trees> {
  const directory = join(scratch, "trees.git");
  const format = repository.head.length > 40 ? ["--object-format=sha256"] : [];
  await run("make a scratch repository", ["git", "init", "--quiet", "--bare", ...format, directory], {
    env: gitEnv(),
  });
  const gitDirs = [repository.gitDir, ...(await submoduleGitDirs(repository))];
  writeFileSync(
    join(directory, "objects/info/alternates"),
    gitDirs.map((each) => `${join(each, "objects")}\n`).join(""),
  );
  if (repository.shallow)
    writeFileSync(
      join(directory, "shallow"),
      `${repository.head}\n${readFileSync(join(repository.gitDir, "shallow"))}`,
    );
  return new CloneTrees(directory, gitDirs, warn);
}

/** Decides, from a commit's files alone, what is installed and which tests run. */
export class Planner {
  readonly trees: Trees;
  readonly environments: TestEnvironments;
  readonly settings: RepositorySettings;
  readonly sandboxes: SandboxProvider;
  readonly #head: Checkout;
  readonly #warn: PlannerOptions["warn"];
  readonly #packages = new Map<Tree, Promise<Packages>>();

  static async open(repository: Repository, options: PlannerOptions): Promise<Planner> {
    return Planner.on(
      await scratchTrees(repository, options.scratch, options.warn),
      repository.head,
      options,
    );
  }

  /** `head` is the newest commit in `trees`. */
  static async on(trees: Trees, head: Tree, options: PlannerOptions): Promise<Planner> {
    return new Planner(trees, await Checkout.open(trees, head, isSettingsFile, options.warn), options);
  }

  private constructor(trees: Trees, head: Checkout, { settings, sandboxes, scratch, warn }: PlannerOptions) {
    this.trees = trees;
    this.settings = settings;
    this.sandboxes = sandboxes;
    this.environments = new TestEnvironments(trees, settings, sandboxes, scratch);
    this.#head = head;
    this.#warn = warn;
  }

  packagesAt(tree: Tree): Promise<Packages> {
    const packages =
      this.#packages.get(tree) ??
      Checkout.open(this.trees, tree, isSettingsFile, this.#warn).then(
        (checkout) => new Packages(checkout, this.#head, this.settings),
      );
    this.#packages.delete(tree);
    this.#packages.set(tree, packages);
    for (const oldest of [...this.#packages.keys()].slice(0, -MOST_REMEMBERED)) this.#packages.delete(oldest);
    return packages;
  }

  async plan({ tests, files, narrow, failFast, unaffected = [], dependencies }: Suite): Promise<Plan> {
    const packages = await this.packagesAt(tests);
    const changed = affectedPackages(packages, files);
    const added = unaffected === "all" ? [] : unaffected;
    const affected =
      unaffected === "all"
        ? withDependents(packages, changed)
        : [...new Set([...changed, ...added.flatMap((path) => packages.ownerOf(path) ?? [])])];
    const breadth = narrow ? "narrow" : unaffected === "all" ? "all" : "affected";
    const commands = await Promise.all(
      affected.map((each) => commandOf(packages, each, files, breadth, added)),
    );
    const tested = affected.filter((_, index) => commands[index]);
    if (affected.length > 0 && tested.length === 0)
      throw new Rejection("no-failing-test", "It affects no test that the runner runs.");
    if (tested.length === 0)
      throw new Rejection(
        "unknown-build",
        "No known test runner covers its files. A `test` command in holdout.toml would.",
      );
    return {
      commands: commands
        .filter((command) => command !== null)
        .map((each) => (failFast ? { ...each, env: { ...each.env, HOLDOUT_FAIL_FAST: "1" } } : each)),
      sealed: [
        ...new Set([...tested.flatMap(({ sealed }) => sealed), ...packages.checkout.submodules]),
      ].filter((path) => !isRestoredForGrading(path, [])),
      testEnvironment: await this.#environmentAt(dependencies, tested),
    };
  }

  /** The test files that a change could break and does not touch. Those that name a changed file come first. */
  async unaffectedTests({ tests, files }: Suite): Promise<string[]> {
    const packages = await this.packagesAt(tests);
    const paths = withDependents(packages, affectedPackages(packages, files))
      .flatMap((tested) => packages.testsOf(tested))
      .filter((path) => !files.includes(path));
    const names = files.filter((path) => roleOf(path) === "source").map((path) => posix.parse(path).name);
    const texts = await packages.checkout.read(paths);
    const mentions = new Set(paths.filter((path) => names.some((name) => texts.get(path)?.includes(name))));
    return [...new Set([...mentions, ...paths])];
  }

  /** What all of a task's suites need. The agent starts on older lock files, so their downloads are added where they can be. */
  async environmentForTask(suites: Suite[], start: Tree): Promise<TestEnvironment> {
    const plans = await Promise.all(suites.map((suite) => this.plan(suite)));
    const packages = plans.flatMap(({ testEnvironment }) => testEnvironment.packages);
    const testEnvironment = await this.#environmentAt(suites[0]?.dependencies ?? start, packages);
    if (!testEnvironment.installs.some(({ isAdditive }) => isAdditive)) return testEnvironment;
    const earlier = await this.#environmentAt(start, packages);
    const installs = earlier.installs.filter(
      ({ name, isAdditive }) =>
        isAdditive && !testEnvironment.installs.some((install) => install.name === name),
    );
    try {
      await this.sandboxes.prepare(await this.environments.environment({ ...testEnvironment, installs }));
      return { ...testEnvironment, installs: [...installs, ...testEnvironment.installs] };
    } catch (error) {
      if (error instanceof SetupFailure) return testEnvironment;
      throw error;
    }
  }

  async #environmentAt(commit: Tree, tested: TestedPackage[]): Promise<TestEnvironment> {
    const packages = await this.packagesAt(commit);
    const found = new Set(tested.flatMap(({ kind, folder }) => packages.at(kind, folder) ?? []));
    return this.environments.of(packages.checkout, [...found]);
  }
}
