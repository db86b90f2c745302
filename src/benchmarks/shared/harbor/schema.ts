import { z } from "zod";
import { expecting } from "../../../lib/parse/toml-file.ts";
import { mcpServerSchema } from "./mcp.ts";
import {
  absolutePath,
  addIssue,
  anyNumber,
  cores,
  count,
  hostRule,
  limitSeconds,
  list,
  megabytes,
  oldSize,
  oneOf,
  seconds,
  table,
  text,
  textMap,
  user,
} from "./values.ts";

type RefinementContext = z.core.$RefinementCtx;

const networkKeys = {
  network_mode: oneOf("public", "no-network", "allowlist").optional(),
  allowed_hosts: list(hostRule).optional(),
};

export type NetworkTable = z.output<z.ZodObject<typeof networkKeys>>;

function checkNetwork({ network_mode, allowed_hosts }: NetworkTable, context: RefinementContext): void {
  if (allowed_hosts?.length && network_mode !== "allowlist") {
    addIssue(
      context,
      "allowed_hosts",
      'applies only to an allowlist. Set network_mode = "allowlist" in this table, or remove the hosts.',
    );
  }
}

const healthcheck = table({
  command: text,
  interval_sec: seconds.default(5),
  timeout_sec: limitSeconds.default(30),
  start_period_sec: seconds.default(0),
  start_interval_sec: seconds.default(5),
  retries: count.default(3),
});

const environment = table({
  build_timeout_sec: limitSeconds.default(600),
  docker_image: text.optional(),
  workdir: absolutePath.optional(),
  skills_dir: text.optional(),
  os: z
    .preprocess((os) => (typeof os === "string" ? os.toLowerCase() : os), oneOf("linux", "windows"))
    .default("linux"),
  cpus: cores.optional(),
  memory_mb: megabytes.optional(),
  storage_mb: megabytes.optional(),
  memory: oldSize.optional(),
  storage: oldSize.optional(),
  gpus: count.optional(),
  gpu_types: list(text).optional(),
  tpu: table({ type: text, topology: text }).optional(),
  env: textMap.default({}),
  ...networkKeys,
  allow_internet: z.boolean(expecting("true or false")).optional(),
  healthcheck: healthcheck.optional(),
  mcp_servers: list(mcpServerSchema).default([]),
}).superRefine((value, context) => {
  checkNetwork(value, context);
  for (const key of ["memory", "storage"] as const) {
    const [old, current] = [value[key], value[`${key}_mb`]];
    if (typeof old === "number" && current !== undefined && old !== current)
      addIssue(context, key, `is ${old} MB, but ${key}_mb is ${current}. Keep only ${key}_mb.`);
  }
});

const artifact = z.preprocess(
  (value) => (typeof value === "string" ? { source: value } : value),
  table({
    source: text,
    destination: text.optional(),
    exclude: list(text).default([]),
    service: text.default("main"),
  }).superRefine(({ source, destination, service }, context) => {
    const climbs = (path: string): boolean => path.split("/").includes("..");
    if (!source || climbs(source))
      addIssue(context, "source", `must be a path without "..", but is "${source}". Write the full path.`);
    else if (service !== "main" && !source.startsWith("/"))
      addIssue(context, "source", `must be absolute for the service ${service}. Write the full path.`);
    if (destination && (climbs(destination) || /^\/|\\|^(\.\/)?manifest\.json$/.test(destination))) {
      addIssue(
        context,
        "destination",
        `must be a relative path without ".." or "\\", and not manifest.json, but is "${destination}". Write one such as "workspace".`,
      );
    }
  }),
);

const agent = table({
  timeout_sec: limitSeconds.optional(),
  user: user.optional(),
  ...networkKeys,
}).superRefine(checkNetwork);

const verifier = table({
  timeout_sec: limitSeconds.default(600),
  env: textMap.default({}),
  user: user.optional(),
  ...networkKeys,
  environment_mode: oneOf("shared", "separate").optional(),
  environment: environment.optional(),
  collect: list(
    table({
      command: text,
      service: text.default("main"),
      timeout_sec: limitSeconds.default(60),
      user: user.optional(),
    }),
  ).default([]),
}).superRefine((value, context) => {
  checkNetwork(value, context);
  if (value.environment && value.environment_mode === "shared") {
    addIssue(
      context,
      "environment_mode",
      'is "shared", but an environment table makes the verifier separate. Remove one of the two.',
    );
  }
});

const STEP_NAME = expecting("one folder name that any system allows", '"01-parser"');

const step = table({
  name: z.string(STEP_NAME).regex(/^(?!\.{1,2}$)[^\p{Cc}/\\:*?"<>|]{1,200}(?<![. ])$/u, STEP_NAME),
  agent: agent.prefault({}),
  verifier: verifier.prefault({}),
  healthcheck: healthcheck.optional(),
  artifacts: list(artifact).default([]),
  min_reward: z
    .preprocess(
      (value) => (typeof value === "object" ? value : { reward: value }),
      z.record(z.string(), anyNumber, expecting("a number, or a table of numbers", "1.0")),
    )
    .optional(),
});

const MOST_STEPS = 1000;
const TASK_NAME = expecting("of the form org/name", '"acme/parser"');
const version = z.union([z.string(), z.number()], expecting("text")).optional();

export const taskSchema = table({
  schema_version: version,
  version,
  source: text.optional(),
  artifacts: list(artifact).default([]),
  multi_step_reward_strategy: oneOf("mean", "final").default("mean"),
  metadata: z.record(z.string(), z.unknown(), expecting("a table")).default({}),
  task: table({
    name: z.string(TASK_NAME).regex(/^[^/\s]+\/[^/\s]+$/, TASK_NAME),
    version,
    description: text.optional(),
    authors: list(table({ name: text, email: text.optional() })).optional(),
    keywords: list(text).optional(),
  }).optional(),
  agent: agent.prefault({}),
  verifier: verifier.prefault({}),
  solution: table({ env: textMap.default({}) }).prefault({}),
  environment: environment.prefault({}),
  steps: list(step)
    .max(MOST_STEPS, expecting(`a list of at most ${MOST_STEPS} steps`))
    .default([]),
}).superRefine(({ steps }, context) => {
  const seen = new Set<string>();
  steps.forEach(({ name }, index) => {
    if (seen.has(name.toLowerCase()))
      context.addIssue({
        code: "custom",
        path: ["steps", index, "name"],
        message: `"${name}" is used twice, ignoring case. Give each step its own.`,
      });
    seen.add(name.toLowerCase());
  });
});

export type TaskTable = z.output<typeof taskSchema>;
export type StepTable = z.output<typeof step>;
export type EnvironmentTable = z.output<typeof environment>;
export type HealthcheckTable = z.output<typeof healthcheck>;
