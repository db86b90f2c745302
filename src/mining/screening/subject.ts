import { type Change, pathsOf } from "../history/changes.ts";
import { splitInlineTests } from "../history/inline-tests.ts";
import type { Repository } from "../history/repository.ts";
import {
  asRejection,
  Rejection,
  type Suite,
  type TestRun,
  type TestRunner,
  type TestTransitions,
} from "../test-runner.ts";
import type { Tree } from "../verifier/trees.ts";
import { outlineOf } from "./outline.ts";
import type { ChangedSource } from "./parts.ts";
import { languageOf } from "./tokens.ts";

/** A validated change, as screening has left it so far. */
export interface Subject {
  runner: TestRunner;
  /** Also reads the trees that the runner makes. */
  repository: Repository;
  /** Its head is the reference solution, with the tests. */
  change: Change;
  tests: TestTransitions;
  /** In a chain, what came before. The agent wrote that too, in its own names and words. */
  earlier?: EarlierSteps;
}

export interface EarlierSteps {
  changes: Change[];
  /** Their statements. */
  text: string;
}

/** With the earlier steps as part of its change: all that an agent has written by now, and was free to write otherwise. */
export function withEarlierSteps(subject: Subject): Subject {
  const { change, earlier } = subject;
  const changes = [...(earlier?.changes ?? []), change];
  // A file that an earlier step added is still new.
  const files = new Map(changes.toReversed().flatMap((one) => one.files.map((file) => [file.path, file])));
  const { base } = changes[0] ?? change;
  return { ...subject, change: { ...change, base, files: [...files.values()] } };
}

export function requiredTests({ tests }: Subject): string[] {
  return [...tests.failToPass, ...tests.passToPass];
}

/** A run that is rejected has no results. */
export async function runOn(
  { runner, tests }: Subject,
  code: Tree,
  otherwise?: Partial<Suite>,
): Promise<TestRun> {
  const run = await runner.run(code, { ...tests.suite, ...otherwise }).catch(asRejection);
  return run instanceof Rejection ? { results: new Map(), output: "" } : run;
}

export function notPassed(ids: string[], { results }: TestRun): string[] {
  return ids.filter((id) => results.get(id) !== "passed");
}

export function withoutTests(subject: Subject, ids: string[]): Subject {
  const gone = new Set(ids);
  const kept = (all: string[]): string[] => all.filter((id) => !gone.has(id));
  const { tests } = subject;
  return {
    ...subject,
    tests: { ...tests, failToPass: kept(tests.failToPass), passToPass: kept(tests.passToPass) },
  };
}

/** The same solution with the tests that `head` has, validated anew. Nothing, if these make no task. */
export async function withTestsOf(subject: Subject, head: Tree): Promise<Subject | undefined> {
  const { runner, change } = subject;
  const { suite } = subject.tests;
  const touched = [...(await runner.trees.edits(change.head, head)).keys()];
  const added = touched.filter((path) => !change.files.some((file) => file.path === path));
  const tests = await runner
    .validate(change.base, head, { ...suite, tests: head, files: [...new Set([...suite.files, ...touched])] })
    .catch(asRejection);
  if (tests instanceof Rejection) return undefined;
  const files = [
    ...change.files,
    ...added.map((path) => ({ path, status: "modified", role: "test" }) as const),
  ];
  return { ...subject, change: { ...change, head, files }, tests };
}

/** The test files that the change touches, and the tests inside its sources. */
export async function changedTestsOf(
  { repository, change }: Subject,
  sources: ChangedSource[],
): Promise<string> {
  const texts = sources.map(({ path, text }) => withoutProse(path, splitInlineTests(path, text).tests));
  for (const path of pathsOf(change, "test"))
    texts.push(withoutProse(path, (await repository.read(change.head, path)) ?? ""));
  return texts.join("\n");
}

/** A comment or a docstring may name a function without needing it. */
function withoutProse(path: string, text: string): string {
  if (languageOf(path) === "text") return text;
  const { lines, language } = outlineOf(path, text);
  return lines
    .filter(({ shape }) => language !== "python" || shape !== '""')
    .map(({ tokens }) => tokens.map((token) => token.text).join(" "))
    .join("\n");
}

/** The files of a tree that hold one of these words. */
export async function filesNaming({ repository }: Subject, tree: Tree, words: string[]): Promise<string[]> {
  if (words.length === 0) return [];
  const args = ["grep", "--no-color", "-I", "-l", "-z", "-w", "-F", "-f", "-", tree, "--"];
  const { stdout } = await repository.tryGit(args, words.join("\n"));
  return String(stdout)
    .split("\0")
    .filter(Boolean)
    .map((found) => found.slice(tree.length + 1));
}
