import { scryptSync } from "node:crypto";
import { digestOf } from "../digest.ts";
import { isCommon, MASK, possibleKeysIn, type Secret, withMasks } from "./rules.ts";

const LONGEST_NAME = 40;

const PREFIX = /^(?:cmd|acp):/;
const MADE_NAME = /^(?:cmd|acp):[\w.+-]*#[0-9a-f]{8}$/;

/** `NAME=cmd:COMMAND` or `NAME=acp:COMMAND`. The name is the user's, or one that `commandName` made. */
const NAMED = /^([\w.@+-]{1,60}|(?:cmd|acp):[\w.+-]*#[0-9a-f]{8})=((?:cmd|acp):.*)$/s;

/** `cmd:` or `acp:`, if the text begins with one. Otherwise it is empty. */
export function commandPrefix(text: string): string {
  return PREFIX.exec(text)?.[0] ?? "";
}

/** The parts of an `--agent` that is a command. `undefined` for any other. */
export function parseCommand(spec: string): { name?: string; command: string } | undefined {
  const [, name, command = spec] = NAMED.exec(spec) ?? [];
  return commandPrefix(command) ? { name, command } : undefined;
}

/** The secrets in a command or a flag: what is shaped like a key, and any of the `known` ones. */
export function secretsInCommand(command: string, known: Secret[]): Secret[] {
  const typed = known.filter(({ value }) => !isCommon(value) && command.includes(value));
  return [
    ...typed,
    ...possibleKeysIn(withMasks(command, typed)).filter(({ value }) => !value.includes(MASK)),
  ];
}

/** A short command with no secret is its own name. Any other is named by its program and a digest of all of it. */
export function commandName(command: string, known: Secret[] = []): string {
  if (MADE_NAME.test(command)) return command;
  const secrets = secretsInCommand(command, known);
  if (secrets.length === 0 && command.length <= LONGEST_NAME && /^\S+( \S+)*$/.test(command)) return command;
  const prefix = commandPrefix(command) || "cmd:";
  const words = withMasks(command, secrets).slice(prefix.length).trim().split(/\s+/);
  const program = words.find((word) => /^[\w./+-]+$/.test(word))?.replace(/.*\//, "") ?? "";
  // A quick digest would let a reader try passwords against the name.
  const digest = secrets.length > 0 ? scryptSync(command, "holdout", 4).toString("hex") : digestOf(command);
  return `${prefix}${program.slice(0, 20)}#${digest.slice(0, 8)}`;
}

/** In a run that began in format 1, a command is its own name unless it holds a key. */
export function formerCommandName(command: string, known: Secret[] = []): string {
  return secretsInCommand(command, known).length > 0 ? commandName(command, known) : command;
}
