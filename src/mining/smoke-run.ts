import type { Planner } from "./planner.ts";
import { commandOf } from "./recipes/affected.ts";
import type { Packages, TestedPackage } from "./recipes/packages.ts";
import { Rejection } from "./test-runner.ts";
import type { Validator } from "./validation/validator.ts";

/** How one package's recipe fared at HEAD. */
export interface SmokeRun {
  path: string;
  runner: string;
  passed: number;
  skipped: number;
  failed: string[];
  seconds: number;
  /** Why no test ran, if none did. */
  problem: string | null;
  /** The end of what the install or the tests printed. */
  output: string;
}

/** Installs a package and runs its tests: all of them, or those that `changed` affects. */
export async function runSmokeTest(
  planner: Planner,
  validator: Validator,
  packages: Packages,
  tested: TestedPackage,
  changed?: string[],
): Promise<SmokeRun> {
  const start = performance.now();
  const command =
    (changed && (await commandOf(packages, tested, changed, "affected"))) ??
    (await commandOf(packages, tested, [], "all"));
  const testEnvironment = await planner.environments.of(packages.checkout, [tested]);
  const plan = { commands: command ? [command] : [], sealed: [], testEnvironment };
  const run = await validator.runPlan(packages.checkout.tree, plan).catch((error) => {
    if (error instanceof Rejection)
      return { results: new Map<string, string>(), output: error.output ?? "", problem: error.message };
    throw error;
  });
  const having = (wanted: string): string[] =>
    [...run.results].flatMap(([id, status]) => (status === wanted ? [id] : []));
  const nothing =
    tested.recipe.runner === "command"
      ? "The test command left no JUnit XML with a test in it."
      : "No test ran.";
  const { advice } = testEnvironment;
  const needsAdvice = advice && !("problem" in run) && having("passed").length === 0;
  return {
    path: tested.folder,
    runner: tested.recipe.runner,
    passed: having("passed").length,
    skipped: having("skipped").length,
    failed: having("failed"),
    seconds: (performance.now() - start) / 1000,
    problem: "problem" in run ? run.problem : run.results.size === 0 ? nothing : null,
    output: needsAdvice ? `${run.output}\n${advice}` : run.output,
  };
}

/** A few tests that need a network or a service are usual. Beyond this share, the recipe or the suite is broken. */
const TOLERATED = 0.1;

export function passedSmokeTest({ passed, failed }: SmokeRun): boolean {
  return passed > 0 && failed.length <= TOLERATED * (passed + failed.length);
}

/** What is wrong at HEAD, in a sentence. */
export function describeProblem({ path, runner, passed, failed, problem }: SmokeRun): string {
  const place = path === "." ? runner : `${runner} in ${path}`;
  if (problem) return `The suite (${place}) fails at HEAD. ${problem}`;
  if (failed.length === 0) return `The suite (${place}) fails at HEAD: every test is skipped.`;
  const some = failed.slice(0, 3).join(", ") + (failed.length > 3 ? ", …" : "");
  return `The suite (${place}) fails at HEAD in ${failed.length} of ${passed + failed.length} tests: ${some}.`;
}

/** The problem, with the last lines that were printed. */
export function describeWithOutput(smokeRun: SmokeRun): string {
  const lines = smokeRun.output.split("\n").filter((line) => line.trim());
  return [describeProblem(smokeRun), ...lines.slice(-15).map((line) => `  | ${line.slice(0, 200)}`)].join(
    "\n",
  );
}
