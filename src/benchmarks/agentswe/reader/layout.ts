import { readdirSync, readFileSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { InputError } from "../../../core/errors.ts";
import { isFile, isFolder, readText } from "../../../lib/parse/text-file.ts";
import { TomlFile } from "../../../lib/parse/toml-file.ts";
import { didYouMean } from "../../../lib/text/spelling.ts";
import { placeOf, readJson } from "./json-file.ts";
import {
  type CommissionFile,
  type Contract,
  contractSchema,
  type Manifest,
  manifestSchema,
  settingsSchema,
} from "./schema.ts";

export const MANIFEST = "task.json";
export const SETTINGS = "commission.toml";
export const CONTRACT = "task_contract.json";

/** The dataset that has a profile of its own, which a task may keep files for in `profiles/`. */
export const LITE = { dataset: "agentswe-lite", profile: "lite-v1.1" } as const;

export interface Case {
  id: string;
  visibility: "dev" | "held-out";
  folder: string;
  /** The file that names it. */
  listedIn: string;
  /** What a contract says of it. */
  facts: Record<string, unknown>;
}

/** A commission's folder, as its three small files describe it. */
export interface Layout {
  name: string;
  folder: string;
  /** Holds `input/`, the cases and `evaluator/`. */
  root: string;
  manifest: Manifest;
  settings: CommissionFile;
  file?: TomlFile;
  contract?: Contract;
  cases: Case[];
  /** Whether it was written for AgentSWE's own harness, and says nothing of how Holdout is to run it. */
  isPublished: boolean;
  isFromWindows: boolean;
  /** A folder that is laid out like the task's, and whose files replace those that the builder is shown. */
  overlay?: string;
}

/** A folder whose task.json is broken or lost is one too, so that it is reported and not skipped. */
export function isCommission(folder: string): boolean {
  if (isFile(join(folder, SETTINGS))) return true;
  const path = join(folder, MANIFEST);
  if (!isFile(path)) return false;
  return (
    isFolder(join(folder, "benchmark/input")) || /"family"\s*:\s*"(creat|edit|optimi)/.test(readText(path))
  );
}

export function readLayout(folder: string, warn: (message: string) => void): Layout {
  const path = join(folder, MANIFEST);
  if (!isFile(path))
    throw new InputError(
      `${path}: this file is missing, though the folder looks like a commission. "holdout init --commission DIR" writes one to copy.`,
    );
  const manifest = readJson(path, manifestSchema);
  const file = isFile(join(folder, SETTINGS)) ? new TomlFile(join(folder, SETTINGS)) : undefined;
  const settings = file?.read(settingsSchema, warn) ?? settingsSchema.parse({});
  if (file) checkPlaceholders(file, settings, warn);
  const root = join(
    folder,
    isFolder(join(folder, "tree/evaluator")) || isFolder(join(folder, "tree/input")) ? "tree" : "benchmark",
  );
  const contract = isFile(join(root, CONTRACT)) ? readJson(join(root, CONTRACT), contractSchema) : undefined;
  const layout = {
    name: manifest.id ?? basename(resolve(folder)),
    folder,
    root,
    manifest,
    settings,
    file,
    contract,
  };
  const isPublished = manifest.runner !== undefined && !settings.run && !settings.evaluate;
  return {
    ...layout,
    isPublished,
    isFromWindows: readFileSync(path).includes("\r"),
    cases: listCases(layout),
  };
}

/** The task as Lite's builder sees it, if that differs. */
export function liteLayout(layout: Layout): Layout | undefined {
  const overlay = join(layout.folder, "profiles", LITE.profile);
  if (!isFolder(overlay)) return undefined;
  const path = join(overlay, relative(layout.folder, layout.root), CONTRACT);
  return { ...layout, overlay, contract: isFile(path) ? readJson(path, contractSchema) : layout.contract };
}

const PLACEHOLDERS = {
  run: ["case", "output", "delivery"],
  evaluate: ["case", "output", "delivery", "evaluator"],
  regression: ["delivery"],
};

/** `${name}` is the shell's own. */
export const PLACEHOLDER = /(?<!\$)\{(\w+)\}/g;

function checkPlaceholders(file: TomlFile, settings: CommissionFile, warn: (message: string) => void): void {
  for (const [key, allowed] of Object.entries(PLACEHOLDERS)) {
    for (const [word, name = ""] of settings[key as keyof typeof PLACEHOLDERS]?.matchAll(PLACEHOLDER) ?? []) {
      if (allowed.includes(name)) continue;
      if (PLACEHOLDERS.evaluate.includes(name))
        throw new InputError(
          `${file.at([key])} uses ${word}, which is hidden from it. It may use ${allowed.map((each) => `{${each}}`).join(", ")}.`,
        );
      const hint = didYouMean(name, allowed);
      if (hint) warn(`${file.at([key])} has ${word}, which is left as it is.${hint}`);
    }
  }
}

function listCases({
  folder,
  root,
  manifest,
  contract,
}: Pick<Layout, "folder" | "root" | "manifest" | "contract">): Case[] {
  const { dev_cases: dev, heldout_cases: heldOut } = manifest.protocol;
  const splits = [
    { visibility: "dev", parent: "dev_cases", ids: dev, rows: contract?.splits?.dev.cases ?? [] },
    {
      visibility: "held-out",
      parent: "test_cases",
      ids: heldOut,
      rows: contract?.splits?.hidden.cases ?? [],
    },
  ] as const;
  const cases = splits.flatMap(({ visibility, parent, ids, rows }) =>
    (ids ?? rows.map(({ case_id }) => case_id)).map((id) => ({
      id,
      visibility,
      folder: join(root, parent, id),
      listedIn: ids ? join(folder, MANIFEST) : join(root, CONTRACT),
      facts: rows.find(({ case_id }) => case_id === id) ?? {},
    })),
  );
  if (!cases.some(({ visibility }) => visibility === "held-out"))
    throw new InputError(
      `${placeOf(join(folder, MANIFEST), "protocol")}: protocol names no held-out case. Add "heldout_cases": ["test_001"].`,
    );
  const twice = cases.filter(({ id }, index) => cases.findIndex((other) => other.id === id) < index);
  if (twice.length > 0)
    throw new InputError(
      twice.map(
        ({ id, listedIn }) =>
          `${placeOf(listedIn, id)}: the case ${id} is named twice. Give each dev and held-out case a name of its own.`,
      ),
    );
  return cases;
}

/** Each case that is named and not there, with the fix. */
export function missingCases({ cases, settings }: Layout): string[] {
  // A command of the author's own may read any kind of input.
  const isInput = (name: string): boolean => (settings.run ? name.startsWith("input") : name === "input.md");
  return cases
    .filter(({ folder }) => !isFolder(folder) || !readdirSync(folder).some(isInput))
    .map(
      ({ id, folder, listedIn }) =>
        `${placeOf(listedIn, id)}: the case ${id} is missing. Write ${join(folder, "input.md")}, or take the case off the list.`,
    );
}
