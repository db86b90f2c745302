import { constants, statfsSync } from "node:fs";
import { messageOf } from "../../core/errors.ts";
import { SILENT } from "../../core/logger.ts";
import type { Environment } from "../../core/task.ts";
import { cacheArea, cacheRoot } from "../../lib/os/cache.ts";
import { canAccess, which } from "../../lib/os/programs.ts";
import { candidatesFor, Sandboxes } from "../../sandboxes/choose.ts";
import { type DoctorFinding, findingFactory, installCommand } from "./finding.ts";

/** An environment that asks for every feature that a sandbox may warn about. */
const DEMANDING: Environment = {
  os: "linux",
  system: { kind: "machine" },
  users: ["worker"],
  env: {},
  network: { mode: "public" },
  resources: { cpus: 1, memoryMb: 1024 },
  buildTimeoutSec: 60,
};

/** By what a sandbox complains of, the first that fits. */
const FIXES: [RegExp, string][] = [
  [/bwrap is not on PATH/, "sudo apt install bubblewrap slirp4netns uidmap"],
  [/neither docker nor podman/, installCommand("docker.io", "--cask docker")],
  [/is not installed/, "sudo apt install util-linux coreutils findutils tar"],
  [/user namespaces/, "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"],
  [/permission denied/i, 'sudo usermod -aG docker "$USER" && newgrp docker'],
  [/Start it/, process.platform === "darwin" ? "open -a Docker" : "sudo systemctl start docker"],
  [/slirp4netns/, "sudo apt install slirp4netns iproute2"],
  [
    /uidmap/,
    'sudo apt install uidmap && sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 "$USER"',
  ],
  [/limit .* is not enforced/, "systemd-run --user --scope -p Delegate=yes holdout run ..."],
];

function fixFor(complaint: string): string | undefined {
  return FIXES.find(([pattern]) => pattern.test(complaint))?.[1];
}

/** Starts each sandbox for real. One that is missing is a fault only if the other is too. */
export async function checkSandboxes(): Promise<DoctorFinding[]> {
  const { ok, warning } = findingFactory("sandbox");
  const sandboxes = new Sandboxes({ hidden: [], hostEnv: {}, log: SILENT });
  const phases = [{ user: "worker", timeoutSec: null, network: DEMANDING.network, env: {} }];
  const usable = candidatesFor("auto").filter(
    ({ platforms }) => platforms?.includes(process.platform) ?? true,
  );
  const checks = usable.map(async ({ name }): Promise<DoctorFinding[]> => {
    try {
      const { warnings } = await (await sandboxes.open(name)).preflight({ environment: DEMANDING, phases });
      return [ok(name, "it works"), ...warnings.map((each) => warning(name, each, fixFor(each)))];
    } catch (error) {
      return [warning(name, messageOf(error), fixFor(messageOf(error)))];
    }
  });
  const findings = (await Promise.all(checks)).flat();
  const anyWorks = findings.some(({ status }) => status === "ok");
  return [
    ...findings.map((finding): DoctorFinding => (anyWorks ? finding : { ...finding, status: "fault" })),
    ...(which("git")
      ? []
      : [
          warning(
            "git",
            "it is not on PATH, so steps get no diff and nothing can be mined",
            installCommand("git"),
          ),
        ]),
  ];
}

const GIB = 2 ** 30;
/** Enough for one CLI, and for a few images and runs. */
const LEAST_GIB = { fault: 1, warning: 10 };

export function checkDisk(): DoctorFinding[] {
  const { ok, warning, fault } = findingFactory("disk");
  const check = (name: string, path: string, fix: string): DoctorFinding => {
    if (!canAccess(path, constants.W_OK)) return fault(name, `${path} cannot be written`, fix);
    const { bavail, bsize } = statfsSync(path);
    const free = (bavail * bsize) / GIB;
    const message = `${free.toFixed(1)} GiB free at ${path}`;
    if (free >= LEAST_GIB.warning) return ok(name, message);
    return (free < LEAST_GIB.fault ? fault : warning)(name, message, fix);
  };
  const moveCache = "export HOLDOUT_CACHE=/a/folder/with/room";
  const runs = check("runs", process.cwd(), "holdout run ... --out /a/folder/with/room");
  try {
    cacheArea("scratch");
    return [check("cache", cacheRoot(), `${moveCache}  # or: holdout clean`), runs];
  } catch {
    return [fault("cache", `${cacheRoot()} cannot be created`, moveCache), runs];
  }
}
