import { existsSync, lstatSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { packUploads } from "../../lib/os/archive.ts";
import { cacheArea, cachedFolder } from "../../lib/os/cache.ts";
import { libcOf } from "../../lib/os/platform.ts";
import { run, start, whenEnded } from "../../lib/os/programs.ts";
import type { Engine } from "../docker/engine.ts";
import { type Image, type Images, platformFlags } from "../docker/images.ts";
import { systemProgram } from "../linux/toolbox.ts";
import { type Identity, removeAsOwner } from "./identity.ts";
import { baseFiles, MOUNT_POINTS, type Root } from "./root.ts";

/** Where the image that an environment last came to is noted, so that it still runs when no engine does. */
function notePath({ system, files, workdir }: Environment, identity: Identity): string {
  return join(
    cacheArea("images"),
    `${digestOf([system, files ?? null, workdir ?? null, identity.kind])}.json`,
  );
}

function layerKey(image: Image, identity: Identity): string {
  return digestOf([image.id, identity.kind]);
}

export function unpackedImage(environment: Environment, identity: Identity): Image | undefined {
  const note = notePath(environment, identity);
  if (!existsSync(note)) return undefined;
  const image: Image = JSON.parse(readFileSync(note, "utf8"));
  return existsSync(join(cacheArea("roots"), layerKey(image, identity))) ? image : undefined;
}

/** An image, unpacked once per content. */
export async function imageRoot(
  environment: Environment,
  images: Images | null,
  identity: Identity,
): Promise<Root> {
  const image = images ? await images.prepare(environment) : unpackedImage(environment, identity);
  if (!image) throw new Error("The task's image is not in the cache, and no Docker engine answers.");
  const workdir = environment.workdir ?? image.workdir;
  const fill = async (folder: string): Promise<void> => {
    if (images) await unpack(images.engine, image, join(folder, "root"), identity);
  };
  const folder = await cachedFolder("roots", layerKey(image, identity), fill, (path) =>
    removeAsOwner(identity, path),
  );
  writeFileSync(notePath(environment, identity), JSON.stringify(image));
  const layer = join(folder, "root");
  const { env, user, entrypoint, arch } = image;
  return {
    digest: image.id,
    layers: [layer],
    mounts: [],
    env,
    workdir,
    user,
    entrypoint,
    platform: { os: "linux", arch, libc: libcOf(layer) },
  };
}

async function unpack(engine: Engine, image: Image, root: string, identity: Identity): Promise<void> {
  await mkdir(root);
  const ownership = identity.kind === "single" ? "--no-same-owner" : "--same-owner";
  const untar = [
    ...identity.asOwner,
    systemProgram("tar"),
    "-xp",
    "--numeric-owner",
    ownership,
    "--warning=none",
    "-C",
    root,
  ];
  await engine.withContainer(
    [...platformFlags(image.platform), "--entrypoint", "true", image.id],
    async (container) => {
      const exporter = start([engine.program, "export", container]);
      const exported = whenEnded(exporter);
      await run("unpack the task's image", [...untar, "--anchored", "--exclude=dev/*", "--exclude=sys/*"], {
        stdin: exporter.stdout,
      });
      const { code, stderr } = await exported;
      if (code !== 0) throw new Error(`Could not export the task's image: ${stderr}`);
    },
  );
  // A link at one of these would lead the next writes, and later the mounts, to the host's own files.
  for (const path of [...MOUNT_POINTS, "/etc"]) {
    if (lstatSync(join(root, path), { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(join(root, path));
  }
  const additions = baseFiles().map((file) => ({ ...file, path: `.${file.path}` }));
  await run("prepare the task's image", untar, { stdin: packUploads(additions) });
}
