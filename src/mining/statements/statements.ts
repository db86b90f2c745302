import type { Judge } from "../../core/judge.ts";
import type { Change } from "../history/changes.ts";
import type { GitHub } from "../history/github.ts";
import type { Repository } from "../history/repository.ts";
import type { Trac } from "../history/trac.ts";
import { type JudgeInputs, patchOf } from "./evidence.ts";
import { type FairnessFlag, flagsOf } from "./flags.ts";
import { rewriteAsIntent } from "./intent.ts";
import { type Request, requestOf } from "./request.ts";
import { interfaceOf, requiredInterfaceOf, wordingOf } from "./required-interface.ts";

export interface Statement {
  text: string;
  source: Request["source"] | "model";
  /** None if the task is fair. */
  flags: FairnessFlag[];
}

export interface Sources {
  judge?: Judge;
  github?: GitHub;
  trac?: Trac;
}

export interface StatementOptions {
  /** Takes the place of the change's own. */
  request?: Request;
  /** What came later, which the statement must not hint at. */
  withheld?: JudgeInputs;
  /** Quotes the solution's strings that the tests expect, rather than flag the task for lacking them. */
  givesWording?: boolean;
}

/** Writes what an agent is told of a change. */
export class Statements {
  readonly judge: Judge | undefined;
  readonly github: GitHub | undefined;
  readonly trac: Trac | undefined;

  constructor({ judge, github, trac }: Sources = {}) {
    this.judge = judge;
    this.github = github;
    this.trac = trac;
  }

  async of(repository: Repository, change: Change, options: StatementOptions = {}): Promise<Statement> {
    const { withheld = {}, givesWording = false } = options;
    const request = options.request ?? (await requestOf(repository, change, this.trac ?? this.github));
    const required = await requiredInterfaceOf(repository, change);
    const appendix = [interfaceOf(required), givesWording && wordingOf(required)]
      .filter(Boolean)
      .join("\n\n");
    const screen = (text: string): FairnessFlag[] =>
      flagsOf(text, givesWording ? { ...required, texts: [] } : required);
    const whole = (text: string): string => `${`${text || change.subject}\n\n${appendix}`.trim()}\n`;
    if (!this.judge)
      return { text: whole(request.text), source: request.source, flags: screen(request.text) };

    const evidence = {
      request: request.text,
      interface: appendix,
      required_wording: required.texts.map(({ words }) => words).join("\n"),
      solution: await patchOf(repository, change, "source"),
      tests: await patchOf(repository, change, "test"),
    };
    const { text, flags } = await rewriteAsIntent(this.judge, { evidence, withheld, screen });
    return { text: whole(text), source: "model", flags };
  }
}
