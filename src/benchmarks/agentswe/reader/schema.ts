import { z } from "zod";
import { WIRES } from "../../../core/model.ts";
import { expecting } from "../../../lib/parse/toml-file.ts";
import {
  count,
  limitSeconds,
  list,
  megabytes,
  oneOf,
  table,
  text,
  textMap,
} from "../../shared/harbor/values.ts";

export const FAMILIES = ["creation", "editing", "optimization"] as const;
export type Family = (typeof FAMILIES)[number];

const OBJECT = expecting("an object");
const NAME = expecting("a name of letters, digits, dots, dashes and underscores", '"test_001"');
const name = z.string(NAME).regex(/^\w[\w.-]*$/, NAME);
const VARIABLE = expecting("a variable's name", '"AGENTSWE_EFFORT"');
const variable = z.string(VARIABLE).regex(/^[A-Za-z_]\w*$/, VARIABLE);
const flag = z.boolean(expecting("true or false"));
const SOME = expecting("a whole number of 1 or more", "2");
const atLeastOne = z.int(SOME).min(1, SOME);

/** Keys that it does not name are tolerated, as the published files have many. */
export const manifestSchema = z.object(
  {
    id: name.optional(),
    family: oneOf(...FAMILIES),
    tier: text.optional(),
    /** Only a published task names the harness that was written for it. */
    runner: text.optional(),
    roles: list(text).default([]),
    images: list(text).default([]),
    /** The Python environments that it uses, which may be those of other tasks. */
    envs: list(text).default([]),
    /** Its cases are published only in encrypted form. */
    encrypted_rows: z.unknown().optional(),
    host: z
      .object(
        {
          cgroup_v2: flag.optional(),
          systemd_delegation: flag.optional(),
          kvm: flag.optional(),
          host_tools: list(text).default([]),
        },
        OBJECT,
      )
      .prefault({}),
    runner_config: z
      .object(
        {
          a0: z.object({ dest: text.optional() }, OBJECT).optional(),
          n_concurrent: atLeastOne.optional(),
          env: textMap.default({}),
          config_env: list(variable).default([]),
        },
        OBJECT,
      )
      .prefault({}),
    protocol: z
      .object(
        {
          dev_cases: list(name).optional(),
          heldout_cases: list(name).optional(),
          max_dev_rounds: atLeastOne.optional(),
          builder_session_sec: limitSeconds.optional(),
          case_timeout_sec: limitSeconds.optional(),
        },
        OBJECT,
      )
      .prefault({}),
  },
  OBJECT,
);
export type Manifest = z.output<typeof manifestSchema>;

const split = z.looseObject({ cases: list(z.looseObject({ case_id: name }, OBJECT)) }, OBJECT);

export const contractSchema = z.looseObject(
  {
    benchmark_id: text.optional(),
    editable_space: list(text).optional(),
    initial_artifact: z
      .looseObject({ path: text.optional(), entrypoint: text.optional() }, OBJECT)
      .optional(),
    /** Either what is fixed, with its values, or only the names. */
    fixed_space: z
      .union(
        [
          z.looseObject(
            {
              budgets: z
                .looseObject(
                  { runtime_model_calls: count.optional(), runtime_tokens: count.optional() },
                  OBJECT,
                )
                .optional(),
            },
            OBJECT,
          ),
          list(text),
        ],
        expecting("a list of names, or an object whose budgets are whole numbers"),
      )
      .optional(),
    splits: z.looseObject({ dev: split, hidden: split }, OBJECT).optional(),
  },
  OBJECT,
);
export type Contract = z.output<typeof contractSchema>;

const POINTS = expecting("a number of points above 0", "40");
export const dimensionsSchema = z.record(
  z.string(),
  z.number(POINTS).positive(POINTS),
  expecting("a table of maxima"),
);

const COMMAND = expecting("a shell command", '"python3 agent.py {case} {output}"');
const command = z.string(COMMAND).trim().min(1, COMMAND);
const network = oneOf("public", "no-network");

export const settingsSchema = table({
  run: command.optional(),
  evaluate: command.optional(),
  regression: command.optional(),
  entry: text.optional(),
  outputs: list(text).optional(),
  editable: list(text).optional(),
  start: text.optional(),
  image: text.optional(),
  memory_mb: megabytes.optional(),
  builder_network: network.default("public"),
  case_network: network.optional(),
  evaluate_timeout_sec: limitSeconds.optional(),
  parallel_cases: atLeastOne.optional(),
  runtime: table({
    wire: oneOf(...WIRES).optional(),
    required: flag.default(false),
    max_calls: count.optional(),
    max_tokens: count.optional(),
    max_searches: count.optional(),
  }).prefault({}),
  dimensions: dimensionsSchema.optional(),
});
export type CommissionFile = z.output<typeof settingsSchema>;
