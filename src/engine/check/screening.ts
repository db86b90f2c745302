import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { isFile, readText } from "../../lib/parse/text-file.ts";
import { counted } from "../../lib/text/words.ts";

/** It stands beside the `instruction.md` of each step that was screened. */
export const SCREENING_FILE = "screening.json";

const rightSolution = z.object({
  kind: z.string(),
  /** The names, files or strings in which it differs from the reference. */
  changed: z.array(z.string()),
  /** `invalid` means that it was not shown to be right, so nothing follows from it. */
  result: z.enum(["passed", "failed", "invalid"]),
  set_aside: z.array(z.string()),
});

const wrongSolution = z.object({
  kind: z.string(),
  path: z.string(),
  line: z.number(),
  change: z.string(),
  result: z.enum(["caught", "survived", "no-results", "untried"]),
  /** For a survivor that flags the task: the statement's words that ask for what it lacks. */
  asked: z.array(z.string()).optional(),
  /** Whether it is of the sample that tells how much of the change the tests notice. */
  sampled: z.boolean().optional(),
});

const screening = z.object({
  format: z.literal(1),
  /** Whether everything that could flag the task was tried in the time. */
  complete: z.boolean(),
  seconds: z.number(),
  right_solutions: z.array(rightSolution),
  wrong_solutions: z.array(wrongSolution),
  repairs: z.array(z.object({ kind: z.enum(["test", "sentence"]), accepted: z.boolean() })),
});

/** What mining tried on one step of a task, and what came of it. */
export type Screening = z.output<typeof screening>;
export type RightSolution = z.output<typeof rightSolution>;
export type WrongSolution = z.output<typeof wrongSolution>;

/** The records of a task's steps. A task that was not screened has none. */
export function readScreenings(task: string, steps: string[]): Screening[] {
  const paths = [task, ...steps.map((step) => join(task, "steps", step))].map((at) =>
    join(at, SCREENING_FILE),
  );
  return paths.filter(isFile).map((path) => {
    const read = screening.safeParse(parseJson(readText(path)));
    if (read.success) return read.data;
    throw new InputError(
      `${path}: this is no record of screening. Delete the task's folder, and mine it again.`,
    );
  });
}

export function describeScreenings(screenings: Screening[]): string {
  if (screenings.length === 0) return "not screened";
  const wrong = screenings.flatMap(({ wrong_solutions }) => wrong_solutions.map(({ result }) => result));
  const count = (result: WrongSolution["result"]): number => wrong.filter((one) => one === result).length;
  const setAside = screenings.flatMap(({ right_solutions }) =>
    right_solutions.flatMap((one) => one.set_aside),
  );
  const tried = count("caught") + count("survived");
  return [
    tried > 0
      ? `${count("caught")} of ${counted(tried, "wrong solution")} caught`
      : "no wrong solution tried",
    setAside.length > 0 && `${counted(setAside.length, "unfair test")} set aside`,
    screenings.some(({ repairs }) => repairs.some(({ accepted }) => accepted)) && "repaired",
    screenings.some(({ complete }) => !complete) && "screening ran out of time",
  ]
    .filter(Boolean)
    .join(", ");
}
