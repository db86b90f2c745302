import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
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
    ...["python3", "docker", ...host.host_tools].map(program),
    ...(host.cgroup_v2 ? [feature("cgroup v2", "/sys/fs/cgroup/cgroup.controllers")] : []),
    ...(host.kvm ? [feature("KVM", "/dev/kvm")] : []),
  ];
}

export function browserNeeds({ manifest, settings }: Layout): HostRequirement[] {
  const met = ["chromium", "chromium-browser", "google-chrome"].some((name) => which(name));
  const isNeeded = manifest.images.includes("trusted-browser") && !settings.image;
  return isNeeded ? [{ what: "Chromium", met, advice: "Install it." }] : [];
}

const LIST_MISSING = `
import importlib.metadata as m, sys
for name in sys.argv[1:]:
    try: m.version(name)
    except m.PackageNotFoundError: print(name)
`;

/** What Python code needs where no image brings it. Versions are not compared. */
export function pythonNeeds({ folder, settings }: Layout): HostRequirement[] {
  if (settings.image) return [];
  const python = program("python3");
  const lock = join(folder, "env/requirements.lock");
  const packages = isFile(lock) ? (readText(lock).match(/^[\w.-]+(?===)/gm) ?? []) : [];
  if (!python.met || packages.length === 0) return [python];
  const { stdout, status } = spawnSync("python3", ["-I", "-c", LIST_MISSING, ...packages], {
    encoding: "utf8",
  });
  const missing = status === 0 ? stdout.split("\n").filter(Boolean) : packages;
  const advice = `It lacks ${listSome(missing)}. Install ${lock} in a virtual environment on your PATH, or name an image in commission.toml.`;
  return [python, { what: "its Python packages", met: missing.length === 0, advice }];
}
