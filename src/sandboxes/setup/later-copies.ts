import { posix } from "node:path";
import type { Upload } from "../../core/files.ts";
import { directory } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { Tail } from "../../lib/streams.ts";
import type { Project } from "./projects.ts";

/** A copy of a workspace's project that may hold the change which its task asks for. */
export interface LaterCopy {
  path: string;
  /** The project's place in the list that was searched for. */
  project: number;
}

/**
 * Runs in a sandbox, from its source text, so it may use nothing outside itself. It looks among the dependencies,
 * below each prefix on PATH, and where checkouts are kept.
 */
function search(
  fs: typeof import("node:fs"),
  path: typeof import("node:path"),
  projects: Project[],
  store: string,
  workdir: string,
): LaterCopy[] {
  const attempt = <Value>(action: () => Value): Value | undefined => {
    try {
      return action();
    } catch {
      return undefined;
    }
  };
  const expand = (pattern: string): string[] =>
    pattern
      .split("/")
      .filter(Boolean)
      .reduce(
        (folders, name) =>
          folders.flatMap((folder) => {
            if (!name.includes("*"))
              return fs.existsSync(path.join(folder, name)) ? path.join(folder, name) : [];
            const [start = "", end = ""] = name.split("*");
            return (attempt(() => fs.readdirSync(folder)) ?? [])
              .filter((each) => each.startsWith(start) && each.endsWith(end))
              .map((each) => path.join(folder, each));
          }),
        ["/"],
      );
  const read = (file: string): string => attempt(() => fs.readFileSync(file, "utf8")) ?? "";
  const numbersOf = (version: unknown): number[] | undefined =>
    /^\d+\.\d+\.\d+/.exec(String(version))?.[0].split(".").map(Number);
  const isEarlier = (version: unknown, own: string | null): boolean => {
    const [theirs, ours] = [numbersOf(version), numbersOf(own)];
    return (
      (theirs && ours && (theirs.map((part, index) => part - (ours[index] ?? 0)).find(Boolean) ?? 0) < 0) ||
      false
    );
  };

  const onPath = (process.env.PATH ?? "")
    .split(":")
    .filter(Boolean)
    .map((entry) => path.dirname(entry));
  const prefixes = [...new Set([...onPath, "/usr", "/usr/local"])].flatMap((prefix) => [
    prefix,
    ...expand(`${prefix}/versions/*`),
  ]);
  const below = (...patterns: string[]): string[] =>
    prefixes.flatMap((prefix) => patterns.flatMap((each) => expand(`${prefix}/${each}`)));
  // A set's loop also visits what is added meanwhile.
  const modules = new Set([
    ...below("lib/node_modules", "share/nodejs"),
    ...[`${store}/*`, workdir, ...projects.map(({ folder }) => folder)].flatMap((folder) =>
      expand(`${folder}/node_modules`),
    ),
  ]);
  for (const folder of projects.some(({ ecosystem }) => ecosystem === "node") ? modules : [])
    for (const nested of ["*", "@*/*", ".pnpm/*"].flatMap((each) => expand(`${folder}/${each}/node_modules`)))
      modules.add(fs.realpathSync(nested));
  const sites = [
    ...below(
      "lib/python*/*-packages",
      "*/venvs/*/lib/python*/site-packages",
      "share/uv/tools/*/lib/python*/site-packages",
    ),
    ...expand(`${store}/*/venv/lib/python*/site-packages`),
  ];
  const checkouts = ["/opt", "/usr/src", "/usr/local/src"].flatMap((folder) => [
    ...expand(`${folder}/*`),
    ...expand(`${folder}/*/*`),
  ]);

  return projects.flatMap(({ ecosystem, name, version, entries }, project) => {
    const manifestOf = (folder: string): { name?: string; version?: string } =>
      attempt(() => JSON.parse(read(`${folder}/package.json`))) ?? {};
    const declares = (folder: string, file: string): boolean =>
      read(`${folder}/${file}`)
        .split("\n")
        .some((line) => line.replace(/[\s"']/g, "") === `name=${name}`);
    const finders: Record<Project["ecosystem"], () => string[]> = {
      node: () => [
        ...[...modules]
          .flatMap((folder) => expand(`${folder}/${name}`))
          .filter((copy) => !isEarlier(manifestOf(copy).version, version)),
        ...checkouts.filter((folder) => manifestOf(folder).name === name),
      ],
      python: () => [
        ...sites.flatMap((site) => entries.flatMap((module) => expand(`${site}/${module}`))),
        ...checkouts.filter((folder) => declares(folder, "pyproject.toml") || declares(folder, "setup.cfg")),
      ],
      cargo: () => [
        ...expand(`${store}/*/home/registry/*/*/${name}-*`).filter((copy) => {
          const theirs = path.basename(copy).slice(name.length + 1);
          // Cargo builds with no other source, and a release of the workspace's own version came before it.
          return numbersOf(theirs) && isEarlier(version, theirs);
        }),
        ...checkouts.filter((folder) => declares(folder, "Cargo.toml")),
      ],
    };
    const isOwn = (copy: string): boolean =>
      `${copy}/`.startsWith(`${workdir}/`) && !copy.includes("/node_modules/");
    return [...new Set(finders[ecosystem]().map((copy) => fs.realpathSync(copy)))]
      .filter((copy) => !isOwn(copy))
      .map((copy) => ({ path: copy, project }));
  });
}

/** In a sandbox that holds the system and the installs, and not yet the workspace. */
export async function findLaterCopies(sandbox: Sandbox, projects: Project[]): Promise<LaterCopy[]> {
  const args = [projects, PATHS.dependencies, sandbox.workdir].map((value) => JSON.stringify(value));
  const [stdout, stderr] = [new Tail(2 ** 24), new Tail(2000)];
  const stdin = `console.log(JSON.stringify((${search})(require("fs"), require("path"), ${args.join()})))`;
  await sandbox.run({
    script: "node --input-type=commonjs -",
    stdin,
    timeoutSec: 300,
    onStdout: stdout.push,
    onStderr: stderr.push,
  });
  const copies = parseJson(stdout.text());
  if (Array.isArray(copies)) return copies;
  throw new Error(`Could not look for later copies of the project: ${stderr.text()}`);
}

/** Empties each copy. A Node package then leads to the workspace, so that a tool which depends on it still runs. */
export async function hideLaterCopies(
  sandbox: Sandbox,
  projects: Project[],
  copies: LaterCopy[],
): Promise<void> {
  await sandbox.remove(copies.map(({ path }) => path));
  const links = copies.flatMap(({ path, project }): Upload[] => {
    const { ecosystem, folder = "", entries = [] } = projects[project] ?? {};
    if (ecosystem !== "node" || !path.includes("/node_modules/")) return [];
    const linked = entries.filter((name) => name !== "node_modules" && name !== ".git");
    return [
      directory(path),
      ...linked.map(
        (name): Upload => ({
          ...directory(posix.join(path, name), 0o777),
          kind: "symlink",
          target: posix.join(folder, name),
        }),
      ),
    ];
  });
  await sandbox.write(links);
}
