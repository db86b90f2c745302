import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { InputError } from "../../core/errors.ts";
import { quietly } from "../quietly.ts";
import { PACKAGE_ROOT, PEERS } from "./package.ts";
import { shellQuote } from "./programs.ts";

/** Throws, with the command that adds them, unless the optional packages of this scope are installed. */
export function assertPeers(scope: string, feature: string): void {
  const { resolve: find } = createRequire(import.meta.url);
  const missing = Object.entries(PEERS).filter(
    ([name]) => name.startsWith(scope) && !quietly(() => find(name)),
  );
  if (missing.length === 0) return;
  // The very versions that were tested, since later ones may need a later Node.
  const specs = missing.map(([name, range]) => `${name}@${range.replace("^", "")}`).join(" ");
  const root = resolve(PACKAGE_ROOT);
  // npm installs no optional peer of the package that it is run in.
  const command = existsSync(join(root, "scripts/add-peers.mjs"))
    ? `npm run cluster${root === process.cwd() ? "" : ` --prefix ${shellQuote(root)}`}`
    : `npm install ${root.endsWith("/lib/node_modules/holdout") ? "--global " : ""}${specs}`;
  const names = missing.map(([name]) => name).join(", ");
  throw new InputError(`${feature} needs ${names}, which is optional. Add that with:\n  ${command}`);
}
