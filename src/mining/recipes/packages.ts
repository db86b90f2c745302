import { posix } from "node:path";
import { PATHS } from "../../core/paths.ts";
import type { ProjectSettings, RepositorySettings } from "../../engine/config/repository-settings.ts";
import { digestOf } from "../../lib/digest.ts";
import { roleOf } from "../../lib/text/file-roles.ts";
import { databasesOf, tellsOfDatabases } from "../databases/detect.ts";
import { type Checkout, isIn, upFrom } from "./checkout.ts";
import { isCiFile } from "./ci.ts";
import { cmake } from "./cmake.ts";
import { isComposeInput } from "./compose.ts";
import { go } from "./go.ts";
import { java } from "./java.ts";
import { node } from "./node.ts";
import { python } from "./python.ts";
import type { Ecosystem, Recipe } from "./recipe.ts";
import { rust } from "./rust.ts";
import { systemPackagesOf } from "./system-packages.ts";
import { mayNameToolchain } from "./toolchains/versions.ts";
import { withSettings } from "./written.ts";

const ECOSYSTEMS: Record<string, Ecosystem> = { python, node, go, rust, java, cmake };

/** What a checkout must have read for `Packages`. */
export function isSettingsFile(path: string): boolean {
  return (
    (isCiFile(path) ||
      isComposeInput(path) ||
      mayNameToolchain(path) ||
      tellsOfDatabases(path) ||
      Object.values(ECOSYSTEMS).some(({ settings }) => settings.test(path))) &&
    !/(^|\/)(node_modules|vendor)\//.test(path)
  );
}

/** A package whose recipe is known. */
export interface TestedPackage {
  /** An ecosystem's name, or `command` where the settings give the test command. */
  kind: string;
  ecosystem?: Ecosystem;
  folder: string;
  root: string;
  store: string;
  recipe: Recipe;
  /** Files that its commands name, which grading restores. */
  sealed: string[];
  /** What its CI installs with apt. */
  systemPackages: string[];
}

/** Finds the packages of one checkout. Every commit is asked anew, since repositories change their tools. */
export class Packages {
  readonly checkout: Checkout;
  readonly #head: Checkout;
  readonly #projects: ProjectSettings[];
  readonly #manifests: Map<string, Set<string>>;
  readonly #found = new Map<string, TestedPackage | null>();

  constructor(checkout: Checkout, head: Checkout, settings: RepositorySettings) {
    this.checkout = checkout;
    this.#head = head;
    this.#projects = [settings, ...settings.projects];
    const paths = checkout.below(".");
    const foldersOf = ({ manifests }: Ecosystem): Set<string> =>
      new Set(paths.filter((path) => manifests.test(path) && roleOf(path) !== "test").map(posix.dirname));
    this.#manifests = new Map(Object.entries(ECOSYSTEMS).map(([kind, each]) => [kind, foldersOf(each)]));
  }

