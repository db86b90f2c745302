import type { Judge } from "../../core/judge.ts";
import { type Change, pathsOf } from "../history/changes.ts";
import { editsOf } from "../history/edits.ts";
import type { GitHub } from "../history/github.ts";
import type { Repository } from "../history/repository.ts";
import type { Trac } from "../history/trac.ts";
import { documentationOf } from "./documentation.ts";
import { type JudgeInputs, patchOf } from "./evidence.ts";
import { type FairnessFlag, flagsOf } from "./flags.ts";
import { giveAwaysOf } from "./give-aways.ts";
import { rewriteAsIntent } from "./intent.ts";
import { type Request, requestOf } from "./request.ts";
import {
  interfaceOf,
  namesIn,
  type RequiredInterface,
  requiredInterfaceOf,
  wordingOf,
} from "./required-interface.ts";

export interface Statement {
  text: string;
  /** What is asked for, without the documentation and the list of what the tests call. */
  body: string;
  /** The solution's strings that its tests seem to expect. */
  wording: RequiredInterface["texts"];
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
  /** Names and files of the solution that it leaves out, since no required test needs them. */
  free?: string[];
  /** What is asked for, where that has been written already. */
  body?: string;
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

  requestOf(repository: Repository, change: Change): Promise<Request> {
    return requestOf(repository, change, this.trac ?? this.github);
  }

  async of(repository: Repository, change: Change, options: StatementOptions = {}): Promise<Statement> {
    const { withheld = {}, givesWording = false, free } = options;
    const request = options.request ?? (await this.requestOf(repository, change));
    const required = await requiredInterfaceOf(repository, change, free);
    const edits = await editsOf(repository, change, pathsOf(change, "source"));
    const written = await documentationOf(repository, change, required);
    const namesFree = [...namesIn(written)].some((name) => free?.includes(name));
    const documentation = namesFree || giveAwaysOf(written, edits, required)[0] ? "" : written;
    const appendix = [documentation, interfaceOf(required), givesWording && wordingOf(required)]
      .filter(Boolean)
      .join("\n\n");
    const flagsFor = (text: string): FairnessFlag[] => [
      ...flagsOf(`${text}\n${documentation}`, givesWording ? { ...required, texts: [] } : required, edits),
      ...giveAwaysOf(text, edits, required),
    ];
    const statement = (body: string, flags: FairnessFlag[]): Statement => ({
      text: `${`${body || change.subject}\n\n${appendix}`.trim()}\n`,
      body,
      wording: required.texts,
      source: this.judge ? "model" : request.source,
      flags,
    });
    const { body = request.text } = options;
    if (!this.judge || options.body !== undefined) return statement(body, flagsFor(body));

    const evidence = {
      request: request.text,
      interface: appendix,
      required_wording: required.texts.map(({ words }) => words).join("\n"),
      solution: await patchOf(repository, change, "source"),
      tests: await patchOf(repository, change, "test"),
    };
    const { text, flags } = await rewriteAsIntent(this.judge, { evidence, withheld, flagsFor });
    return statement(text, flags);
  }
}
