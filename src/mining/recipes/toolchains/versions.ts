import { posix } from "node:path";
import { type Checkout, textsOf, upFrom } from "../checkout.ts";
import type { CiJob } from "../ci.ts";
import { testJobs } from "../test-step.ts";
import { TOOLCHAINS, type ToolchainKind, type ToolchainName } from "./kinds.ts";

/** The versions of a toolchain that a package asks for. */
export interface Toolchain {
  name: ToolchainName;
  /** Any release of one of these series will do. The newest comes first, and none means any series. */
  series: string[];
  /** The oldest release that will do. */
  least: string;
  /** The one release that is named, if one is. It is the first to be asked for, and the system's may be no older. */
  release?: string;
  /** The file or setting that says so. */
  source: string;
}

/** What a package's own manifest says. */
export interface Declared {
  file: string;
  /** It counts as much as a version file. */
  pinned?: string;
  least?: string;
  /** The series that it supports, which count where nothing else names one. */
  supported?: string[];
  /** What its locked dependencies ask for. Most run on less, so it only chooses among the versions that are named. */
  leastOfDependencies?: string;
}

/** Versions as they are written, and where. */
type Mention = [source: string, versions: string[]];

const MANAGER_FILES = [".tool-versions", "mise.toml", ".mise.toml", ".sdkmanrc"];
const DEV_CONTAINER = /^\.devcontainer(\.json$|\/(.*\/)?(devcontainer\.json|Dockerfile)$)/;
const NODE_RELEASES: Record<string, string> = { hydrogen: "18", iron: "20", jod: "22", krypton: "24" };

function isVersionFile(path: string): boolean {
  const names = Object.values<ToolchainKind>(TOOLCHAINS).flatMap(({ versionFiles }) => versionFiles);
  return [...names, ...MANAGER_FILES, "rust-toolchain", "rust-toolchain.toml"].includes(posix.basename(path));
}

/** What `toolchainFor` must be able to read. */
export function mayNameToolchain(path: string): boolean {
  return isVersionFile(path) || DEV_CONTAINER.test(path) || posix.basename(path) === "Dockerfile";
}

/**
 * The first of these to name a version that the manifest allows decides: a version file, the manifest's pin, the CI's
 * test jobs, the dev container, the Dockerfile, and what the manifest says it supports.
 */
export function toolchainFor(
  name: ToolchainName,
  checkout: Checkout,
  folder: string,
  declared: Declared,
): Toolchain {
  const kind: ToolchainKind = TOOLCHAINS[name];
  const seriesOf = (version: string): string => version.split(".").slice(0, kind.seriesLength).join(".");
  const { least = "0", leastOfDependencies = "0" } = declared;
  const oldest = newestOf(seriesOf(least), kind.oldest ?? "0");
  const mentions: Mention[] = [
    ...upFrom(folder).flatMap((above) => inVersionFiles(kind, checkout, above)),
    [declared.file, textsOf(declared.pinned)],
    inCi(kind, kind.inputs.length > 0 ? testJobs(checkout, name, folder) : []),
    ...inContainers(kind, checkout, folder),
    [declared.file, declared.supported ?? []],
  ];
  const firstNamed = (from: string): Toolchain | undefined => {
    for (const [source, written] of mentions) {
      const versions = written.map((text) => versionIn(text, kind));
      // As `stable` and `lts/*` do.
      if (versions.includes("")) break;
      const series = [...new Set(versions.map(seriesOf))].filter((each) => newestFirst(each, from) <= 0);
      const [only = "", ...others] = new Set(versions);
      const release = others.length === 0 && only !== seriesOf(only) ? newestOf(only, least) : undefined;
      if (series.length > 0) return { name, series: series.sort(newestFirst), least, release, source };
    }
    return undefined;
  };
  return (
    firstNamed(newestOf(oldest, seriesOf(leastOfDependencies))) ??
    firstNamed(oldest) ?? { name, series: [], least, source: declared.file }
  );
}

/** What `toolchains` in holdout.toml says takes the place of what was found. */
export function withChosen(found: Toolchain[], chosen: Partial<Record<ToolchainName, string>>): Toolchain[] {
  const written = Object.entries(chosen) as [ToolchainName, string][];
  const isNeeded = ({ name, series, least }: Toolchain): boolean =>
    series.length > 0 || least !== "0" || "debian" in TOOLCHAINS[name];
  return [
    ...found.filter((each) => !chosen[each.name] && isNeeded(each)),
    ...written.flatMap(([name, version]) =>
      version === "system"
        ? []
        : {
            name,
            series: [version.split(".", TOOLCHAINS[name].seriesLength).join(".")],
            least: version,
            release: version,
            source: "holdout.toml",
          },
    ),
  ];
}

