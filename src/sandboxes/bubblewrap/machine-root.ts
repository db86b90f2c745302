import { existsSync, lstatSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { directory, foldersDownTo, isWithin, type Upload } from "../../core/files.ts";
import { DEFAULT_WORKDIR } from "../../core/paths.ts";
import type { Environment } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { cachedFolder } from "../../lib/os/cache.ts";
import { uploadsOf, writeUploads } from "../../lib/os/folders.ts";
import { hostPlatform } from "../../lib/os/platform.ts";
import { run, runUnchecked } from "../../lib/os/programs.ts";
import { systemProgram } from "../linux/toolbox.ts";
import { inventAccounts, NOBODY, ROOT } from "../linux/users.ts";
import { type Identity, removeAsOwner } from "./identity.ts";
import { machineView, SYSTEM_FOLDERS } from "./machine-view.ts";
import { baseFiles, type Root, textFile } from "./root.ts";

/** What programs need from /etc. The rest of it is not shown. */
const SETTINGS =
  /^(alternatives|ca-certificates|crypto-policies|ld\.so\..*(cache|conf|conf\.d)|localtime|os-release|debian_version|java.*|python.*|perl|php|fonts|terminfo|mime\.types|protocols|services|chromium.*)$/;
const NESTED_SETTINGS = [
  "maven/m2.conf",
  "maven/logging",
  "ssl/certs",
  "ssl/cert.pem",
  "ssl/openssl.cnf",
  "pki/ca-trust",
  "pki/tls/certs",
  "pki/tls/cert.pem",
];

export type MachineSystem = Pick<Root, "mounts" | "env"> & { layer: string };

/** The layer that all tasks without an image share: links, mount points and a part of /etc. */
export async function machineSystem(hidden: string[]): Promise<MachineSystem> {
  const { links: programs, ...view } = machineView(hidden);
  const shown = view.mounts.filter(
    ({ path }, index) => !view.mounts.slice(0, index).some((parent) => isWithin(path, parent.path)),
  );
  const links = SYSTEM_FOLDERS.filter((path) => existsSync(path) && lstatSync(path).isSymbolicLink());
  const settings = [...readdirSync("/etc").filter((name) => SETTINGS.test(name)), ...NESTED_SETTINGS]
    .map((name) => join("/etc", name))
    .filter((path) => existsSync(path));
  const key = digestOf([
    "system",
    shown,
    links,
    [...programs],
    settings.map((path) => [path, statSync(path).mtimeMs]),
  ]);

  const layer = await cachedFolder("roots", key, async (folder) => {
    await writeUploads(folder, [
      ...withParents(["/etc", "/root", "/home", "/run", "/var/log"]),
      ...shown.flatMap(({ path }) =>
        statSync(path).isDirectory()
          ? withParents([path])
          : [...withParents([dirname(path)]), textFile(path, "")],
      ),
      ...[...programs].flatMap(([path, target]): Upload[] => [
        ...withParents([dirname(path)]),
        { ...directory(path), kind: "symlink", target },
      ]),
      ...["/tmp", "/var/tmp"].map((path) => directory(path, 0o1777)),
      ...links.map((path): Upload => ({ ...directory(path), kind: "symlink", target: readlinkSync(path) })),
      ...baseFiles(),
    ]);
    await runUnchecked([
      systemProgram("cp"),
      "-RP",
      "--preserve=mode,timestamps",
      "--parents",
      ...settings,
      folder,
    ]);
    // A file that not every user may read is private, and is left out.
    const closed = [
      "-mindepth",
      "1",
      "!",
      "-perm",
      "-o=r",
      "-prune",
      "-exec",
      systemProgram("rm"),
      "-rf",
      "{}",
      "+",
    ];
    await runUnchecked([systemProgram("find"), join(folder, "etc"), ...closed]);
    await runUnchecked([systemProgram("chmod"), "-R", "u+w,a+rX", join(folder, "etc")]);
  });
  return { ...view, layer };
}

/** The machine's system, with a task's accounts and files on top. */
export async function machineRoot(
  environment: Environment,
  system: MachineSystem,
  identity: Identity,
): Promise<Root> {
  const { files, workdir = DEFAULT_WORKDIR } = environment;
  const invented = inventAccounts(environment.users);
  const accounts = [...new Set([ROOT, NOBODY, ...invented])];
  const people = invented.filter((account) => account !== ROOT && account !== NOBODY);
  const digest = digestOf(["machine", files ?? null, workdir, invented]);

  const fill = async (folder: string): Promise<void> => {
    await writeUploads(folder, [
      ...withParents(["/etc", workdir, ...people.map(({ home }) => home)]),
      directory("/tmp", 0o1777),
      textFile(
        "/etc/passwd",
        accounts.map(({ name, uid, gid, home }) => `${name}:x:${uid}:${gid}::${home}:/bin/bash\n`).join(""),
      ),
      textFile(
        "/etc/group",
        `${accounts.map(({ name, gid }) => `${name}:x:${gid}:\n`).join("")}nogroup:x:${NOBODY.gid}:\n`,
      ),
      ...(files ? uploadsOf(files, workdir) : []),
    ]);
    if (identity.kind === "single") return;
    const holdings = [
      ...people.map((account) => ({ account, path: account.home })),
      { account: invented[0] ?? ROOT, path: workdir },
    ];
    for (const { account, path } of holdings.filter((each) => each.account !== ROOT)) {
      const chown = [systemProgram("chown"), "-R", "-h", `${account.uid}:${account.gid}`, join(folder, path)];
      await run(`give ${path} to ${account.name}`, [...identity.asOwner, ...chown]);
    }
  };
  const layer = await cachedFolder("roots", `${digest}-${identity.kind}`, fill, (path) =>
    removeAsOwner(identity, path),
  );
  const { mounts, env } = system;
  return {
    digest,
    layers: [system.layer, layer],
    mounts,
    env,
    workdir,
    entrypoint: [],
    platform: hostPlatform(),
  };
}

/** Each folder is named, so that none takes its mode from the user's umask. */
function withParents(paths: string[]): Upload[] {
  return [...new Set(paths.flatMap(foldersDownTo))].map((path) => directory(path));
}
