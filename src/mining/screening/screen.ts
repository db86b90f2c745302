import type { RightSolution, Screening } from "../../engine/check/screening.ts";
import type { Change } from "../history/changes.ts";
import type { StatementTools } from "../statements/briefing.ts";
import type { FairnessFlag } from "../statements/flags.ts";
import type { Request } from "../statements/request.ts";
import type { Statement, StatementOptions } from "../statements/statements.ts";
import type { TestRunner, TestTransitions } from "../test-runner.ts";
import { noTestLeft, untestedFlags, weakTestFlags } from "./flags.ts";
import { freeNamesOf } from "./free-names.ts";
import { outdatedTestsOf, outdatedTestsSection } from "./outdated-tests.ts";
import { missingSentence, withMissingTests } from "./repair.ts";
import { rewordingsOf } from "./rewording.ts";
import { type Tried, tryOtherNames, tryOtherWording } from "./right-solutions.ts";
import { type EarlierSteps, requiredTests, type Subject, withEarlierSteps, withTestsOf } from "./subject.ts";
import { describe, type Findings, tryWrongSolutions } from "./wrong-solutions.ts";

export interface ScreeningTools extends StatementTools {
  /** The time for one change's wrong solutions. Without it, nothing is screened. */
  screenSec?: number;
}

export interface ScreeningOptions extends StatementOptions {
  earlier?: EarlierSteps;
  onProgress?(text: string): void;
}

/** A change as a task has it. Screening may have altered its tests, and with them its head. */
export interface Screened {
  change: Change;
  tests: TestTransitions;
  statement: Statement;
  screening?: Screening;
}

/** One pass of screening. */
interface Pass {
  subject: Subject;
  statement: Statement;
  right: RightSolution[];
  wrong: Findings;
  /** Those that other tests could lift. */
  flags: FairnessFlag[];
}

/**
 * Writes a validated change's statement, and finds by execution whether its tests fail a right solution or pass a
 * wrong one. The suite's tests must be those of the change's head.
 */
export async function screen(
  tools: ScreeningTools,
  runner: TestRunner,
  change: Change,
  tests: TestTransitions,
  options: ScreeningOptions = {},
): Promise<Screened> {
  const { statements, screenSec } = tools;
  const repository = tools.repository.through(runner.trees.directory);
  const request = options.request ?? (await statements.requestOf(tools.repository, change));
  if (screenSec === undefined)
    return { change, tests, statement: await statements.of(repository, change, { ...options, request }) };

  const start = performance.now();
  const screener = new Screener({ ...tools, screenSec }, { ...options, request });
  const { subject, statement, right, wrong, flags } = await screener.screen({
    runner,
    repository,
    change,
    tests,
    earlier: options.earlier,
  });
  const text = statement.text + outdatedTestsSection(await outdatedTestsOf(subject));
  return {
    change: subject.change,
    tests: subject.tests,
    statement: { ...statement, text, flags: [...flags, ...statement.flags] },
    screening: {
      format: 1,
      complete: wrong.complete,
      seconds: Math.round((performance.now() - start) / 100) / 10,
      right_solutions: right,
      wrong_solutions: wrong.records,
      repairs: screener.repairs,
    },
  };
}

class Screener {
  readonly repairs: Screening["repairs"] = [];
  readonly #tools: ScreeningTools & { screenSec: number };
  readonly #options: ScreeningOptions & { request: Request };

  constructor(
    tools: ScreeningTools & { screenSec: number },
    options: ScreeningOptions & { request: Request },
  ) {
    this.#tools = tools;
    this.#options = options;
  }

  async screen(subject: Subject): Promise<Pass> {
    const first = await this.#pass(subject);
    // Other tests would not make an unfair statement fair.
    if (first.flags.length === 0 || first.statement.flags.length > 0 || !this.#tools.follow) return first;
    const repaired = await this.#withMissingTests(first);
    this.repairs.push({ kind: "test", accepted: repaired !== undefined });
    return repaired ?? first;
  }

  async #pass(given: Subject, body?: string): Promise<Pass> {
    const { onProgress = () => {} } = this.#options;
    onProgress("screening names and wording");
    const named = await this.#tryNames(given);
    const written = await this.#write(named.subject, named.free, body);
    const { subject, statement, records } = await this.#tryWording(named.subject, written, named.free);
    const right = [...named.records, ...records];
    if (subject.tests.failToPass.length === 0) {
      // With no test to turn, doing nothing would pass where the task is run on request.
      const wrong = { records: [], untested: new Map(), survivors: [], unnoticed: [], complete: true };
      return { subject: given, statement, right, wrong, flags: [noTestLeft(right)] };
    }
    const deadline = performance.now() + this.#tools.screenSec * 1000;
    const wrong = await tryWrongSolutions(subject, statement.body, { deadline, onProgress });
    const flags = wrong.untested.size > 0 ? untestedFlags(wrong) : weakTestFlags(wrong);
    return { subject, statement, right, wrong, flags };
  }

