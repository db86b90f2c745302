import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { parse } from "smol-toml";
import { parseJson } from "../../lib/parse/json.ts";
import { quietly } from "../../lib/quietly.ts";

/** A package that a workspace publishes, as its manifest names it. */
export interface Project {
  ecosystem: "node" | "python" | "cargo";
  name: string;
  version: string | null;
  /** In the sandbox. */
  folder: string;
  /** What is directly in that folder. For Python, the modules that it is imported by. */
  entries: string[];
}

const DEEPEST = 3;
const NOT_SEARCHED = /^(\..*|node_modules|target|vendor|tests?|__tests__|fixtures|examples?|docs?)$/;

type Manifest = { name?: unknown; version?: unknown } | undefined;

/** The packages in a layer's copy of this folder of a sandbox. */
export function projectsIn(layer: string, folder: string, depth: number = DEEPEST): Project[] {
  const here = join(layer, folder);
  const listing = quietly(() => readdirSync(here, { withFileTypes: true })) ?? [];
  const text = (name: string): string => quietly(() => readFileSync(join(here, name), "utf8")) ?? "";
  const toml = (name: string): Record<string, Record<string, unknown> | undefined> =>
    (quietly(() => parse(text(name))) ?? {}) as ReturnType<typeof toml>;
  const pyproject = toml("pyproject.toml");
  const [, setupName] = /\bname\s*=\s*["']?([\w.-]+)/.exec(text("setup.cfg") + text("setup.py")) ?? [];
  const manifests: Record<Project["ecosystem"], Manifest> = {
    node: parseJson(text("package.json")) as Manifest,
    python: pyproject.project ?? (pyproject.tool?.poetry as Manifest) ?? { name: setupName },
    cargo: toml("Cargo.toml").package,
  };
  const own = (Object.keys(manifests) as Project["ecosystem"][]).flatMap((ecosystem): Project[] => {
    const { name, version } = manifests[ecosystem] ?? {};
    if (typeof name !== "string" || !/^(@[\w.-]+\/)?\w[\w.-]*$/.test(name)) return [];
    const entries = ecosystem === "python" ? pythonModules(here, name) : listing.map((entry) => entry.name);
    return [{ ecosystem, name, version: typeof version === "string" ? version : null, folder, entries }];
  });
  const below =
    depth > 0 ? listing.filter((entry) => entry.isDirectory() && !NOT_SEARCHED.test(entry.name)) : [];
  return [...own, ...below.flatMap(({ name }) => projectsIn(layer, posix.join(folder, name), depth - 1))];
}

function pythonModules(folder: string, name: string): string[] {
  const packages = [folder, join(folder, "src")].flatMap((parent) =>
    (quietly(() => readdirSync(parent)) ?? []).filter(
      (each) => !NOT_SEARCHED.test(each) && existsSync(join(parent, each, "__init__.py")),
    ),
  );
  const module = name.toLowerCase().replace(/[.-]/g, "_");
  return [...new Set([...packages, module, `${module}.py`])];
}
