import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

function packageAbove(folder: string): string {
  return existsSync(join(folder, "package.json")) ? folder : packageAbove(dirname(folder));
}

/** Where Holdout is installed. */
export const PACKAGE_ROOT = packageAbove(dirname(fileURLToPath(import.meta.url)));

const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));

export const VERSION: string = manifest.version;

/** The optional packages, with the versions of each that will do. */
export const PEERS: Record<string, string> = manifest.peerDependencies;
