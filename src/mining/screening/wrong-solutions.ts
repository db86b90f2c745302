import type { WrongSolution } from "../../engine/check/screening.ts";
import { plain } from "../../lib/text/words.ts";
import { asRejection, Rejection, type Suite, type TestRun } from "../test-runner.ts";
import { Asks, isAssertion, type Piece, type Result } from "./asked.ts";
import { codeBetween } from "./behaviour.ts";
import { mutantsOf } from "./mutants.ts";
import { outlineOf } from "./outline.ts";
import { partsOf, withoutParts } from "./parts.ts";
import { notPassed, requiredTests, type Subject } from "./subject.ts";
import { spliced } from "./tokens.ts";

export interface Limits {
  /** On the clock of `performance.now()`. */
  deadline: number;
  onProgress(text: string): void;
}

export interface Findings {
  records: WrongSolution[];
  /** What the statement asks for and no test misses, with the words that ask. The surest comes first. */
  untested: Map<Piece, string[]>;
  /** Those of the sample, which is drawn from all over the change whatever the statement says. */
  survivors: Piece[];
  /** The survivors that lack a whole statement or branch of a function which the tests do run. */
  unnoticed: Piece[];
  complete: boolean;
}

const SAMPLE_SIZE = 16;

/** A wrong solution that takes this much longer than the reference is taken to hang, which fails it. */
const HANG = { factor: 5, leastSec: 5 };

/** Runs the tests on the reference with each part taken away, and with a sample of its mutants. */
export async function tryWrongSolutions(
  subject: Subject,
  statement: string,
  limits: Limits,
): Promise<Findings> {
  const { runner, change } = subject;
  const asks = new Asks(statement);
  const parts = await partsOf(runner.trees, change.base, change.head);
  const all: Piece[] = [...parts, ...mutantsOf(parts)];
  const asked = all.filter((piece) => asks.mentions(piece));
  const trials = new Trials(subject, limits);
  const sampled = spread(smallFaultsIn(all), SAMPLE_SIZE);
  await trials.tryEach(sampled);
  await trials.tryOuterFirst(asked);
  // The opposite fault may show that the tests do reach a survivor's place.
  const suspects = [...asks.untested(all, trials.results).keys()];
  await trials.tryEach(all.filter((piece) => suspects.some((other) => isMutantOf(other, piece))));
  const complete =
    sampled.every((piece) => trials.results.has(piece)) &&
    asked.every((piece) => trials.results.has(piece) || trials.isInSurvivor(piece));

  const untested = asks.untested(all, trials.results);
  const listed = all.filter(
    (piece) =>
      sampled.includes(piece) ||
      trials.results.has(piece) ||
      (asked.includes(piece) && !trials.isInSurvivor(piece)),
  );
  const records = listed.map((piece) => ({
    kind: piece.kind,
    path: piece.source.path,
    line: piece.line,
    change: describe(piece),
    result: trials.results.get(piece) ?? "untried",
    asked: untested.get(piece),
    sampled: sampled.includes(piece) || undefined,
  }));
  const survivors = sampled.filter((piece) => trials.results.get(piece) === "survived");
  const caught = all.filter((piece) => trials.results.get(piece) === "caught");
  const unnoticed = survivors.filter(
    (piece) => isBehaviour(piece) && caught.some((other) => isInSameFunction(piece, other)),
  );
  return { records, untested, survivors, unnoticed, complete };
}

const LOGS = /^[\w.]*\b(log|logger|logging|console|slog|tracing)\b|^(trace|debug|info)!/i;

/** A solution is free to do without a line of its log, or a guard against what cannot happen. */
function isBehaviour(piece: Piece): boolean {
  const { kind, added } = piece;
  const body = kind === "branch" ? added.slice(added.indexOf("\n") + 1).trim() : added;
  return (kind === "branch" || kind === "statement") && !isAssertion(piece) && !LOGS.test(body);
}

function isInSameFunction(one: Piece, other: Piece): boolean {
  return one.name !== undefined && one.name === other.name && one.source === other.source;
}

function isMutantOf(part: Piece, { kind, within, line }: Piece): boolean {
  return kind === "mutant" && part.kind === "branch" && within === part && line === part.line;
}

/** In the order of the code. An edit that is undone may only be a refactoring, so it stands in only where it has no smaller piece. */
function smallFaultsIn(all: Piece[]): Piece[] {
  const outer = new Set<Piece | undefined>(all.map(({ within }) => within));
  const paths = all.map(({ source }) => source.path);
  return all
    .filter((piece) => piece.kind !== "edit" || !outer.has(piece))
    .sort((a, b) => paths.indexOf(a.source.path) - paths.indexOf(b.source.path) || a.start - b.start);
}

/** At most `count` items, from all over the list. */
function spread<Item>(items: Item[], count: number): Item[] {
  const step = Math.max(1, items.length / count);
  return items.filter((_, index) => Math.floor(index / step) !== Math.floor((index - 1) / step));
}

export function describe({ kind, source, start, end, removed, name, splices, line }: Piece): string {
  const code = (text: string): string => `\`${plain(text.replace(/\s+/g, " ").trim(), 100)}\``;
  if (kind === "mutant") return `with ${code(spliced(source.text, splices).split("\n")[line - 1] ?? "")}`;
  if (kind === "function") return `without the function ${name}`;
  const added = codeBetween(source, start, end).replace(/^,/, "");
  return added ? `without ${code(added)}` : `with ${code(codeBetween(outlineOf(source.path, removed)))} kept`;
}

