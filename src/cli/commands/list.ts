import { AGENTS } from "../../agents/registry.ts";
import { datasetsOf } from "../../benchmarks/names.ts";
import { BENCHMARKS } from "../../benchmarks/registry.ts";
import type { Provenance } from "../../core/dataset.ts";
import type { Probe, Step, System, Task } from "../../core/task.ts";
import { type Config, readConfig } from "../../engine/config/config.ts";
import { createContext } from "../../engine/context.ts";
import { type LoadOptions, loadTasks } from "../../engine/plan/tasks.ts";
import { VARIANTS } from "../../engine/variants/registry.ts";
import { findDownload } from "../../lib/os/downloads.ts";
import { table } from "../../lib/text/table.ts";
import { duration, plain } from "../../lib/text/words.ts";
import { Providers } from "../../models/providers.ts";
import { EXIT, painterFor, printJson, printWarning, TO_STDERR } from "../output.ts";

const MOST_REFUSALS = 5;

export async function listCommand(
  sources: string[],
  { json, config, ...options }: LoadOptions & { json?: boolean; config?: string },
): Promise<number> {
  if (sources.length === 0) listOffers(readConfig(config, TO_STDERR), json);
  else {
    const tasks = (await loadTasks(sources, options, createContext(TO_STDERR))).map(describeTask);
    if (json) printJson({ format: 1, tasks });
    else printTasks(tasks);
  }
  return EXIT.finished;
}

function listOffers(config: Config, json: boolean | undefined): void {
  const benchmarks = BENCHMARKS.map(({ name, summary, columns }) => ({
    name,
    summary,
    headline: columns[0],
  }));
  const datasets = datasetsOf(BENCHMARKS).map(({ benchmark, dataset }) => ({
    name: dataset.name,
    benchmark: benchmark.name,
    summary: dataset.summary,
    repository: dataset.repository,
    revision: dataset.revision,
    path: findDownload(dataset)?.path ?? null,
    has_sample: dataset.sample !== undefined,
  }));
  const agents = [
    ...AGENTS.map((offer) => ({
      name: offer.name,
      summary: offer.summary,
      version: "cli" in offer ? offer.cli.tested : null,
    })),
    ...config.agents.map((recipe) => ({
      name: recipe.name,
      summary: `Yours, from ${config.path}${recipe.extends ? `; it extends ${recipe.extends}` : ""}`,
      version: null,
    })),
    {
      name: "cmd:COMMAND",
      summary: "Your own command, with the instruction on standard input",
      version: null,
    },
    { name: "acp:COMMAND", summary: "Any agent that speaks the Agent Client Protocol", version: null },
  ];
  const known = new Providers({}, config.providers);
  const providers = known
    .names()
    .map((name) => ({ name, variables: known.variablesOf(name), wires: known.wiresOf(name) }));
  const variants = VARIANTS.map(({ name, summary }) => ({ name, summary }));
  if (json) printJson({ format: 1, benchmarks, datasets, agents, providers, variants });
  else {
    printTables([
      [
        ["benchmark", "headline", ""],
        ...benchmarks.map(({ name, headline, summary }) => [name, headline, summary]),
      ],
      [
        ["dataset", "here", ""],
        ...datasets.map(({ name, path, has_sample, summary }) => [
          name,
          path ? "yes" : has_sample ? "a sample" : "no",
          summary,
        ]),
      ],
      [
        ["agent", "version", ""],
        ...agents.map(({ name, version, summary }) => [name, version ?? "", summary]),
      ],
      [
        ["provider", "wires", "variables"],
        ...providers.map(({ name, wires, variables }) => [name, wires.join(", "), variables.join(", ")]),
      ],
      [["variant", ""], ...variants.map(({ name, summary }) => [name, summary])],
    ]);
  }
}

function printTasks(described: TaskDescription[]): void {
  const rows = described.map(({ name, benchmark, system, steps, needs }) => {
    const distinct = (values: (string | undefined)[]): string => [...new Set(values)].join(", ");
    const seconds = steps.reduce((sum, step) => sum + (step.timeout_sec ?? Number.POSITIVE_INFINITY), 0);
    const limit = Number.isFinite(seconds) ? duration(seconds) : "none";
    return [
      plain(name),
      benchmark,
      String(steps.length),
      limit,
      plain(system),
      distinct(steps.map((step) => step.network.mode)),
      distinct(steps.map((step) => step.verifier?.mode)),
      plain(needs.map(({ what, met }) => (met ? what : `${what} (missing)`)).join(", ")),
    ];
  });
  const headings = [
    "task",
    "benchmark",
    "steps",
    "time limit",
    "system",
    "agent's network",
    "verifier",
    "needs",
  ];
  const isUsed = headings.map((_, column) => rows.some((row) => row[column]));
  printTables([[headings, ...rows].map((row) => row.filter((_, column) => isUsed[column]))]);
  const refusals = new Set(described.flatMap(({ refusal }) => refusal ?? []));
  for (const refusal of [...refusals].slice(0, MOST_REFUSALS)) printWarning(`Cannot run: ${refusal}`);
  if (refusals.size > MOST_REFUSALS)
    printWarning(`And ${refusals.size - MOST_REFUSALS} more; --json lists them all.`);
}

interface TaskDescription extends Pick<Task, "name" | "benchmark" | "source" | "labels"> {
  dataset: Provenance | null;
  system: string;
  needs: { what: string; met: boolean }[];
  refusal: string | null;
  /** Whether nothing is known to stop it. Its sandbox is tried only by a run. */
  can_run: boolean;
  steps: (Pick<Step, "id"> & {
    timeout_sec: number | null;
    network: Probe["network"];
    verifier: { mode: string; timeout_sec: number | null } | null;
  })[];
}

function describeTask(task: Task): TaskDescription {
  const { name, benchmark, source, labels, dataset = null, refusal = null, environment, steps } = task;
  const needs = BENCHMARKS.find((each) => each.name === benchmark)?.needs?.(task) ?? [];
  return {
    name,
    benchmark,
    source,
    labels,
    dataset,
    needs,
    refusal,
    can_run: refusal === null && needs.every(({ met }) => met),
    system: describeSystem(environment.system),
    steps: steps.map(({ id, agent, checks }) => {
      const probe = checks[0]?.probe;
      const verifier = probe
        ? { mode: probe.place.kind === "shared" ? "shared" : "separate", timeout_sec: probe.timeoutSec }
        : null;
      return { id, timeout_sec: agent.timeoutSec, network: agent.network, verifier };
    }),
  };
}

function describeSystem(system: System): string {
  if (system.kind === "image") return system.name;
  return system.kind === "dockerfile" ? "Dockerfile" : "machine";
}

function printTables(tables: string[][][]): void {
  const paint = painterFor(process.stdout);
  const blocks = tables.map((rows) =>
    table(rows)
      .map((line, index) => `${index === 0 ? paint("bold", line) : line}\n`)
      .join(""),
  );
  process.stdout.write(blocks.join("\n"));
}
