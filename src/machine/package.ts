import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** Where Holdout is installed. */
export const PACKAGE_ROOT = fileURLToPath(new URL("../..", import.meta.url));

const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));

export const VERSION: string = manifest.version;

/** The optional packages, with the versions of each that will do. */
export const PEERS: Record<string, string> = manifest.peerDependencies;