/** The test files that a change touches, with the required tests in them and the time that they may take. */
interface OwnTests {
  suite: Suite;
  required: string[];
  limitSec: number;
}

/** The change's own tests go first, since they are quick and catch the most. What passes them meets the whole suite. */
class Trials {
  readonly results = new Map<Piece, Result>();
  readonly #subject: Subject;
  readonly #limits: Limits;
  #own: OwnTests | undefined;

  constructor(subject: Subject, limits: Limits) {
    this.#subject = subject;
    this.#limits = limits;
  }

  isInSurvivor({ within }: Piece): boolean {
    return within !== undefined && (this.results.get(within) === "survived" || this.isInSurvivor(within));
  }

  /** Outer pieces go before those inside them, which a survivor spares. */
  async tryOuterFirst(pieces: Piece[]): Promise<void> {
    const depthOf = ({ within }: Piece): number => (within ? depthOf(within) + 1 : 0);
    for (const depth of [...new Set(pieces.map(depthOf))].sort((a, b) => a - b))
      await this.tryEach(pieces.filter((one) => depthOf(one) === depth && !this.isInSurvivor(one)));
  }

  async tryEach(pieces: Piece[]): Promise<void> {
    const passing: Piece[] = [];
    for (const piece of pieces.filter((one) => !this.results.has(one))) {
      if (this.#secondsLeft() <= 0) break;
      this.#limits.onProgress(
        `screening ${piece.source.path}:${piece.line}, ${this.results.size + passing.length} tried`,
      );
      const result = await this.#onOwnTests(piece);
      if (result === "survived") passing.push(piece);
      else this.results.set(piece, result);
    }
    for (const batch of apart(passing)) await this.#onWholeSuite(batch);
  }

  #secondsLeft(): number {
    return (this.#limits.deadline - performance.now()) / 1000;
  }

  async #onOwnTests(piece: Piece): Promise<Result> {
    this.#own ??= await this.#timeOwnTests();
    const { suite, required, limitSec } = this.#own;
    let run = await this.#run([piece], suite, limitSec);
    const failed = failuresOf(run);
    // The runner may have stopped at a test that is set aside.
    if (suite.failFast && failed.length > 0 && !failed.some((id) => required.includes(id)))
      run = await this.#run([piece], { ...suite, failFast: false }, limitSec);
    return resultOf(run, required) ?? "caught";
  }

  async #timeOwnTests(failFast = true): Promise<OwnTests> {
    const suite = { ...this.#subject.tests.suite, narrow: true, unaffected: undefined, failFast };
    const start = performance.now();
    const run = await this.#run([], suite);
    if (failFast && (!run?.results.size || failuresOf(run).length > 0)) return this.#timeOwnTests(false);
    const limitSec = HANG.leastSec + (HANG.factor * (performance.now() - start)) / 1000;
    return {
      suite,
      limitSec,
      required: requiredTests(this.#subject).filter((id) => run?.results.get(id) === "passed"),
    };
  }

  /** Most survive it too, so they are tried together, and in halves only where that fails. */
  async #onWholeSuite(pieces: Piece[]): Promise<void> {
    const required = requiredTests(this.#subject);
    const isSettled = this.#own?.required.length === required.length;
    if (pieces.length === 0 || (!isSettled && this.#secondsLeft() <= 0)) return;
    const result = isSettled
      ? "survived"
      : resultOf(await this.#run(pieces, this.#subject.tests.suite, this.#secondsLeft()), required);
    if (result === "survived" || (result && pieces.length === 1))
      for (const piece of pieces) this.results.set(piece, result);
    else if (result) {
      const half = Math.ceil(pieces.length / 2);
      await this.#onWholeSuite(pieces.slice(0, half));
      await this.#onWholeSuite(pieces.slice(half));
    }
  }

  /** Nothing, if the tests do not end in time. */
  async #run(pieces: Piece[], suite: Suite, limitSec?: number): Promise<TestRun | undefined> {
    const { runner, change } = this.#subject;
    const run = await runner
      .run(await withoutParts(runner.trees, change.head, pieces), suite, limitSec)
      .catch(asRejection);
    return run instanceof Rejection ? undefined : run;
  }
}

/** Batches in which no two pieces overlap, so that each can be applied at once. */
function apart(pieces: Piece[]): Piece[][] {
  const batches: Piece[][] = [];
  for (const piece of pieces) {
    const isApart = ({ source, start, end }: Piece): boolean =>
      source !== piece.source || end < piece.start || piece.end < start;
    const batch = batches.find((others) => others.every(isApart));
    if (batch) batch.push(piece);
    else batches.push([piece]);
  }
  return batches;
}

function failuresOf(run: TestRun | undefined): string[] {
  return [...(run?.results ?? [])].flatMap(([id, status]) => (status === "failed" ? id : []));
}

function resultOf(run: TestRun | undefined, required: string[]): Result | undefined {
  if (!run) return undefined;
  if (notPassed(required, run).length === 0) return "survived";
  return required.some((id) => run.results.has(id)) ? "caught" : "no-results";
}