  /** The package whose tests a file belongs to, or is tested by. */
  ownerOf(path: string): TestedPackage | undefined {
    if (this.checkout.submodules.some((folder) => isIn(path, folder))) return undefined;
    const ofLanguage = Object.keys(ECOSYSTEMS).filter(
      (kind) => ECOSYSTEMS[kind]?.sources.test(path) && this.#isUsed(kind),
    );
    const kinds = ofLanguage.length > 0 ? ofLanguage : Object.keys(ECOSYSTEMS);
    for (const folder of upFrom(posix.dirname(path))) {
      if (this.#settingsAt(folder).test) return this.at("command", folder);
      for (const kind of kinds) {
        const isLoose = folder === "." && ofLanguage.length > 0 && !ECOSYSTEMS[kind]?.needsManifest;
        const found = (this.#manifests.get(kind)?.has(folder) || isLoose) && this.at(kind, folder);
        if (found) return found;
      }
    }
    return undefined;
  }

  /** The nearest folder with a manifest, which in a workspace may be tested by the package above it. */
  moduleOf(kind: string, path: string): string {
    return upFrom(posix.dirname(path)).find((folder) => this.#manifests.get(kind)?.has(folder)) ?? ".";
  }

  /** The test files that a package's runner could be given. */
  testsOf(tested: TestedPackage): string[] {
    const isTest = (path: string): boolean => tested.ecosystem?.tests.test(path) ?? roleOf(path) === "test";
    return this.checkout.below(tested.folder).filter((path) => isTest(path) && this.ownerOf(path) === tested);
  }

  /** Every package that has tests, and lies in or around one of these folders. */
  all(within: string[]): TestedPackage[] {
    const isWanted = (path: string): boolean =>
      within.length === 0 || within.some((folder) => isIn(path, folder));
    const isTest = (path: string): boolean =>
      Object.values(ECOSYSTEMS).some(({ tests }) => tests.test(path)) &&
      !/(^|\/)(vendor|examples?|docs?|fuzz|benches)\//.test(path);
    const commands = this.#projects.filter(
      ({ test, path }) => test && (isWanted(path) || within.some((folder) => isIn(folder, path))),
    );
    const found = [
      ...commands.map(({ path }) => this.at("command", path)),
      ...this.checkout
        .below(".")
        .filter((path) => isWanted(path) && isTest(path))
        .map((path) => this.ownerOf(path)),
    ];
    return [...new Set(found)].filter((each) => each !== undefined);
  }

  at(kind: string, folder: string): TestedPackage | undefined {
    const key = `${kind} ${folder}`;
    if (!this.#found.has(key)) this.#found.set(key, this.#describe(kind, folder));
    return this.#found.get(key) ?? undefined;
  }

  /** A C file in a Python project is Python's, unless CMake builds tests there too. */
  #isUsed(kind: string): boolean {
    return (
      !ECOSYSTEMS[kind]?.needsManifest ||
      [...(this.#manifests.get(kind) ?? [])].some((folder) => this.at(kind, folder))
    );
  }

  #describe(kind: string, folder: string): TestedPackage | null {
    const { checkout } = this;
    const settings = this.#settingsAt(folder);
    const isCommand = kind === "command";
    const language = isCommand ? this.#languageAt(folder, settings) : kind;
    const ecosystem = ECOSYSTEMS[language ?? ""];
    const root = (!settings.install && ecosystem?.rootOf(checkout, folder)) || folder;
    const store = posix.join(
      PATHS.dependencies,
      `${language ?? kind}${root === "." ? "" : `-${digestOf(root).slice(0, 8)}`}`,
    );
    const of = { checkout, folder, root, store, head: this.#head, preferred: settings.runner };
    const { databases, ciJob } = databasesOf(of, language, settings);
    const detected = ecosystem?.recipe({ ...of, ciJob }) ?? undefined;
    if (!detected && !isCommand) return null;
    return {
      kind,
      ecosystem: isCommand ? undefined : ecosystem,
      folder,
      root,
      store,
      systemPackages: systemPackagesOf({ ...of, ciJob }, language),
      ...withSettings(of, detected, settings, databases),
    };
  }

  /** A written test command may still count on a detected install. */
  #languageAt(folder: string, { install, runner }: ProjectSettings): string | undefined {
    if (install) return undefined;
    return Object.keys(ECOSYSTEMS).find((kind) =>
      runner ? ECOSYSTEMS[kind]?.runners.includes(runner) : this.#manifests.get(kind)?.has(folder),
    );
  }

  /** Variables, toolchains, databases and credentials hold for everything below where they are set. */
  #settingsAt(folder: string): ProjectSettings {
    const above = this.#projects.filter(({ path }) => isIn(folder, path));
    return Object.assign({}, ...above.filter(({ path }) => path === folder), {
      databases: above.findLast(({ databases }) => databases)?.databases,
      toolchains: Object.assign({}, ...above.map(({ toolchains }) => toolchains)),
      env: Object.assign({}, ...above.map(({ env }) => env)),
      credentials: above.flatMap(({ credentials }) => credentials),
    });
  }
}
