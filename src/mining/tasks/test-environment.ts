import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { isStopRun } from "../../core/errors.ts";
import { DEFAULT_WORKDIR } from "../../core/paths.ts";
import type { SandboxProvider } from "../../core/sandbox.ts";
import { type Install, type Registry, SETUP_SCRIPT } from "../../core/setup.ts";
import type { Env, Environment } from "../../core/task.ts";
import type { RepositorySettings } from "../../engine/config/repository-settings.ts";
import { digestOf } from "../../lib/digest.ts";
import { Memo, once } from "../../lib/memo.ts";
import { openFolder } from "../../lib/os/folders.ts";
import { type DatabaseServer, type Databases, programsOf, titleOf } from "../databases/database.ts";
import { RESET_FOLDER, resetFiles, START_DATABASES, sharedDatabases } from "../databases/for-agent.ts";
import { debianPackagesOf, serverInstallScript } from "../databases/install.ts";
import type { Checkout } from "../recipes/checkout.ts";
import type { TestedPackage } from "../recipes/packages.ts";
import type { InstallRecipe } from "../recipes/recipe.ts";
import { describeMissing } from "../recipes/system-packages.ts";
import { debianPackagesFor, toolchainScript } from "../recipes/toolchains/install.ts";
import type { Toolchain } from "../recipes/toolchains/versions.ts";
import type { Tree, Trees } from "../verifier/trees.ts";
import {
  type DebianPackage,
  defaultImage,
  installWhereKnown,
  makersImage,
  systemDockerfile,
} from "./dockerfile.ts";
import { type Files, within, writeFiles } from "./files.ts";
import { installScript, unpackScript, workspaceScript } from "./scripts.ts";

export interface PlannedInstall extends Install {
  name: string;
  isAdditive: boolean;
}

/** Everything that some packages' tests need, except the workspace. */
export interface TestEnvironment {
  packages: TestedPackage[];
  tools: string[];
  dockerfile: string;
  installs: PlannedInstall[];
  env: Env;
  path: string[];
  /** What may be the cause if its install or all of its tests fail. */
  advice?: string;
}

export function databasesFor(packages: TestedPackage[]): Databases | undefined {
  return sharedDatabases(packages.map(({ recipe }) => recipe.databases));
}

/** Turns recipes into the folders and scripts of an environment. */
export class TestEnvironments {
  readonly #trees: Trees;
  readonly #settings: RepositorySettings;
  readonly #sandboxes: SandboxProvider;
  readonly #scratch: string;
  readonly #installs = new Memo<PlannedInstall>();
  readonly #dockerfiles = new Memo<string>();

  constructor(trees: Trees, settings: RepositorySettings, sandboxes: SandboxProvider, scratch: string) {
    this.#trees = trees;
    this.#settings = settings;
    this.#sandboxes = sandboxes;
    this.#scratch = scratch;
  }

