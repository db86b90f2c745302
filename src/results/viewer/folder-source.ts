import type { Context } from "../../engine/context.ts";
import { readStepTexts } from "../../engine/store/step-texts.ts";
import { groupBy } from "../../lib/groups.ts";
import type { Report } from "../report/report.ts";
import { columnsFor, sliceSections, withHeadlineFirst } from "../report/score-sections.ts";
import { briefReader } from "./briefs.ts";
import type { Board, ResultSource } from "./source.ts";

/** A report as the pages read it: a board for each benchmark, and the evidence in its run folders. */
export function folderSource(
  report: Report,
  context: Context,
  metrics: string[] = [],
): Required<Evidence> & ResultSource {
  const boards = boardsOf(report, context, metrics);
  return { ...folderEvidence(context), boards: async () => boards };
}

type Evidence = Pick<ResultSource, "files" | "brief">;

export function folderEvidence(context: Context): Required<Evidence> {
  return {
    files: async ({ run, id }, step) => readStepTexts(run, id, step),
    brief: briefReader(context),
  };
}

/** `metrics` takes the place of the benchmark's own columns in the report's slices. */
export function boardsOf(report: Report, context: Context, metrics: string[] = []): Board[] {
  const { benchmarks } = context;
  return [...groupBy(report.entries, ({ benchmark }) => benchmark)].map(([name, entries]) => {
    const columns = withHeadlineFirst(
      entries,
      benchmarks.find((benchmark) => benchmark.name === name)?.columns ?? [],
    );
    return {
      id: name,
      title: name,
      notes: [],
      columns,
      entries,
      slices: sliceSections(report, entries[0], columnsFor(entries, columns, metrics)),
      trials: report.trials.filter(({ benchmark }) => benchmark === name),
    };
  });
}
