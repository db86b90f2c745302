import { posix } from "node:path";
import { type Change, pathsOf, touches } from "../history/changes.ts";
import { addedBy, isCode, sourceEditsOf } from "../history/edits.ts";
import type { Repository } from "../history/repository.ts";
import { definitionsIn } from "../statements/definitions.ts";
import { namesIn } from "../statements/required-interface.ts";

/** What a change leaves for later ones to build on, and what it builds on itself. */
export interface TouchedSymbols {
  change: Change;
  files: string[];
  /** The modules, types and functions that it brings. */
  offers: string[];
  uses: Set<string>;
  hasTests: boolean;
}

export async function touchedSymbolsOf(repository: Repository, changes: Change[]): Promise<TouchedSymbols[]> {
  const edits = await sourceEditsOf(repository, changes);
  return changes.map((change) => {
    const own = edits.get(change.head) ?? [];
    const added = own.flatMap(addedBy).filter(isCode).join("\n");
    const removed = namesIn(own.flatMap(({ hunks }) => hunks.flatMap((hunk) => hunk.removed)).join("\n"));
    const definitions = own.flatMap((edit) => definitionsIn(addedBy(edit).join("\n")));
    // Among a few added lines, a value is more often a local than a constant.
    const names = definitions.filter(({ signature }) =>
      /\(|\b(class|struct|enum|interface|trait|type|export)\b/.test(signature),
    );
    const modules = change.files.filter(({ role, status }) => role === "source" && status === "added");
    return {
      change,
      files: pathsOf(change, "source"),
      offers: [...names.map(({ name }) => name), ...modules.map(({ path }) => posix.parse(path).name)].filter(
        (name) => !removed.has(name),
      ),
      uses: namesIn(added),
      hasTests: touches(change, "test") || /#\[test\]|\bassert(_eq|_ne)?!/.test(added),
    };
  });
}

/** Most changes share a file with one that touches more than this, so it says nothing. */
const MOST_FILES = 6;

/** Whether the later change edits a source file that the earlier one did, or uses something that it brought. */
export function buildsOn(later: TouchedSymbols, earlier: TouchedSymbols): boolean {
  const sharesFile =
    earlier.files.length <= MOST_FILES && earlier.files.some((path) => later.files.includes(path));
  return sharesFile || earlier.offers.some((name) => later.uses.has(name));
}
