import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import type { Document } from "yaml";
import { InputError, messageOf } from "../../../core/errors.ts";
import type { Compose, Environment, Healthcheck, Network } from "../../../core/task.ts";
import { openFolder } from "../../../lib/os/folders.ts";
import { isFile, isFolder, readText } from "../../../lib/parse/text-file.ts";
import type { EnvironmentTable, HealthcheckTable, NetworkTable } from "./schema.ts";

/** Where an environment's system comes from, as against the settings that it runs with. */
export type Definition = Pick<Environment, "system" | "files" | "setup" | "compose">;

const COMPOSE_FILES = ["docker-compose.yaml", "docker-compose.yml"];

/** What an image's name and a folder of build files define, or `null` if they define nothing. */
export async function readDefinition(
  image: string | undefined,
  folder: string,
  mendScripts: boolean,
): Promise<Definition | null> {
  const compose = await readCompose(folder, mendScripts);
  if (image) return { system: { kind: "image", name: image }, compose };
  if (isFile(join(folder, "Dockerfile")))
    return {
      system: { kind: "dockerfile", context: compose?.folder ?? (await openFolder(folder, { mendScripts })) },
      compose,
    };
  return compose ? { system: { kind: "machine" }, compose } : null;
}

/** With no build file to say what becomes of `environment/`, it is copied to the working directory. */
export async function readAgentDefinition(
  image: string | undefined,
  folder: string,
  mendScripts: boolean,
): Promise<Definition> {
  const definition = (await readDefinition(image, folder, mendScripts)) ?? { system: { kind: "machine" } };
  const isCopied =
    !definition.compose &&
    !isFile(join(folder, "Dockerfile")) &&
    isFolder(folder) &&
    readdirSync(folder).length > 0;
  return isCopied ? { ...definition, files: await openFolder(folder, { mendScripts }) } : definition;
}

async function readCompose(folder: string, mendScripts: boolean): Promise<Compose | undefined> {
  const file = COMPOSE_FILES.find((name) => isFile(join(folder, name)));
  if (!file) return undefined;
  const { parseDocument } = await import("yaml");
  const document = parseDocument(readText(join(folder, file)), { merge: true, logLevel: "silent" });
  const [error] = document.errors;
  if (error) {
    const cause = error.message.replace(/ at line [\s\S]*/, "");
    throw new InputError(
      `${join(folder, file)}:${error.linePos?.[0].line ?? 1}: this is not valid YAML (${cause}). Fix that line.`,
    );
  }
  const services: Record<string, { image?: unknown; build?: unknown } | null> =
    expanded(document, join(folder, file))?.services ?? {};
  return {
    folder: await openFolder(folder, { mendScripts }),
    file,
    sidecars: Object.keys(services).filter((name) => name !== "main"),
    definesMain: Boolean(services.main?.image ?? services.main?.build),
  };
}

/** The YAML library refuses aliases that expand without bound. */
function expanded(document: Document, path: string): ReturnType<Document["toJS"]> {
  try {
    return document.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    throw new InputError(
      `${path}: its aliases cannot be expanded (${messageOf(error)}). Write fewer, or fix them.`,
    );
  }
}

export function toEnvironment(table: EnvironmentTable, definition: Definition, users: string[]): Environment {
  const { workdir, tpu } = table;
  return {
    ...definition,
    os: table.os,
    workdir: workdir && posix.resolve("/", workdir),
    users: definition.system.kind === "machine" ? users : [],
    env: table.env,
    network: toNetwork(table) ?? { mode: table.allow_internet === false ? "no-network" : "public" },
    resources: {
      cpus: table.cpus,
      memoryMb: table.memory_mb ?? table.memory,
      storageMb: table.storage_mb ?? table.storage,
      gpus: table.gpus || undefined,
      tpu: tpu && `${tpu.type} ${tpu.topology}`,
    },
    healthcheck: toHealthcheck(table.healthcheck),
    buildTimeoutSec: table.build_timeout_sec,
  };
}

export function toNetwork({
  network_mode: mode,
  allowed_hosts: hosts = [],
}: NetworkTable): Network | undefined {
  return mode && (mode === "allowlist" ? { mode, hosts } : { mode });
}

export function toHealthcheck(table: HealthcheckTable | undefined): Healthcheck | undefined {
  return (
    table && {
      command: table.command,
      intervalSec: table.interval_sec,
      timeoutSec: table.timeout_sec,
      startPeriodSec: table.start_period_sec,
      startIntervalSec: table.start_interval_sec,
      retries: table.retries,
    }
  );
}
