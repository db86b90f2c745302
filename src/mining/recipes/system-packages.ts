import { existsSync } from "node:fs";
import type { Package } from "./recipe.ts";
import { commandsOf, testJobs, testLineOf } from "./test-step.ts";

/** Its arguments run to the end of the command. */
const APT_INSTALL = /\bapt(?:-get)?\s[^;&|]*?\binstall\s([^;&|<>#]*)/g;
const NAME = /^[a-z\d][a-z\d.+-]+$/;

/** Compilers, runtimes and database servers are chosen by rules of their own. */
const CHOSEN_ELSEWHERE =
  /^((gcc|g\+\+|clang|llvm|cmake|nodejs|npm|golang|rustc|cargo|openjdk|maven|gradle|postgresql|mysql|mariadb|redis)(-.*)?|python[\d.]*(-(dev|pip|venv))?)$/;

/** What the CI installs with apt before it runs a package's tests. */
export function systemPackagesOf({ checkout, folder, ciJob }: Package, language = ""): string[] {
  const job = ciJob ?? testJobs(checkout, language, folder)[0];
  if (!job) return [];
  const names = job.steps
    .slice(0, (testLineOf(job, language, folder)?.step ?? 0) + 1)
    .flatMap(({ run }) => commandsOf(run))
    .flatMap((command) => [...command.replace(/\$\{\{.*?\}\}/g, "$").matchAll(APT_INSTALL)])
    .flatMap(([, words = ""]) => words.replace(/["']|=\S*/g, "").split(/\s+/));
  return [...new Set(names)].filter((name) => NAME.test(name) && !CHOSEN_ELSEWHERE.test(name));
}

/** A sentence for a failure on this machine, if it lacks any of them. Every Debian package has a folder of documents. */
export function describeMissing(systemPackages: string[]): string | undefined {
  const missing = systemPackages.filter((name) => !existsSync(`/usr/share/doc/${name}`));
  if (missing.length === 0) return undefined;
  return `The repository's CI installs system packages that this machine lacks. Run "sudo apt-get install ${missing.join(" ")}", or use --sandbox docker, which installs them.`;
}
