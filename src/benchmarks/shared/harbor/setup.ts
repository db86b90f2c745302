import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../../../core/errors.ts";
import type { Folder } from "../../../core/files.ts";
import { PATHS } from "../../../core/paths.ts";
import { REGISTRIES, SETUP_SCRIPT, type Setup } from "../../../core/setup.ts";
import { openFolder } from "../../../lib/os/folders.ts";
import { isFile } from "../../../lib/parse/text-file.ts";
import { expecting, type TomlFile } from "../../../lib/parse/toml-file.ts";
import { list, oneOf, table, text } from "./values.ts";

/** Raised whenever an earlier release would misread a mined task. Every earlier format stays readable. */
export const MINED_FORMAT = 2;

/** Where a mined task's hook leaves the patch that its verifier applies. */
export const MINED_PATCH: string = `${PATHS.artifacts}/delivery.patch`;

/** A mined task's repository as it began, since the agent may do what it likes to the workspace's own. */
export const MINED_START: string = `${PATHS.dependencies}/start.git`;

/** The folders of a setup, within a task's environment/. */
export const SETUP_FOLDERS = { system: "system", workspace: "workspace", installs: "installs" } as const;

const FOLDER = expecting("the name of a folder in environment/installs");

const setupTable = table({
  tools: list(text).default([]),
  path: list(text).default([]),
  databases: list(text).optional(),
  installs: list(
    table({
      name: z.string(FOLDER).regex(/^\w[\w.-]*$/, FOLDER),
      sees_workspace: z.boolean(expecting("true or false")).default(false),
      toolchain: z.boolean(expecting("true or false")).optional(),
      registries: list(oneOf(...REGISTRIES)).default([]),
      credentials: list(text).default([]),
    }),
  ).default([]),
});

export type SetupTable = z.output<typeof setupTable>;

const FORMAT = expecting("a whole number", String(MINED_FORMAT));
const format = z
  .int(FORMAT)
  .refine(
    (value) => value <= MINED_FORMAT,
    `is newer than this release of Holdout reads (${MINED_FORMAT}). Upgrade Holdout, or mine the task again.`,
  );

const schema = z.object({ metadata: z.object({ holdout: z.object({ format, environment: setupTable }) }) });

export function readSetupTable(file: TomlFile): SetupTable | undefined {
  const { metadata } = file.data as { metadata?: { holdout?: { environment?: unknown } } };
  if (metadata?.holdout?.environment === undefined) return undefined;
  return file.read(schema, () => {}).metadata.holdout.environment;
}

/** What `[metadata.holdout.environment]` asks for. It takes the place of a Dockerfile, which is there for Harbor. */
export async function readSetup(
  file: TomlFile,
  task: string,
  timeoutSec: number,
): Promise<Setup | undefined> {
  const setup = readSetupTable(file);
  if (!setup) return undefined;
  const folder = join(task, "environment");
  const open = (path: string, needed: string = SETUP_SCRIPT): Promise<Folder> => {
    if (isFile(join(folder, path, needed))) return openFolder(join(folder, path), { mendScripts: true });
    throw new InputError(
      `${join(folder, path, needed)}: this file is missing. Restore it, or mine the task again.`,
    );
  };
  const workspace = await open(SETUP_FOLDERS.workspace);
  const installs: Setup["installs"] = [];
  for (const { name, sees_workspace, toolchain, ...lent } of setup.installs) {
    const files = await open(join(SETUP_FOLDERS.installs, name));
    installs.push({
      ...lent,
      ...(toolchain && { isToolchain: true }),
      files,
      workspace: sees_workspace ? workspace : undefined,
    });
  }
  const system = await open(SETUP_FOLDERS.system, "Dockerfile");
  const { tools, path, databases } = setup;
  return { tools, path, system, installs, workspace, ...(databases && { databases }), timeoutSec };
}
