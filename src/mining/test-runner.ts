import type { Environment } from "../core/task.ts";
import type { TestStatus } from "../lib/parse/test-reports/results.ts";
import type { Tree, Trees } from "./verifier/trees.ts";

/** Which tests to run, and on what dependencies. */
export interface Suite {
  /** Gives every test and all of their configuration, whatever the code has in their place. */
  tests: Tree;
  /** Changed paths, of tests and of source. The tests that they affect are run. */
  files: string[];
  /** Runs only the test files among `files`, where the runner can tell files apart. */
  narrow?: boolean;
  /** The runner may stop at the first failure. It is told so by `HOLDOUT_FAIL_FAST=1`. */
  failFast?: boolean;
  /** The test files that run although `files` do not affect them. `validate` chooses them. */
  unaffected?: string[] | "all";
  /** The commit whose lock files are installed. All the suites of one task name the same. */
  dependencies: string;
}

export interface TestRun {
  /** A test that is missing did not run, as when its file does not compile. */
  results: Map<string, TestStatus>;
  /** The end of what the build and the tests printed. */
  output: string;
}

export interface TestTransitions {
  /** What was run: the suite that was given, with as many untouched tests as fit in the time. */
  suite: Suite;
  failToPass: string[];
  passToPass: string[];
  /** Set aside, since their results vary. */
  flaky: string[];
}

/** Why a candidate is no task. The mining loop catches and records it. */
export class Rejection extends Error {
  /** A few words with hyphens, by which rejections are counted. */
  readonly reason: string;
  /** What the install or the tests printed. */
  readonly output: string | undefined;

  constructor(reason: string, message: string, output?: string) {
    super(message);
    this.reason = reason;
    this.output = output;
  }
}

/** For `catch`, where a rejection is an answer and any other error is not. */
export function asRejection(error: unknown): Rejection {
  if (error instanceof Rejection) return error;
  throw error;
}

/** Runs a repository's tests at any state of it. Each method throws a `Rejection` where it cannot. */
export interface TestRunner {
  /** Makes states that no commit has, without writing to the repository. */
  readonly trees: Trees;
  /** Runs once, as a task's verifier would on `code`. */
  run(code: Tree, suite: Suite, limitSec?: number): Promise<TestRun>;
  /** Runs as often as `--attempts` says. A test whose result varies is left out, and named in `flaky`. */
  runRepeatedly(code: Tree, suite: Suite): Promise<TestRun & { flaky: string[] }>;
  /** The tests that tell `after` from `before`. There is at least one, or it rejects. */
  validate(before: Tree, after: Tree, suite: Suite): Promise<TestTransitions>;
  /** Where an agent can work on a tree: a repository of one commit, with the suite's dependencies. */
  workspace(tree: Tree, suite?: Suite): Promise<Environment>;
}
