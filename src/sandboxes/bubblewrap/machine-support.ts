import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SandboxUnavailable } from "../../core/errors.ts";
import { digestOf } from "../../lib/digest.ts";
import { cachedFolder, removeAbandonedScratch, scratchFolder } from "../../lib/os/cache.ts";
import { writeUploads } from "../../lib/os/folders.ts";
import { runUnchecked, which } from "../../lib/os/programs.ts";
import { type Cgroups, findCgroups } from "../linux/cgroups.ts";
import { hostToolbox, systemProgram, TOOLS } from "../linux/toolbox.ts";
import { findIdentity, type Identity, removeAsOwner } from "./identity.ts";
import { textFile } from "./root.ts";
import { seccompFilter } from "./seccomp.ts";
import { findSlirp, type Slirp } from "./slirp.ts";

/** What this machine offers bubblewrap. */
export interface MachineSupport {
  bwrap: string;
  identity: Identity;
  /** Without them, each sandbox starts from a copy of its root. */
  overlays: boolean;
  toolbox: string;
  /** An empty file, which covers a file that is hidden. */
  empty: string;
  /** Absent on an architecture for which there is no filter. */
  seccompFile: string | undefined;
  slirp: Slirp | undefined;
  cgroups: Cgroups;
}

export const NAMESPACE_ADVICE =
  "Allow user namespaces (on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0; " +
  "in a container: --privileged), or use --sandbox docker.";

export async function findMachineSupport(): Promise<MachineSupport> {
  if (process.platform !== "linux") throw new SandboxUnavailable("it runs only on Linux.");
  const bwrap = which("bwrap");
  if (!bwrap)
    throw new SandboxUnavailable(
      "bwrap is not on PATH. Install it: sudo apt install bubblewrap slirp4netns iproute2 uidmap.",
    );
  const identity = await findIdentity();
  const plain = await runUnchecked([
    ...identity.asOwner,
    bwrap,
    "--dev-bind",
    "/",
    "/",
    "--unshare-net",
    systemProgram("true"),
  ]);
  if (plain.code !== 0)
    throw new SandboxUnavailable(`it cannot make a namespace (${plain.stderr}). ${NAMESPACE_ADVICE}`);
  const [overlays, toolbox, cgroups] = await Promise.all([
    hasOverlays(bwrap, identity),
    hostToolbox(TOOLS),
    findCgroups(),
    removeAbandonedScratch((path) => removeAsOwner(identity, path)),
  ]);
  const blanks = await cachedFolder("roots", digestOf("empty"), (folder) =>
    writeUploads(folder, [textFile("/empty", "")]),
  );
  return {
    empty: join(blanks, "empty"),
    seccompFile: await seccompFile(identity),
    bwrap,
    identity,
    overlays,
    toolbox: toolbox.path,
    slirp: findSlirp(),
    cgroups,
  };
}

async function seccompFile({ kind }: Identity): Promise<string | undefined> {
  // A user with no subordinate ids becomes a task's user by a user namespace.
  const filter = seccompFilter({ userNamespaces: kind === "single" });
  if (!filter) return undefined;
  const fill = (folder: string): Promise<void> => writeFile(join(folder, "seccomp"), filter);
  return join(await cachedFolder("roots", digestOf(filter.toString("hex")), fill), "seccomp");
}

/** They take bubblewrap 0.11, Linux 5.11, and a cache on a file system that can be an upper layer. */
async function hasOverlays(bwrap: string, identity: Identity): Promise<boolean> {
  const folder = await scratchFolder();
  const [lower = "", ...rest] = ["lower", "upper", "work", "root"].map((name) => join(folder, name));
  await Promise.all([lower, ...rest].map((path) => mkdir(path)));
  const overlay = ["--overlay-src", lower, "--overlay", ...rest];
  const { code } = await runUnchecked([
    ...identity.asOwner,
    bwrap,
    "--dev-bind",
    "/",
    "/",
    ...overlay,
    systemProgram("true"),
  ]);
  await removeAsOwner(identity, folder);
  return code === 0;
}