export function newestOf(a: string, b: string): string {
  return newestFirst(a, b) <= 0 ? a : b;
}

export function newestFirst(a: string, b: string): number {
  return b.localeCompare(a, "en", { numeric: true });
}

/** Empty unless the text names a whole series. */
function versionIn(text: string, { seriesLength }: ToolchainKind): string {
  const named = NODE_RELEASES[text.replace("lts/", "").toLowerCase()] ?? text;
  const numbers = /^(?:[a-z]+[\d]*[-@]|v|go|[~^=])?(\d+(?:\.\d+)*)/i.exec(named)?.[1]?.split(".") ?? [];
  // Java 8 is also called 1.8.
  const own = seriesLength === 1 && numbers[0] === "1" ? numbers.slice(1) : numbers;
  return own.length >= seriesLength ? own.join(".") : "";
}

function inVersionFiles(
  { versionFiles, names }: ToolchainKind,
  checkout: Checkout,
  folder: string,
): Mention[] {
  const entry = new RegExp(`^(?:${names.join("|")})[ \\t=]+(?:\\[|\\{.*?=)?\\s*["']?([^\\s"',]+)`, "m");
  const found = (files: string[], pattern: RegExp): Mention[] =>
    files.map((file) => [posix.join(folder, file), textsOf(pattern.exec(checkout.text(folder, file))?.[1])]);
  return [
    ...found(versionFiles, /^[ \t]*([^\s#[]\S*)[ \t]*(#.*)?$/m),
    ...found(names.length > 0 ? MANAGER_FILES : [], entry),
  ];
}

/** Builds that are not yet released, or of another implementation, are tested beside the real ones. */
function inCi(kind: ToolchainKind, jobs: CiJob[]): Mention {
  const versionsOf = ({ image, steps }: CiJob): string[] =>
    [
      ...steps.flatMap((step) => kind.inputs.flatMap((input) => step.with[input]?.trim().split(/\s+/) ?? [])),
      ...tagOf(kind, image),
    ].filter((text) => !/\$|pypy|graal|dev|alpha|beta|rc|-ea|nightly|tip|\dt$/.test(text));
  const naming = jobs.filter((job) => versionsOf(job).length > 0);
  return [naming[0]?.file ?? "", naming.flatMap(versionsOf)];
}

function inContainers(kind: ToolchainKind, checkout: Checkout, folder: string): Mention[] {
  const feature = new RegExp(
    `/(?:${kind.names.join("|")}):\\d+"\\s*:\\s*\\{[^}]*?"version"\\s*:\\s*"([^"]+)`,
    "g",
  );
  const files = [
    ...checkout.below(".").filter((path) => DEV_CONTAINER.test(path)),
    ...upFrom(folder).map((above) => posix.join(above, "Dockerfile")),
  ];
  return files.map((file) => {
    const text = checkout.text(file);
    const filled = (image: string): string =>
      image.replace(
        /\$\{?(\w+)\}?/g,
        (_, name) => new RegExp(`^ARG ${name}="?([^\\s"]+)`, "m").exec(text)?.[1] ?? "",
      );
    const images = [...text.matchAll(/^(?:FROM\s+(?:--\S+\s+)*|[ \t{]*"image"\s*:\s*")([^\s"]+)/gim)];
    const versions = [
      ...[...text.matchAll(feature)].map(([, version = ""]) => version),
      ...images.flatMap(([, image = ""]) => tagOf(kind, filled(image))),
    ];
    return [file, versions.filter((version) => versionIn(version, kind)).slice(0, 1)];
  });
}

function tagOf({ image: pattern }: ToolchainKind, image: string): string[] {
  const found = pattern?.exec(image);
  return found ? [image.slice(found.index + found[0].length)] : [];
}

/** The oldest version that a range such as `>=3.10,<4`, `^20.9 || >=22` or `~=3.11` allows. */
export function leastOf(range: unknown): string | undefined {
  const bounds = [
    ...textsOf(range)
      .join()
      .matchAll(/(?:^|[>~^|]=?|==)\s*v?(\d+(?:\.\d+)*)/g),
  ];
  return bounds
    .map(([, version = ""]) => version)
    .sort(newestFirst)
    .at(-1);
}
