import { SETUP_FOLDERS, type SetupTable } from "../../benchmarks/shared/harbor/setup.ts";
import { DEFAULT_WORKDIR, PATHS } from "../../core/paths.ts";
import { SETUP_SCRIPT } from "../../core/setup.ts";

/** Debian's packages for each tool, and the makers' own image, which has a newer one. */
const SOURCES: Record<string, { packages: string; image?: string }> = {
  git: { packages: "git ca-certificates" },
  node: { packages: "nodejs" },
  npm: { packages: "npm", image: "node:22-bookworm" },
  python3: { packages: "python3-dev python3-venv python3-pip gcc", image: "python:3.12-bookworm" },
  go: { packages: "golang-go", image: "golang:1-bookworm" },
  cargo: { packages: "cargo-web", image: "rust:1-bookworm" },
  cc: { packages: "gcc libc6-dev" },
  "c++": { packages: "g++" },
  javac: { packages: "default-jdk-headless" },
  mvn: { packages: "maven" },
  gradle: { packages: "gradle", image: "gradle:8-jdk17" },
};

export interface DebianPackage {
  name: string;
  /** A glob that matches where it is installed. */
  file: string;
}

export function defaultImage(): string {
  return process.env.HOLDOUT_STOCK_IMAGE || "debian:bookworm-slim";
}

/** The makers' image, where the tools are all of one language that has one. */
export function makersImage(tools: string[]): string | undefined {
  const images = tools.flatMap((tool) => SOURCES[tool]?.image ?? []);
  return images.length === 1 ? images[0] : undefined;
}

/** An image with these tools. It installs only what `from` lacks of them, and of `more`. */
export function systemDockerfile(from: string, tools: string[], more: DebianPackage[] = []): string {
  const checks = tools.map(
    (tool) => `command -v ${tool} >/dev/null || wanted="$wanted ${SOURCES[tool]?.packages ?? tool}";`,
  );
  for (const { name, file } of more)
    checks.push(
      `ls ${file} >/dev/null 2>&1 || export DEBIAN_FRONTEND=noninteractive wanted="$wanted ${name}";`,
    );
  const install =
    '[ -z "$wanted" ] || { apt-get update && apt-get install -y --no-install-recommends $wanted; }';
  return `FROM ${from}\nUSER root\nRUN ${[...checks, install].join(" \\\n    ")}\n`;
}

/** A line for a Dockerfile. The names are as a rule Ubuntu's, so any that Debian does not have is passed over. */
export function installWhereKnown(names: string[]): string {
  if (names.length === 0) return "";
  return `RUN apt-get update && for each in ${names.join(" ")}; do \\
      if apt-get install --simulate "$each" >/dev/null; then wanted="$wanted $each"; fi; done && \\
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $wanted\n`;
}

/** Does by Docker what Holdout does by itself, for harnesses that know nothing of `[metadata.holdout]`. */
export function exportedDockerfile(system: string, { installs, path }: SetupTable): string {
  const run = `RUN bash ${PATHS.tests}/${SETUP_SCRIPT} && rm -rf ${PATHS.tests}`;
  return [
    system,
    `WORKDIR ${DEFAULT_WORKDIR}`,
    ...installs.flatMap(({ name, sees_workspace }) => [
      `COPY ${SETUP_FOLDERS.installs}/${name} ${PATHS.tests}`,
      ...(sees_workspace ? [`COPY ${SETUP_FOLDERS.workspace} ${PATHS.tests}/workspace`] : []),
      run,
    ]),
    `ENV PATH=${[...path, "$PATH"].join(":")}`,
    `COPY ${SETUP_FOLDERS.workspace} ${PATHS.tests}`,
    `${run}\n`,
  ].join("\n");
}
