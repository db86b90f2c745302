import { posix } from "node:path";
import { isWithin, type ListedFile } from "../../core/files.ts";

const MOST_LINK_HOPS = 40;

/** Each link's target, by its path. */
export function linksIn(files: Iterable<ListedFile>): Map<string, string> {
  return new Map([...files].flatMap((file) => (file.kind === "symlink" ? [[file.path, file.target]] : [])));
}

/** Follows a link as the kernel would. One that leaves could point a verifier at its own expected answers. */
export function staysWithin(link: string, source: string, links: Map<string, string>): boolean {
  const remaining = link.split("/");
  let here = "/";
  for (let hops = 0; remaining.length > 0; ) {
    here = posix.join(here, remaining.shift() ?? "");
    if (!isWithin(here, source) && !isWithin(source, here)) return false;
    const target = links.get(here);
    if (target === undefined) continue;
    if (++hops > MOST_LINK_HOPS) return false;
    here = target.startsWith("/") ? "/" : posix.dirname(here);
    remaining.unshift(...target.split("/"));
  }
  return isWithin(here, source);
}
