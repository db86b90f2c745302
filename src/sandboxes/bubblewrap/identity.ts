import { closeSync } from "node:fs";
import { run, runUnchecked } from "../../lib/os/programs.ts";
import { systemProgram } from "../linux/toolbox.ts";
import { FIRST_ID, isMachineRoot, openUserNamespace } from "./shifted-ids.ts";

/** How this user becomes the sandbox's root. */
export interface Identity {
  /** `subordinate` borrows the ids of /etc/subuid. `single` has only the user's own. */
  kind: "root" | "subordinate" | "single";
  /** What this machine adds to the ids of the sandbox's users. */
  idOffset: number;
  /** Prefixes a host command so that it runs as the sandbox's root, who can read and remove all its files. */
  asOwner: string[];
}

export async function findIdentity(): Promise<Identity> {
  if (process.getuid?.() === 0) {
    const canShift =
      isMachineRoot() &&
      (await openUserNamespace()
        .then(closeSync)
        .then(
          () => true,
          () => false,
        ));
    return { kind: "root", idOffset: canShift ? FIRST_ID : 0, asOwner: [] };
  }
  const single = [systemProgram("unshare"), "--map-root-user"];
  const subordinate = [...single, "--map-auto"];
  const { code } = await runUnchecked([...subordinate, systemProgram("true")]);
  return code === 0
    ? { kind: "subordinate", idOffset: 0, asOwner: subordinate }
    : { kind: "single", idOffset: 0, asOwner: single };
}

export async function removeAsOwner({ asOwner }: Identity, path: string): Promise<void> {
  await run(`remove ${path}`, [...asOwner, systemProgram("rm"), "-rf", "--", path]);
}
