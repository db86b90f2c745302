import { once } from "node:events";
import { openSync, readFileSync, writeFileSync } from "node:fs";
import { chmod, lchown, lstat, readdir } from "node:fs/promises";
import type { AgentFiles } from "../../core/sandbox.ts";
import { digestOf } from "../../lib/digest.ts";
import { cachedFolder } from "../../lib/os/cache.ts";
import { run, start, whenEnded } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import { systemProgram } from "../linux/toolbox.ts";

// Where Holdout runs as root, a sandbox's users are ids that own nothing on this machine.

/** The sandbox's root, as this machine knows it. Neither useradd nor systemd hands out ids this high. */
export const FIRST_ID = 0x7100_0000;
const ID_COUNT = 0x0800_0000;

/** In a rootless container, root is not the machine's, and has no ids to spare. */
export function isMachineRoot(): boolean {
  const map = quietly(() => readFileSync("/proc/self/uid_map", "utf8"));
  return process.getuid?.() === 0 && /^\s*0\s+0\s+4294967295\s*$/.test(map ?? "");
}

/** A descriptor of a new user namespace with the shifted ids. */
export async function openUserNamespace(): Promise<number> {
  const child = start([systemProgram("unshare"), "--user", systemProgram("sh"), "-c", "echo; read -r _"], {
    env: {},
  });
  const result = whenEnded(child);
  try {
    const ready = await Promise.race([once(child.stdout, "data"), result]);
    if (!Array.isArray(ready)) throw new Error(ready.stderr);
    for (const map of ["uid_map", "gid_map"])
      writeFileSync(`/proc/${child.pid}/${map}`, `0 ${FIRST_ID} ${ID_COUNT}\n`);
    return openSync(`/proc/${child.pid}/ns/user`, "r");
  } finally {
    child.stdin.end();
  }
}

/** Hands a cached layer to the sandbox's users. The top goes last, so a layer that was cut short is taken up again. */
export async function shiftOwners(path: Buffer): Promise<void> {
  const stats = await lstat(path);
  if (stats.uid >= FIRST_ID) return;
  const names = stats.isDirectory() ? await readdir(path, "buffer") : [];
  await Promise.all(names.map((name) => shiftOwners(Buffer.concat([path, Buffer.from("/"), name]))));
  await lchown(path, shifted(stats.uid), shifted(stats.gid));
  // A change of owner clears the setuid and setgid bits.
  if (stats.isFile() && stats.mode & 0o6000) await chmod(path, stats.mode);
}

function shifted(id: number): number {
  return FIRST_ID + (id < ID_COUNT ? id : 0);
}

/** The agent's files, or a copy of them if only their owner may read some. */
export async function readableByAll(files: AgentFiles): Promise<AgentFiles> {
  const closed = [
    "!",
    "-type",
    "l",
    "(",
    "!",
    "-perm",
    "-o=r",
    "-o",
    "-perm",
    "-u=x",
    "!",
    "-perm",
    "-o=x",
    ")",
  ];
  const found = await run("look at the agent's files", [
    systemProgram("find"),
    "-H",
    files.path,
    ...closed,
    "-print",
    "-quit",
  ]);
  if (!found) return files;
  const path = await cachedFolder("agents", digestOf([files.digest, "readable"]), async (copy) => {
    await run("copy the agent's files", [
      systemProgram("cp"),
      "-a",
      "--reflink=auto",
      `${files.path}/.`,
      copy,
    ]);
    await run("copy the agent's files", [systemProgram("chmod"), "-R", "a+rX", copy]);
  });
  return { ...files, path };
}
