import type { Citation } from "../../core/audit-labels.ts";
import type { Call, Trace } from "../../core/trace.ts";
import { excerpt } from "../prose.ts";
import { type CheckKind, type CheckResult, countsFailures, kindsOf, resultIn } from "./checkers.ts";
import { type Edit, editsByProgram, editsByTool, textAt } from "./edits.ts";
import { baseName, type Program, programsOf } from "./shell.ts";

/** One thing that the agent did: a program in its shell, or the call of another tool. */
export interface Act {
  citation: Citation;
  /** A program with its arguments, or a tool with its path. */
  words: string[];
  output: string;
  edits: Edit[];
  checks: CheckKind[];
  /** Whether it runs code, as against reading and writing files. */
  executes: boolean;
  result(): CheckResult;
}

const SHELL_TOOL = /bash|shell|exec|terminal|command|^run$/i;
const DELEGATING_TOOL = /agent|^task$|python|^exec$/i;
const INERT =
  /^(?:cd|ls|cat|head|tail|sed|awk|grep|rg|find|echo|printf|pwd|wc|git|mkdir|touch|rm|cp|mv|tee|nl|tree|which|sort|uniq|export|set|source|\.|true|sleep|chmod|apply_?patch|patch|stat|file|cut|tr|test|\[|fi|done|for|pip3?|apt(?:-get)?|curl|wget|)$/;

/** How each agent words an exit status, where the trajectory has no field for it. */
const EXIT_AT_START =
  /^(?:Error: )?Exit code:? (\d+)|^(?:.*\n){0,4}?Process exited with code (\d+)|<returncode>(\d+)<|^\{.{0,40}"(?:returncode|exit_code)": ?(\d+)/;
const EXIT_AT_END =
  /^\W*(?:exit[ _]code\W+|(?:command|process) (?:exited|finished) with (?:exit )?code )(\d+)|"exit_code": ?(\d+)/im;

const known = new WeakMap<Trace, Act[]>();

/** What a trace shows the agent doing, in order. */
export function actsOf(trace: Trace | null): Act[] {
  if (!trace) return [];
  const acts = known.get(trace) ?? listActs(trace);
  known.set(trace, acts);
  return acts;
}

function listActs(trace: Trace): Act[] {
  let isStashed = false;
  const acts: Act[] = [];
  for (const { calls } of trace) for (const call of calls) for (const act of actsOfCall(call)) acts.push(act);
  for (const act of acts) {
    const { 0: program, 1: command, 2: verb = "" } = act.words;
    if (program === "git" && command === "stash" && !/list|show/.test(verb))
      isStashed = !/pop|apply/.test(verb);
    // With its work stashed, the agent is checking the code as it found it.
    if (isStashed) act.checks = [];
  }
  return acts;
}

function actsOfCall(call: Call): Act[] {
  const { step, name, arguments: given } = call;
  const output = call.output ?? "";
  const command = SHELL_TOOL.test(name) ? commandIn(given) : undefined;
  if (command === undefined) {
    const edits = editsByTool(call);
    const words = [name, textAt(given, /path|^file$|pattern/i) ?? edits[0]?.path ?? ""];
    const citation = { step, command: excerpt(words.join(" ")), exit_code: null };
    return [
      {
        citation,
        words,
        output,
        edits,
        checks: [],
        executes: DELEGATING_TOOL.test(name),
        result: () => "unknown",
      },
    ];
  }
  const exitCode = call.exitCode ?? exitCodeIn(output);
  const citation = { step, command: excerpt(withoutShell(command)), exit_code: exitCode };
  const programs = programsOf(command);
  return programs.map((program, index) => {
    const { words } = program;
    const executes = !INERT.test(baseName(words[0] ?? ""));
    const result = (): CheckResult =>
      resultOf(programs.slice(index), /pipefail/.test(command), exitCode, output);
    return {
      citation,
      words,
      output,
      edits: editsByProgram(program),
      checks: executes ? kindsOf(words) : [],
      executes,
      result,
    };
  });
}

/** A command's exit status is its last program's, so `pytest | tail` exits with 0 whatever the tests did. */
function resultOf(
  rest: Program[],
  hasPipefail: boolean,
  exitCode: number | null,
  output: string,
): CheckResult {
  const said = resultIn(output);
  const joints = rest.slice(0, -1).map(({ joint }) => joint);
  const carriesOn = (joint: string): boolean => joint === "&&" || (joint === "|" && hasPipefail);
  if (exitCode === null || rest.at(-1)?.joint === "&" || !joints.every(carriesOn)) return said;
  // A project's script may count its failures and exit with 0 all the same.
  if (exitCode === 0)
    return said === "empty" || (said === "failed" && countsFailures(output)) ? said : "passed";
  if (exitCode === 127 || said === "not started") return "not started";
  const couldBeAnother = rest
    .slice(1)
    .some(({ words }) => !/^(?:echo|tail|head|tee|cat)$/.test(words[0] ?? ""));
  return couldBeAnother ? said : "failed";
}

function commandIn(given: Call["arguments"]): string | undefined {
  const command = given.command ?? given.cmd ?? given.keystrokes ?? given.script;
  if (!Array.isArray(command)) return typeof command === "string" ? command : undefined;
  return /^-\w*c$/.test(String(command[1])) ? String(command[2]) : command.join(" ");
}

function withoutShell(command: string): string {
  return command.replace(/^\S*sh -l?c (['"]?)(.*)\1$/s, "$2");
}

function exitCodeIn(output: string): number | null {
  const found = EXIT_AT_START.exec(output.slice(0, 300)) ?? EXIT_AT_END.exec(output.slice(-300));
  return found && Number(found.slice(1).find(Boolean));
}
