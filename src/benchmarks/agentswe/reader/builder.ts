import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import type { Commission } from "../../../core/commission.ts";
import { InputError } from "../../../core/errors.ts";
import type { Folder } from "../../../core/files.ts";
import { PATHS } from "../../../core/paths.ts";
import type { Step } from "../../../core/task.ts";
import { openFolder } from "../../../lib/os/folders.ts";
import { isFile, isFolder, readText } from "../../../lib/parse/text-file.ts";
import { CONTRACT, type Layout } from "./layout.ts";

const PARTS = [
  "01_task_goal.md",
  "02_interface_and_delivery.md",
  "03_requirements_and_constraints.md",
  "04_resources.md",
];

/** The builder does not get these, since git history could hold the answer and a backup an earlier requirement. */
export const LITTER = ".git\n__pycache__\n.DS_Store\n*.pre-*\n";

/** If the commission was saved on Windows, the line ends of the folder's shell scripts are converted. */
export function openTaskFolder({ isFromWindows }: Layout, path: string, ignore = ""): Promise<Folder> {
  return openFolder(path, { ignore: LITTER + ignore, mendScripts: isFromWindows });
}

/** A published Creation task keeps the builder's own copy of some folders, which can differ. */
function asServed({ folder }: Layout, name: string, otherwise: string): string {
  const served = join(folder, "builder_package", name);
  return isFolder(served) ? served : otherwise;
}

function inputOf(layout: Layout): string {
  return asServed(layout, "input", join(layout.root, "input"));
}

/** The parts of the requirement that the overlay replaces: each one's text, by its name. */
function overlaidInput(layout: Layout): Record<string, string> {
  const folder = layout.overlay && join(layout.overlay, relative(layout.folder, inputOf(layout)));
  if (!folder || !isFolder(folder)) return {};
  const names = readdirSync(folder).filter((name) => isFile(join(folder, name)));
  return Object.fromEntries(names.map((name) => [name, readText(join(folder, name))]));
}

export function readRequirement(layout: Layout): string {
  const folder = inputOf(layout);
  const { run, evaluate } = layout.settings;
  const names = (isFolder(folder) ? readdirSync(folder).sort() : []).filter(
    (name) => /^[^.].*\.(md|txt)$/.test(name) && isFile(join(folder, name)),
  );
  const overlaid = overlaidInput(layout);
  const requirement = names
    .map((name) => (overlaid[name] ?? readText(join(folder, name))).trim())
    .join("\n\n")
    .trim();
  const missing = run || evaluate ? [] : PARTS.filter((name) => !names.includes(name));
  if (requirement && missing.length === 0) return requirement;
  throw new InputError(
    (missing.length > 0 ? missing : PARTS.slice(0, 1)).map(
      (name) => `${join(folder, name)}: this part of the requirement is missing. Write it.`,
    ),
  );
}

/** What the builder starts from: nothing, the pinned product or the starter. */
export async function readStart(layout: Layout): Promise<Step["setup"]> {
  const { folder, root, manifest, settings, contract } = layout;
  if (manifest.family === "creation") return undefined;
  const isEditing = manifest.family === "editing";
  const named = settings.start ?? (isEditing ? manifest.runner_config.a0?.dest : undefined);
  const usual = isEditing ? "input/repository" : (contract?.initial_artifact?.path ?? "starter_harness");
  const path = named ? join(folder, named) : join(root, usual);
  if (!isFolder(path) || readdirSync(path).length === 0)
    throw new InputError(
      `${path}: the ${isEditing ? "product" : "starter"} is missing. Put it there, or name its folder as start in commission.toml.`,
    );
  return { files: await openTaskFolder(layout, path), command: isEditing ? AS_WORKTREE : undefined };
}

/** Requirements that were written for AgentSWE's harness look for a git repository at /workspace/worktree. */
const AS_WORKTREE = `ln -s submission ../worktree
git init -q && git add -A && git -c user.name=holdout -c user.email=holdout@localhost commit -qm "The pinned product"
true`;

/** The files that the builder may see, beside its starting workspace. Nothing else reaches it. */
export async function readPackage(layout: Layout, start: Step["setup"]): Promise<Commission["shown"]> {
  const { manifest, contract, cases } = layout;
  const at = PATHS.builderPackage;
  const texts = overlaidInput(layout);
  const leftOut = ["repository", ...Object.keys(texts)].map((name) => `/${name}\n`).join("");
  const shown: Commission["shown"] = [
    { at: `${at}/input`, files: await openTaskFolder(layout, inputOf(layout), leftOut) },
    ...(Object.keys(texts).length > 0 ? [{ at: `${at}/input`, files: { texts } }] : []),
  ];
  for (const { id, folder } of cases.filter(({ visibility }) => visibility === "dev"))
    shown.push({
      at: `${at}/dev_cases/${id}`,
      files: await openTaskFolder(layout, asServed(layout, `dev_cases/${id}`, folder)),
      check: id,
    });
  if (manifest.family === "optimization" && start?.files)
    shown.push({ at: `${at}/starter_harness`, files: start.files });
  if (contract) {
    const { splits } = contract;
    const hidden = { count: splits?.hidden.cases.length, cases_withheld: true };
    const told = { ...contract, splits: splits && { dev: splits.dev, hidden } };
    shown.push({ at, files: { texts: { [CONTRACT]: `${JSON.stringify(told, null, 2)}\n` } } });
  }
  return shown;
}
