import type { TrialResult } from "../../core/result.ts";
import { groupBy } from "../../lib/groups.ts";
import { counted, plain } from "../../lib/text/words.ts";

/** A sentence for each way in which two sets of trials are not alike. Terms that were not recorded tell nothing. */
export function termDifferences(first: TrialResult[], second: TrialResult[]): string[] {
  const sides = [first, second];
  const [own, others] = sides.map(contentsByTask) as [Contents, Contents];
  const alone = [
    ...[...own.keys()].filter((task) => !others.has(task)),
    ...[...others.keys()].filter((task) => !own.has(task)),
  ];
  const changed = [...own].flatMap(([task, content]) =>
    content && others.get(task) && content !== others.get(task) ? task : [],
  );
  const differing = (what: string, read: (trial: TrialResult) => string | null): string[] => {
    const [one, other] = sides.map((trials) =>
      [...new Set(trials.flatMap((trial) => read(trial) ?? []))].sort().join(", or "),
    );
    return one && other && one !== other
      ? [`The ${what} differ: ${plain(one)} against ${plain(other)}.`]
      : [];
  };
  return [
    ...(alone.length > 0 ? [`The tasks differ: only one has ${some(alone)}.`] : []),
    ...(changed.length > 0 ? [`The instruction, environment or tests differ in ${some(changed)}.`] : []),
    ...differing("limits", ({ terms }) => terms && flagsOf(terms.limits)),
    ...differing("judges", ({ terms }) => terms?.judges.join(" and ") || null),
  ];
}

/** Why trials that stand in one table are not all alike, apart from their tasks' names. */
export function mixedTerms(trials: TrialResult[]): string[] {
  const recorded = trials.flatMap(({ task, terms, origin }) =>
    terms && origin !== "smoke" ? { task, ...terms } : [],
  );
  const changed = [...groupBy(recorded, ({ task }) => task)].flatMap(([task, own]) =>
    own.some(({ content }) => content !== own[0].content) ? task : [],
  );
  const mixed = (what: string, values: string[]): string[] => {
    const distinct = [...new Set(values)].filter(Boolean);
    return distinct.length > 1
      ? [`Not like with like: the ${what} differ (${plain(distinct.join("; "))}).`]
      : [];
  };
  return [
    ...(changed.length > 0 ? [`Not like with like: there are several versions of ${some(changed)}.`] : []),
    ...mixed(
      "limits",
      recorded.map(({ limits }) => flagsOf(limits)),
    ),
    ...mixed(
      "judges",
      recorded.map(({ judges }) => judges.join(" and ")),
    ),
  ];
}

type Contents = Map<string, string | undefined>;

function contentsByTask(trials: TrialResult[]): Contents {
  return new Map(trials.map(({ task, terms }) => [task, terms?.content]));
}

function flagsOf(limits: Record<string, string | number | boolean>): string {
  const flags = Object.entries(limits).map(([flag, value]) =>
    value === true ? `--${flag}` : `--${flag} ${value}`,
  );
  return flags.sort().join(" ") || "the tasks' own";
}

function some([first = "", ...others]: string[]): string {
  return plain(first, 60) + (others.length > 0 ? ` and ${counted(others.length, "other task")}` : "");
}