  /** `free` is the names and files that no remaining test needs, and that the statement therefore leaves out. */
  async #tryNames(given: Subject): Promise<{ subject: Subject; records: RightSolution[]; free: string[] }> {
    const asked = `${given.earlier?.text ?? ""}\n${this.#options.request.text}`;
    const { privateNames, groups } = await freeNamesOf(withEarlierSteps(given), asked);
    const free = new Set(privateNames);
    const records: RightSolution[] = [];
    let subject = given;
    for (const group of groups) {
      if (subject.tests.failToPass.length === 0) break;
      const tried = await tryOtherNames(subject, group);
      // A public file that every test needs is the task's interface, which the statement gives.
      if (tried.subject.tests.failToPass.length === 0 && group.module?.startsWith("_") === false) continue;
      subject = tried.subject;
      records.push(tried.record);
      for (const name of [...group.names, ...tried.record.changed])
        free[tried.record.result === "invalid" ? "delete" : "add"](name);
    }
    return { subject, records, free: [...free] };
  }

  #write({ repository, change }: Subject, free: string[], body?: string): Promise<Statement> {
    return this.#tools.statements.of(repository, change, { ...this.#options, free, body });
  }

  /** Execution takes the place of the statement's own guess at unstated wording, unless it shows nothing. */
  async #tryWording(
    subject: Subject,
    written: Statement,
    free: string[],
  ): Promise<{ subject: Subject; statement: Statement; records: RightSolution[] }> {
    const attempt = async ({ text, wording }: Statement): Promise<Tried | undefined> => {
      if (subject.tests.failToPass.length === 0) return undefined;
      const told = `${subject.earlier?.text ?? ""}\n${text}`;
      const rewordings = await rewordingsOf(withEarlierSteps(subject), told, wording);
      return rewordings.length > 0 ? tryOtherWording(subject, rewordings) : undefined;
    };
    let [statement, tried] = [written, await attempt(written)];
    const { judge } = this.#tools.statements;
    if (judge && tried?.record.result === "failed") {
      const sentence = await missingSentence(judge, subject, written.text, tried.record.changed);
      const longer = await this.#write(subject, free, `${written.body}\n\n${sentence}`);
      const again = await attempt(longer);
      const accepted = (again?.record.result ?? "passed") === "passed" && longer.flags.every(isAboutWording);
      this.repairs.push({ kind: "sentence", accepted });
      if (accepted) [statement, tried] = [{ ...longer, flags: written.flags }, again];
    }
    const flags = statement.flags.filter(
      (flag) => !isAboutWording(flag) || tried?.record.result === "invalid",
    );
    return {
      subject: tried?.subject ?? subject,
      statement: { ...statement, flags },
      records: tried ? [tried.record] : [],
    };
  }

  /** The new tests count only if the reference passes them and the old ones, and they pass screening in their turn. */
  async #withMissingTests({ subject, statement, wrong, flags, right }: Pass): Promise<Pass | undefined> {
    const agent = this.#tools.follow?.(subject.runner, subject.tests.suite);
    this.#options.onProgress?.("an agent writes the missing tests");
    const gaps = {
      reasons: flags.map(({ reason }) => reason),
      survivors: [...new Set([...wrong.untested.keys(), ...wrong.survivors])],
    };
    const head = agent && (await withMissingTests(agent, subject, statement.text, gaps));
    const widened = head && (await withTestsOf(subject, head));
    const required = new Set(widened ? requiredTests(widened) : []);
    if (!widened || !requiredTests(subject).every((id) => required.has(id))) return undefined;
    const again = await this.#pass(widened, statement.body);
    const results = new Map(again.wrong.records.map((one) => [`${one.path} ${one.change}`, one.result]));
    // A survivor that nobody asked for may change nothing, so that no test could catch it.
    const isCaught = [...wrong.untested.keys()].every(
      (piece) => results.get(`${piece.source.path} ${describe(piece)}`) !== "survived",
    );
    const isSound = again.wrong.complete && again.flags.length + again.statement.flags.length === 0;
    const earlier = right.filter(({ set_aside }) => set_aside.some((id) => !required.has(id)));
    return isCaught && isSound ? { ...again, right: [...earlier, ...again.right] } : undefined;
  }
}

function isAboutWording({ kind }: FairnessFlag): boolean {
  return kind === "unstated-text";
}
