import { roleOf } from "../../lib/text/file-roles.ts";
import { type Change, isSweeping, pathsOf, touches } from "../history/changes.ts";
import { replay } from "../history/replay.ts";
import { undone } from "../history/undo.ts";
import type { MiningContext } from "../kind.ts";
import { type Screened, screen } from "../screening/screen.ts";
import { type Request, requestOf } from "../statements/request.ts";
import { Rejection, type TestRunner } from "../test-runner.ts";
import type { Tree } from "../verifier/trees.ts";
import { mayBuildOn, type TouchedSymbols, touchedSymbolsOf } from "./touched-symbols.ts";

/** A step. Its change leads from the previous step's tree to its own. */
export interface Link extends Screened {
  original: TouchedSymbols;
  /** The changes in between that it cannot do without. They become part of its statement and its solution. */
  groundwork: Change[];
}

const MOST_GROUNDWORK = 3;
/** Rejections that more groundwork would not change. */
const FINAL = new Set(["unfair", "independent"]);

/**
 * Replays changes, one on another, on the first one's base. Nothing that was committed between them is ever put in
 * the workspace, so nothing there can hold a step's solution.
 */
export class Assembly {
  readonly links: Link[] = [];
  readonly #mine: MiningContext;
  readonly #runner: TestRunner;
  readonly #onProgress: ((text: string) => void) | undefined;

  constructor(mine: MiningContext, runner: TestRunner, onProgress?: (text: string) => void) {
    this.#onProgress = onProgress;
    this.#mine = mine;
    this.#runner = runner;
  }

  /** Adds a change as the next step, or throws a `Rejection`. */
  async add(next: TouchedSymbols): Promise<void> {
    const { trees } = this.#runner;
    const { change } = next;
    const from = this.links.at(-1)?.change.head ?? change.base;
    const { tree, conflicts } = await replay(trees, change, from);
    const passedOver = await this.#passedOver(change);
    const caughtUp = async (paths: string[], tests: boolean): Promise<[Tree, Change[]]> => {
      const groundwork = this.#groundwork(change, passedOver, paths);
      const taken = new Set([...paths, ...groundwork.flatMap((one) => pathsOf(one, "source", "test"))]);
      const isTaken = (path: string): boolean => taken.has(path) || (tests && roleOf(path) === "test");
      return [await trees.overlaid(tree, change.head, isTaken), groundwork];
    };

    const plain = await caughtUp(conflicts, false);
    try {
      this.links.push(await this.#link(next, from, ...plain));
    } catch (error) {
      if (!(error instanceof Rejection) || this.links.length === 0 || FINAL.has(error.reason)) throw error;
      // The change applied, but it may call code from a change that was skipped.
      const needed = (await touchedSymbolsOf(this.#mine.repository, passedOver)).filter((one) =>
        mayBuildOn(next, one),
      );
      const fuller = await caughtUp([...conflicts, ...needed.flatMap(({ files }) => files)], true);
      if (fuller[0] === plain[0]) throw error;
      this.links.push(await this.#link(next, from, ...fuller));
    }
  }

  /** The changes to source since the first step that are in no step, oldest first. */
  async #passedOver(next: Change): Promise<Change[]> {
    const { repository, history } = this.#mine;
    const start = (this.links[0]?.original.change ?? next).base;
    const between = await repository.commitsIn(`${start}..${next.base}`);
    const applied = new Set(this.links.flatMap((link) => [link.original.change, ...link.groundwork]));
    return history.changes
      .filter((one) => between.has(one.head) && touches(one, "source") && !applied.has(one))
      .reverse();
  }

  /** The skipped changes that must be included when these files are taken as the change left them. */
  #groundwork(next: Change, passedOver: Change[], paths: string[]): Change[] {
    if (paths.length === 0) return [];
    const { history } = this.#mine;
    const reached = new Set(paths);
    const isReached = (change: Change): boolean =>
      pathsOf(change, "source").some((path) => reached.has(path));
    for (const path of reached)
      for (const sources of passedOver.map((change) => pathsOf(change, "source")))
        if (sources.includes(path)) for (const other of sources) reached.add(other);
    const groundwork = passedOver.filter(isReached);
    const earlier = this.links.map((link) => link.original.change).filter(isReached);
    if (
      groundwork.length > MOST_GROUNDWORK ||
      groundwork.some(isSweeping) ||
      !earlier.every(({ head }) => history.precedes(head, next.head))
    )
      throw new Rejection("needs-other-changes", "It rests on too much that is not in the chain.");
    return groundwork;
  }

  async #link(original: TouchedSymbols, from: Tree, to: Tree, groundwork: Change[]): Promise<Link> {
    const files = new Map(
      [...groundwork, original.change].reverse().flatMap((one) => one.files.map((file) => [file.path, file])),
    );
    const change = { ...original.change, base: from, head: to, files: [...files.values()] };
    // With the earlier steps' files among its own, their tests that still hold are among those that must pass.
    const paths = [...this.links.map((link) => link.change), change].flatMap((one) =>
      pathsOf(one, "source", "test"),
    );
    const dependencies = (this.links[0]?.original ?? original).change.head;
    const previous = this.links.at(-1)?.change;
    if (previous) await this.#assertNeeds(change, previous, dependencies);
    const suite = { tests: to, files: [...new Set(paths)], dependencies };
    const verdicts = await this.#runner.validate(from, to, suite);
    const request = await this.#request(original.change, groundwork);
    const earlier = {
      changes: this.links.map((link) => link.change),
      text: this.links.map((link) => link.statement.text).join("\n"),
    };
    const options = { request, earlier, givesWording: true, onProgress: this.#onProgress };
    const screened = await screen(this.#mine, this.#runner, change, verdicts, options);
    const [flag] = screened.statement.flags;
    // One unfair step would keep the whole chain out of runs.
    if (flag) throw new Rejection("unfair", flag.reason);
    return { original, groundwork, ...screened };
  }

  /** A step needs the one before it if, with that one's code and tests taken out, its own tests no longer pass. */
  async #assertNeeds(step: Change, previous: Change, dependencies: string): Promise<void> {
    const suite = { tests: step.head, files: pathsOf(step, "source", "test"), narrow: true, dependencies };
    const { failToPass } = await this.#runner.validate(step.base, step.head, suite);
    const alone = await undone(this.#runner.trees, previous, step.head);
    const { results } = await this.#runner.run(alone, { ...suite, tests: alone });
    if (failToPass.every((id) => results.get(id) === "passed"))
      throw new Rejection("independent", "Its tests pass without the step before it.");
  }

  async #request(change: Change, groundwork: Change[]): Promise<Request> {
    const { repository, statements } = this.#mine;
    const own = await requestOf(repository, change, statements.github);
    if (groundwork.length === 0) return own;
    const others = await Promise.all(groundwork.map((one) => requestOf(repository, one, statements.github)));
    const heading = "## Groundwork\n\nThe above rests on this, which is yours to do as well.";
    return { ...own, text: [own.text, heading, ...others.map(({ text }) => text)].join("\n\n") };
  }
}
