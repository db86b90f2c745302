import { posix } from "node:path";
import type { ListedFile } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Changes } from "../../core/sandbox.ts";
import { compareListings } from "../compare.ts";
import { BaseFolders } from "../linux/base-folders.ts";
import { HostFolder, type Readers } from "./host-folder.ts";

export interface Layout {
  /** The root as the sandbox sees it. */
  merged: string;
  /** The writable layer. Without overlays, it is a copy of all the layers. */
  upper: string;
  layers: string[];
  logs: string;
}

/** Gives the function that lists a sandbox's changes. A copy is compared with how it began, which is `initial`. */
export function changesIn(readers: Readers, layout: Layout, initial?: ListedFile[]): () => Promise<Changes> {
  const [upper, logs] = [
    new HostFolder(readers, layout.upper),
    new HostFolder(readers, layout.logs, PATHS.logs),
  ];
  const compare = initial
    ? (files: ListedFile[]) => compareListings(initial, files)
    : withLayers(readers, layout);
  return async () => {
    const changes = await compare(await upper.list());
    return { ...changes, files: [...changes.files, ...(await logs.list())] };
  };
}

/** Reads only those folders of the layers that the writable one touches, so the cost follows the change. */
function withLayers(readers: Readers, layout: Layout): (upper: ListedFile[]) => Promise<Changes> {
  const merged = new HostFolder(readers, layout.merged);
  const layers = layout.layers.map((path) => {
    const layer = new HostFolder(readers, path);
    return new BaseFolders(async (folders) => (await layer.childrenOf(folders)).map((file) => ({ file })));
  });
  return async (files) => {
    const touched = ["/", ...files.filter(({ kind }) => kind === "directory").map(({ path }) => path)];
    const inLayers = await Promise.all(layers.map((layer) => layer.childrenOf(touched)));
    const inBase = new Set(inLayers.flat().map(({ file }) => file.path));
    // Comparing both sides also finds a folder that was removed and made anew, which leaves no whiteouts.
    const shown = await merged.childrenOf([...new Set([...inBase].map((path) => posix.dirname(path)))]);
    const present = new Set(shown.map(({ path }) => path));
    return {
      files,
      replaced: files.filter(({ path }) => inBase.has(path)).map(({ path }) => path),
      deleted: [...inBase].filter((path) => !present.has(path)),
    };
  };
}
