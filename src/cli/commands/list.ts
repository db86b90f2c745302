import { AGENTS } from "../../agents/registry.ts";
import { type LoadOptions, loadTasks } from "../../api/tasks.ts";
import { BENCHMARKS } from "../../benchmarks/registry.ts";
import type { Probe, Step, System, Task } from "../../core/task.ts";
import { PROVIDERS } from "../../models/providers.ts";
import { duration, plain, table } from "../../report/words.ts";
import { EXIT, painterFor, printJson, printWarning } from "../output.ts";

export async function listCommand(
  sources: string[],
  { json, ...options }: LoadOptions & { json?: boolean },
): Promise<number> {
  if (sources.length === 0) listOffers(json);
  else listTasks(await loadTasks(sources, { ...options, onWarning: printWarning }), json);
  return EXIT.finished;
}

function listOffers(json: boolean | undefined): void {
  const benchmarks = BENCHMARKS.map(({ name, summary, columns }) => ({
    name,
    summary,
    headline: columns[0],
  }));
  const agents = [
    ...AGENTS.map((offer) => ({
      name: offer.name,
      summary: offer.summary,
      version: "cli" in offer ? offer.cli.tested : null,
    })),
    {
      name: "cmd:COMMAND",
      summary: "Your own command, with the instruction on standard input",
      version: null,
    },
  ];
  const providers = Object.entries(PROVIDERS).map(([name, { keys, urlVariable }]) => ({
    name,
    variables: [...Object.keys(keys), urlVariable],
  }));
  if (json) printJson({ format: 1, benchmarks, agents, providers });
  else {
    printTables([
      [
        ["benchmark", "headline", ""],
        ...benchmarks.map(({ name, headline, summary }) => [name, headline, summary]),
      ],
      [
        ["agent", "version", ""],
        ...agents.map(({ name, version, summary }) => [name, version ?? "", summary]),
      ],
      [["provider", "variables"], ...providers.map(({ name, variables }) => [name, variables.join(", ")])],
    ]);
  }
}

function listTasks(tasks: Task[], json: boolean | undefined): void {
  const described = tasks.map(describeTask);
  const rows = described.map(({ name, benchmark, system, steps }) => {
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
    ];
  });
  if (json) printJson({ format: 1, tasks: described });
  else
    printTables([
      [["task", "benchmark", "steps", "time limit", "system", "agent's network", "verifier"], ...rows],
    ]);
}

interface TaskDescription extends Pick<Task, "name" | "benchmark" | "source" | "labels"> {
  system: string;
  steps: (Pick<Step, "id"> & {
    timeout_sec: number | null;
    network: Probe["network"];
    verifier: { mode: string; timeout_sec: number | null } | null;
  })[];
}

function describeTask({ name, benchmark, source, labels, environment, steps }: Task): TaskDescription {
  return {
    ...{ name, benchmark, source, labels },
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
