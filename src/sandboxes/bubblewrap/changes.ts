import type { ListedFile } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Changes } from "../../core/sandbox.ts";
import { compareListings } from "../compare.ts";
import { allBelow, type Overlay, overlayChanges, type Readers } from "../linux/overlay.ts";

/** Without overlays, `upper` is a copy of all the layers. */
export interface Layout extends Overlay {
  logs: string;
}

/** A copy is compared with how it began, which is `initial`. */
export async function changesIn(readers: Readers, layout: Layout, initial?: ListedFile[]): Promise<Changes> {
  const changes = initial
    ? compareListings(initial, await allBelow(readers, layout.upper, "/"))
    : await overlayChanges(readers, layout);
  return { ...changes, files: [...changes.files, ...(await allBelow(readers, layout.logs, PATHS.logs))] };
}
