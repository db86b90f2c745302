import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { which } from "../../../lib/os/programs.ts";
import { isFile, readText } from "../../../lib/parse/text-file.ts";
import { listSome } from "../../../lib/text/words.ts";
import type { Layout } from "./layout.ts";

/** Something that a task needs of this machine. */
export interface HostRequirement {
  what: string;
  met: boolean;
  /** What to do where it is not met. */
  advice: string;
}

function program(name: string): HostRequirement {
  return { what: name, met: which(name) !== undefined, advice: "Install it." };
}

/** What the manifest asks of the host, for the parts that run there. */
export function hostNeeds({ manifest: { host } }: Layout): HostRequirement[] {
  const feature = (what: string, path: string): HostRequirement => ({
    what,
    met: existsSync(path),
    advice: "Use a machine that has it.",
  });
  return [
    ...[...new Set(["python3", "docker", ...host.host_tools])].map(program),
    ...(host.cgroup_v2 ? [feature("cgroup v2", "/sys/fs/cgroup/cgroup.controllers")] : []),
    ...(host.systemd_delegation ? [feature("systemd", "/run/systemd/system")] : []),
    ...(host.kvm ? [feature("KVM", "/dev/kvm")] : []),
  ];
}

/** The programs that the packages of a published conda environment bring, and that pip cannot. */
const CONDA_PROGRAMS: Record<string, string> = {
  nodejs: "node",
  poppler: "pdftoppm",
  tesseract: "tesseract",
};
/** The browser probes use its global `WebSocket`. */
const BROWSER_NODE = 22;

/** The programs that a Creation task's manifest and `env/` name, where no image brings them. */
export function toolNeeds({ folder, manifest, settings }: Layout): HostRequirement[] {
  if (settings.image) return [];
  const textOf = (name: string): string => (isFile(join(folder, name)) ? readText(join(folder, name)) : "");
  const conda = textOf("env/conda-explicit.txt");
  const programs = [
    ...manifest.host.host_tools,
    ...Object.entries(CONDA_PROGRAMS).flatMap(([name, each]) =>
      new RegExp(`/${name}-\\d`).test(conda) ? [each] : [],
    ),
    ...(manifest.images.includes("pptx-libreoffice") ? ["soffice"] : []),
  ];
  const [, lean] = /"lean"\s*:\s*"(\d+\.\d+)/.exec(textOf("env/env.json")) ?? [];
  return [
    ...programs.map(program),
    ...(lean ? [versioned(`Lean ${lean}`, "lean", (version) => version === lean), program("lake")] : []),
    ...(manifest.images.includes("trusted-browser") ? browserNeeds() : []),
  ];
}

function browserNeeds(): HostRequirement[] {
  const met = ["chromium", "chromium-browser", "google-chrome"].some((name) => which(name));
  return [
    { what: "Chromium", met, advice: "Install it." },
    versioned(
      `Node ${BROWSER_NODE} or later`,
      "node",
      (version) => Number.parseInt(version, 10) >= BROWSER_NODE,
    ),
  ];
}

/** `fits` is given the major and minor version. */
function versioned(what: string, name: string, fits: (version: string) => boolean): HostRequirement {
  const { stdout } = spawnSync(name, ["--version"], { encoding: "utf8", timeout: 10_000 });
  const [version] = /\d+\.\d+/.exec(stdout ?? "") ?? [];
  const advice = version ? `The ${name} on your PATH is ${version}. Put that version first.` : "Install it.";
  return { what, met: version !== undefined && fits(version), advice };
}

const LIST_MISSING = `
import importlib.metadata as m, sys
for name in sys.argv[1:]:
    try: m.version(name)
    except m.PackageNotFoundError: print(name)
`;

/** The task's own, and that of each task beside it after which one of its `envs` is named. */
function lockFilesOf({ folder, manifest: { envs } }: Layout): string[] {
  const family = dirname(resolve(folder));
  const others = envs.flatMap((env) => readdirSync(family).filter((name) => env.startsWith(`${name}-`)));
  const folders = new Set([resolve(folder), ...others.map((name) => join(family, name))]);
  return [...folders].map((each) => join(each, "env/requirements.lock")).filter(isFile);
}

/** What Python code needs where no image brings it. Versions are not compared. */
export function pythonNeeds(layout: Layout): HostRequirement[] {
  if (layout.settings.image) return [];
  const python = program("python3");
  const locks = lockFilesOf(layout);
  const packages = [...new Set(locks.flatMap((lock) => readText(lock).match(/^[\w.-]+(?===)/gm) ?? []))];
  if (!python.met || packages.length === 0) return [python];
  const { stdout, status } = spawnSync("python3", ["-I", "-c", LIST_MISSING, ...packages], {
    encoding: "utf8",
  });
  const missing = status === 0 ? stdout.split("\n").filter(Boolean) : packages;
  const advice = `It lacks ${listSome(missing)}. Install ${locks.join(" and ")} in a virtual environment on your PATH, or name an image in commission.toml.`;
  return [python, { what: "its Python packages", met: missing.length === 0, advice }];
}