  /** `checkout` is the commit that the packages were found in. */
  async of(checkout: Checkout, packages: TestedPackage[]): Promise<TestEnvironment> {
    const recipes = packages.map(({ recipe }) => recipe);
    const tools = [...new Set(["git", "node", ...recipes.flatMap((recipe) => recipe.tools)])].sort();
    const toolchains = recipes.flatMap((recipe) => recipe.toolchains);
    const installs = await Promise.all([
      ...toolchains.map((each) => this.#toolchainInstall(each)),
      ...packages.flatMap((each) =>
        [each.recipe.warmUp, each.recipe.install].flatMap((install) =>
          install ? this.#install(checkout, each, install) : [],
        ),
      ),
    ]);
    const servers = databasesFor(packages)?.servers ?? [];
    installs.push(...(await Promise.all(servers.map((server) => this.#serverInstall(server)))));
    const programs = servers.flatMap(({ engine }) => [programsOf(engine), RESET_FOLDER]);
    const needed = [...servers.flatMap(debianPackagesOf), ...toolchains.flatMap(debianPackagesFor)];
    const ofCi = [...new Set(packages.flatMap(({ systemPackages }) => systemPackages))].sort();
    return {
      packages,
      tools,
      // An image that the user chose may have no apt.
      dockerfile:
        (await this.#dockerfile(tools, needed)) + (this.#settings.image ? "" : installWhereKnown(ofCi)),
      advice: this.#sandboxes.capabilities.hostSystem ? describeMissing(ofCi) : undefined,
      installs: [...new Map(installs.map((install) => [install.name, install])).values()],
      env: Object.assign({}, ...recipes.map(({ env }) => env).reverse()),
      path: [...new Set([...recipes.flatMap(({ path }) => path), ...programs])],
    };
  }

  /** A folder whose script makes the working directory a repository with this tree, and builds it. */
  async workspace(tree: Tree, packages: TestedPackage[]): Promise<Files> {
    const id = await this.#trees.treeOf(await this.#trees.filled(tree));
    const databases = databasesFor(packages);
    return {
      ...(databases && resetFiles(databases)),
      [SETUP_SCRIPT]: workspaceScript(packages),
      "unpack.sh": unpackScript(id),
      "tree.pack": await this.pack([id]),
    };
  }

  /** Only the objects of the named trees, and none of a commit. One that is named `^tree` is known already. */
  pack(trees: string[]): Promise<Buffer> {
    return this.#trees.git(
      ["pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset"],
      `${trees.join("\n")}\n`,
    );
  }

  /** With no `tree`, the working directory holds only what was installed into it. */
  async environment(
    testEnvironment: Omit<TestEnvironment, "env"> & { env?: Env },
    tree?: Tree,
  ): Promise<Environment> {
    const { tools, path, installs, dockerfile, packages, env = {} } = testEnvironment;
    const workspace = tree ? await this.#folder(await this.workspace(tree, packages)) : undefined;
    const system = await this.#folder({ Dockerfile: dockerfile });
    const timeoutSec = this.#settings.install_timeout_sec;
    const databases = databasesFor(packages)?.servers.map(titleOf);
    return {
      os: "linux",
      system: { kind: "machine" },
      setup: { tools, path, installs, system, workspace, databases, timeoutSec },
      healthcheck: workspace && databases && START_DATABASES,
      workdir: DEFAULT_WORKDIR,
      users: [],
      env,
      network: { mode: "no-network" },
      resources: {},
      buildTimeoutSec: timeoutSec,
    };
  }

  #install(checkout: Checkout, tested: TestedPackage, install: InstallRecipe): Promise<PlannedInstall> {
    const { lockFiles, registries, credentials, seesWorkspace, isAdditive } = install;
    const key = digestOf([tested.store, install, lockFiles.map((path) => checkout.files.get(path)?.hash)]);
    return this.#installs.get(key, async () => {
      const files = await this.#folder({
        [SETUP_SCRIPT]: installScript(tested, install, await this.#lastChanged(checkout.tree, lockFiles)),
        ...within("files", Object.fromEntries(await checkout.read(lockFiles))),
      });
      const workspace = seesWorkspace
        ? once(async () => this.#folder(await this.workspace(checkout.tree, [])))
        : undefined;
      const name = `${tested.kind}-${files.digest.slice(0, 8)}`;
      return { name, files, workspace, registries, credentials, isAdditive, trusted: true };
    });
  }

  #toolchainInstall(toolchain: Toolchain): Promise<PlannedInstall> {
    const script = toolchainScript(toolchain);
    return this.#installs.get(script, async () => {
      const files = await this.#folder({ [SETUP_SCRIPT]: script });
      const name = `toolchain-${toolchain.name}-${files.digest.slice(0, 8)}`;
      const registries: Registry[] = [toolchain.name === "go" ? "go" : "pypi"];
      return {
        name,
        files,
        registries,
        credentials: [],
        isToolchain: true,
        isAdditive: false,
        trusted: true,
      };
    });
  }

  #serverInstall(server: DatabaseServer): Promise<PlannedInstall> {
    const script = serverInstallScript(server);
    return this.#installs.get(script, async () => {
      const files = await this.#folder({ [SETUP_SCRIPT]: script });
      const name = `${server.engine}-${files.digest.slice(0, 8)}`;
      return { name, files, registries: [], credentials: [], isAdditive: false, trusted: true };
    });
  }

  /** The end of that day. With no lock files there is no date to keep to. */
  async #lastChanged(commit: Tree, paths: string[]): Promise<string> {
    const log =
      paths.length > 0 ? await this.#trees.git(["log", "-1", "--format=%cs", commit, "--", ...paths]) : "";
    return `${String(log).trim() || "2999-01-01"}T23:59:59Z`;
  }

  /** In Docker the makers' image is tried first, since Debian's toolchains are older than many repositories need. */
  #dockerfile(tools: string[], more: DebianPackage[]): Promise<string> {
    return this.#dockerfiles.get(digestOf([tools, more]), async () => {
      const { image } = this.#settings;
      const onDefaultImage = systemDockerfile(image ?? defaultImage(), tools, more);
      const makers = makersImage(tools);
      if (image || !makers || process.env.HOLDOUT_STOCK_IMAGE || this.#sandboxes.capabilities.hostSystem)
        return onDefaultImage;
      const dockerfile = systemDockerfile(makers, tools, more);
      const environment = await this.environment({ packages: [], tools, dockerfile, installs: [], path: [] });
      return this.#sandboxes.prepare(environment).then(
        () => dockerfile,
        (error) => {
          if (isStopRun(error)) throw error;
          return onDefaultImage;
        },
      );
    });
  }

  async #folder(files: Files): Promise<Install["files"]> {
    return openFolder(writeFiles(join(this.#scratch, randomUUID()), files), { mendScripts: true });
  }
}
