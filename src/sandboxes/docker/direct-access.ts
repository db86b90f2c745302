import { closeSync, existsSync, openSync, readdirSync, readFileSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isWithin } from "../../core/files.ts";
import type { Changes } from "../../core/sandbox.ts";
import { quietly } from "../../lib/quietly.ts";
import type { ExecHandle } from "../linux/backend.ts";
import { DirectFiles, KERNEL_PATHS } from "../linux/direct-files.ts";
import { overlayChanges } from "../linux/overlay.ts";
import { fromOutside } from "../linux/unsupported.ts";

/** The part of `docker inspect` that says where a container is. */
export interface ContainerLocation {
  State: { Pid: number };
  GraphDriver?: { Name: string; Data: Partial<Record<"UpperDir" | "LowerDir", string>> | null };
}

/** A container that this process can look into from outside. All of it fails once its first process has ended. */
export interface DirectAccess extends Required<Pick<ExecHandle, "directFiles" | "isIdle">> {
  /** Of its writable layer. `docker diff` would walk the whole image. */
  changes(): Promise<Changes>;
  release(): void;
}

/** With either of these, the writable layer no longer holds all that has moved or changed. */
const OVERLAY_TRICKS = ["redirect_dir", "metacopy"];

/** `undefined` unless Holdout is root on the engine's own machine, and the container lies on a plain overlay. */
export function findDirectAccess({ State, GraphDriver }: ContainerLocation): DirectAccess | undefined {
  const { UpperDir: upper, LowerDir: lower } = GraphDriver?.Data ?? {};
  if (process.getuid?.() !== 0 || GraphDriver?.Name !== "overlay2" || !upper || !lower) return undefined;
  let first = existsSync(upper) ? quietly(() => openSync(`/proc/${State.Pid}`, "r")) : undefined;
  const own = (name: string): string => {
    const path = `/proc/${process.pid}/fd/${first}/${name}`;
    statSync(path);
    return path;
  };
  const release = (): void => {
    if (first !== undefined) closeSync(first);
    first = undefined;
  };
  const mountPoints = quietly(() => plainMounts(own, upper));
  if (!mountPoints) return void release();

  const directFiles = new DirectFiles({
    root: () => own("root"),
    identity: "root",
    mountPoints,
    sees: (path) => !KERNEL_PATHS.some((each) => isWithin(path, each)),
  });
  const isIdle = (ending: number | undefined): boolean =>
    readdirSync(own("root/proc"))
      .map(Number)
      .every((pid) => !pid || pid === 1 || pid === ending);
  return {
    directFiles,
    release,
    async isIdle(ending) {
      // A command's wrapper takes a moment to end.
      for (const wait of [1, 2, 4, 8]) {
        // Twice, since one look could miss a process that keeps changing its id just as the ids wrap around.
        if (quietly(() => isIdle(ending) && isIdle(ending))) return true;
        await sleep(wait);
      }
      return false;
    },
    async changes() {
      const merged = fromOutside(() => own("root"));
      const direct = (folder: string): DirectFiles =>
        folder === merged ? directFiles : new DirectFiles({ root: () => folder, identity: "root" });
      return overlayChanges({ direct, prefix: [] }, { merged, upper, layers: lower.split(":") });
    },
  };
}

/** Its mount points, if the process is the container's, its users are this machine's, and its overlay has no tricks. */
function plainMounts(own: (name: string) => string, upper: string): string[] | undefined {
  const read = (path: string): string => readFileSync(path, "utf8").trim();
  const mounts = read(own("mountinfo"))
    .split("\n")
    .map((line) => line.split(" "));
  const options =
    mounts
      .find((fields) => fields[4] === "/")
      ?.at(-1)
      ?.split(",") ?? [];
  const isOn = (trick: string): boolean =>
    options.includes(`${trick}=on`) ||
    (read(`/sys/module/overlay/parameters/${trick}`) === "Y" && !options.includes(`${trick}=off`));
  const isOurs = options.includes(`upperdir=${upper}`) && /^0\s+0\s+4294967295$/.test(read(own("uid_map")));
  if (!isOurs || OVERLAY_TRICKS.some(isOn)) return undefined;
  return mounts.map(([, , , , place = ""]) =>
    place.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8))),
  );
}
