// Gives a clone the optional packages that a cluster needs, at the versions of deploy/package-lock.json.
// npm installs no optional peer of the package that it is run in, so they are installed there and linked.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, relative } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const installedAt =
  statSync("deploy/node_modules/.package-lock.json", { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (installedAt < statSync("deploy/package-lock.json").mtimeMs) {
  const flags = ["--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["ci", ...flags], { cwd: "deploy", stdio: ["ignore", 2, 2] });
}
for (const name of Object.keys(JSON.parse(readFileSync("package.json", "utf8")).peerDependencies)) {
  const link = `node_modules/${name}`;
  if (existsSync(link)) continue;
  mkdirSync(dirname(link), { recursive: true });
  rmSync(link, { force: true });
  symlinkSync(relative(dirname(link), `deploy/node_modules/${name}`), link);
}
