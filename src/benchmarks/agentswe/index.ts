import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { VisibleCase } from "../../core/audit.ts";
import type { Benchmark } from "../../core/benchmark.ts";
import { gatherProblems } from "../../core/errors.ts";
import type { Task } from "../../core/task.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { isFile, isFolder } from "../../lib/parse/text-file.ts";
import { gather } from "../../lib/streams.ts";
import { againstStarters, commissionMetrics, FIGURES, METRIC_INFO } from "./metrics.ts";
import { ABLATIONS, commissionNotes } from "./notes.ts";
import { DATASETS, PAPER } from "./published.ts";
import { isCommission, MANIFEST, readLayout, SETTINGS } from "./reader/layout.ts";
import { FAMILIES } from "./reader/schema.ts";
import { needsOf, readCommission, unreadable } from "./reader/task.ts";
import { SCORERS } from "./scorers.ts";

const LARGEST_VISIBLE = 2 ** 16;

export const agentswe: Benchmark = {
  name: "agentswe",
  summary:
    "AgentSWE, and any commission: build an agent, which is graded on cases that its builder never saw",
  columns: ["score", ...FAMILIES, "dev_score", "overfit_gap", "gate_failures", "code_score"],
  labels: ["tier", ...Object.keys(ABLATIONS)],
  metricInfo: METRIC_INFO,
  figures: FIGURES,
  datasets: DATASETS,
  presets: { paper: PAPER },
  scorers: SCORERS,
  recognises: async (path) => foldersOf(path).length > 0,
  load: (path, warn) => {
    const folders = foldersOf(path);
    return gatherProblems(folders.length > 0 ? folders : [path], (folder) =>
      readCommission(folder, "agentswe", warn).catch((error) =>
        folders.length > 1 ? unreadable(folder, "agentswe", error) : Promise.reject(error),
      ),
    );
  },
  needs,
  visibleCases,
  metrics: commissionMetrics,
  fromScores: [...FAMILIES, "build_spread"],
  counts: againstStarters,
  notes: commissionNotes,
};

/** The published repository is taken whole, or its templates would be found and read as Harbor tasks. */
function foldersOf(path: string): string[] {
  const folder = [MANIFEST, SETTINGS].includes(basename(path)) && isFile(path) ? dirname(path) : path;
  if (isCommission(folder)) return [folder];
  if (!isFile(join(folder, "agentswe/cli.py"))) return [];
  return FAMILIES.map((family) => join(folder, "tasks", family))
    .filter(isFolder)
    .flatMap((parent) =>
      readdirSync(parent)
        .sort()
        .map((name) => join(parent, name)),
    )
    .filter(isCommission);
}

function needs({ source, labels, steps: [step] }: Task): { what: string; met: boolean }[] {
  // A task that could not be read has no family.
  if (!labels.family) return [];
  const { model, judge } = step?.marking?.wants ?? {};
  const runsOnHost = step?.handover || step?.checks.some(({ probe }) => probe?.first?.evaluatesOnHost);
  const flags = {
    "--runtime-model": model,
    "--judge": judge === "needed",
    "--allow-host-commands": runsOnHost,
  };
  return [
    ...needsOf(readLayout(source, () => {})).map(({ what, met }) => ({ what, met })),
    ...Object.entries(flags).flatMap(([what, isWanted]) => (isWanted ? [{ what, met: true }] : [])),
  ];
}

async function visibleCases({ steps: [step] }: Task): Promise<VisibleCase[]> {
  const cases: VisibleCase[] = [];
  for (const { check, files } of step?.commission?.shown ?? []) {
    for (const file of check ? uploadsOf(files, check) : []) {
      const text =
        file.kind === "file" && file.size <= LARGEST_VISIBLE ? String(await gather(file.open())) : "";
      if (text && !text.includes("\0")) cases.push({ name: file.path, text });
    }
  }
  return cases;
}
