import { posix } from "node:path";
import { type Change, pathsOf } from "../history/changes.ts";
import { addedBy, editsOf, isCode, versionsOf } from "../history/edits.ts";
import type { Repository } from "../history/repository.ts";
import { type Definition, definitionsIn, identityOf, isPrivate, ownerNameOf } from "./definitions.ts";

/** What a change's tests take from its solution to the letter, and so what nobody could guess. */
export interface RequiredInterface {
  /** New files, and new or altered definitions, that the tests use. */
  files: { path: string; definitions: Definition[] }[];
  /** Other names that are new to the repository: options, keys and attributes. */
  names: string[];
  /** The classes of error and warning that the solution raises and the tests expect. */
  errors: string[];
  /** Wording that the solution brings and the tests expect, with the string that holds it. */
  texts: { words: string; literal: string }[];
  /** The private names that are new to the repository, which a statement must not ask for. */
  privateNames: string[];
  /** The names in the changed sources that the changed test files never use. */
  innerNames: Set<string>;
}

const MOST_FILES = 60;

/** `free` is the names and files that screening has shown no required test to need. */
export async function requiredInterfaceOf(
  repository: Repository,
  change: Change,
  free: string[] = [],
): Promise<RequiredInterface> {
  const testEdits = await editsOf(repository, change, pathsOf(change, "test"));
  const testLines = testEdits.flatMap(addedBy);
  const sourceLines: string[] = [];
  const offered: RequiredInterface["files"] = [];
  const innerNames = new Set<string>();
  for (const edit of (await editsOf(repository, change, pathsOf(change, "source"))).slice(0, MOST_FILES)) {
    const { before, after } = await versionsOf(repository, change, edit);
    const code = new Set(after.code.split(/\r?\n/));
    for (const line of addedBy(edit)) (code.has(line) ? sourceLines : testLines).push(line);
    for (const name of namesIn([...code].filter(isCode).join("\n"))) innerNames.add(name);
    const known = new Set(definitionsIn(before.code).map(identityOf));
    const definitions = definitionsIn(after.code).filter((one) => !known.has(identityOf(one)));
    offered.push({ path: edit.path, definitions });
  }
  for (const { path } of testEdits.slice(0, MOST_FILES)) {
    const lines = ((await repository.read(change.head, path)) ?? "").split("\n");
    for (const name of namesIn(lines.filter(isCode).join("\n"))) innerNames.delete(name);
  }
  const [tests = "", source = ""] = [testLines, sourceLines].map((lines) => lines.filter(isCode).join("\n"));
  const isFree = (one: Definition): boolean =>
    free.includes(one.name) || free.includes(ownerNameOf(one) ?? "");
  const needed = offered
    .filter(({ path }) => !free.includes(path))
    .map(({ path, definitions }) => ({ path, definitions: definitions.filter((one) => !isFree(one)) }));
  const files = usedBy(tests, needed, change);
  const signatures = files.flatMap((file) => file.definitions.map((one) => one.signature)).join("\n");
  const names = sharedNames(tests, source).filter(
    (name) => !namesIn(signatures).has(name) && !free.includes(name),
  );
  const texts = sharedTexts(tests, source);
  const privateNames = offered.flatMap(({ path, definitions }) =>
    definitions.filter((one) => isPrivate(path, one)).map(({ name }) => name),
  );
  const isNew = await absentFrom(repository, change.base, [
    ...names,
    ...privateNames,
    ...texts.map(({ words }) => words),
  ]);
  return {
    files,
    names: names.filter(isNew),
    errors: sharedErrors(tests, source).filter(
      (name) => !free.includes(name) && !namesIn(signatures).has(name),
    ),
    texts: texts.filter(({ words }) => isNew(words)),
    privateNames: privateNames.filter(isNew),
    innerNames,
  };
}

export function namesIn(text: string): Set<string> {
  return new Set(text.match(/[A-Za-z_$][\w$]*/g));
}

const CONSTRUCTOR = /^(__init__|__new__|constructor)$/;

function usedBy(
  tests: string,
  offered: RequiredInterface["files"],
  change: Change,
): RequiredInterface["files"] {
  const mentioned = namesIn(tests);
  const called = namesIn(
    tests.replace(LITERAL, (literal) => (/\s/.test(literal) && !/\{[{%]|\$\{/.test(literal) ? "" : literal)),
  );
  const added = offered.flatMap((file) => file.definitions);
  const named = added.filter(({ name, owner }) =>
    called.has(CONSTRUCTOR.test(name) ? (owner?.name ?? "") : name),
  );
  const reached = namesIn(named.map((one) => one.signature).join("\n"));
  // A new type that the tests cannot reach is internal to the solution, whatever its members are called.
  const isUsed = (one: Definition): boolean =>
    named.includes(one) && (!one.owner || !added.includes(one.owner) || reached.has(one.owner.name));
  const isImported = (path: string): boolean =>
    change.files.some((file) => file.path === path && file.status === "added") &&
    mentioned.has(posix.parse(path).name);
  return offered
    .map(({ path, definitions }) => ({ path, definitions: definitions.filter(isUsed) }))
    .filter(({ path, definitions }) => definitions.length > 0 || isImported(path));
}

const LITERAL = /"(?:[^"\\\n]|\\.)*"|(?<!\w{2}|[&<])'(?:[^'\\\n]|\\.)*'|`[^`\n]*`/g;
/** As a member, a call, a keyword argument, a key or a string of its own; so not as a test's own variable. */
const USED_NAME =
  /(?<=\.|::)[A-Za-z_]\w{2,}|\b[A-Za-z_]\w{2,}(?=\(|=[^=]|:\s)|(?<=["'`])-{0,2}[A-Za-z_][\w.-]{2,}(?=["'`=])/g;

function sharedNames(tests: string, source: string): string[] {
  const offered = new Set([...namesIn(source), ...(source.match(/[\w.-]+/g) ?? [])]);
  const used = tests.replace(LITERAL, (literal) => (/\s/.test(literal) ? '""' : literal)).match(USED_NAME);
  return [...new Set(used)].filter((name) => offered.has(name));
}

const RAISED = /(?<=\b(?:raise|throw new) (?:\w+\.)*)[A-Z]\w+|\b\w+Warning\b/g;

function sharedErrors(tests: string, source: string): string[] {
  const mentioned = namesIn(tests);
  const raised = new Set(source.match(RAISED));
  if (/^\s*assert\b/m.test(source)) raised.add("AssertionError");
  return [...raised].filter((name) => name !== "Error" && mentioned.has(name));
}

const PLACEHOLDER = /\$?\{[^}]*\}|%[-+#\d.]*[a-zA-Z]|\\[nrt]/;

/** The longest run of words that each of the source's strings shares with the tests. */
function sharedTexts(tests: string, source: string): RequiredInterface["texts"] {
  const expected = tests.replaceAll("\\", "");
  return [...new Set(source.match(LITERAL))].flatMap((literal) =>
    literal
      .slice(1, -1)
      .split(PLACEHOLDER)
      .flatMap((piece) => runsOf(piece.replaceAll("\\", "")).find((run) => quotedIn(expected, run)) ?? [])
      .map((words) => ({ words, literal })),
  );
}

/** Longest first. Two short words meet by chance, unless they are all that the text holds. */
function runsOf(text: string): string[] {
  const words = text.trim().split(" ").slice(0, 40);
  const runs: string[] = [];
  for (let length = words.length; length >= 2; length--)
    for (let start = 0; start + length <= words.length; start++)
      runs.push(
        words
          .slice(start, start + length)
          .join(" ")
          .replace(/^\W+|\W+$/g, ""),
      );
  return runs.filter((run, index) => /[a-z]{2}.* .*[a-z]{2}/i.test(run) && (run.length >= 12 || index === 0));
}

const TITLE = /^\s*(it|test|describe)\b[\w.]*\(.*\{$/;

/** A title may repeat a message without expecting it, and a test's own code may read like code that is generated. */
function quotedIn(tests: string, run: string): boolean {
  const lines = tests.includes(run)
    ? tests.split("\n").filter((line) => line.includes(run) && !TITLE.test(line))
    : [];
  return lines.some((line) => !/\w\.\w|[(=]/.test(run) || /["'`/]/.test(line.slice(0, line.indexOf(run))));
}

async function absentFrom(
  repository: Repository,
  commit: string,
  texts: string[],
): Promise<(text: string) => boolean> {
  if (texts.length === 0) return () => true;
  const found = await repository.tryGit(
    ["grep", "--no-color", "-I", "-h", "-w", "-F", "-f", "-", commit, "--"],
    texts.join("\n"),
  );
  const lines = found.stdout.toString();
  const names = namesIn(lines);
  return (text) => !(/^\w+$/.test(text) ? names.has(text) : lines.includes(text));
}

/** The part of a statement that tells what the tests call, or nothing. */
export function interfaceOf({ files, names, errors }: RequiredInterface): string {
  const listings = files.map(({ path, definitions }) => {
    const lines = definitions.flatMap(({ owner, signature }, index) => {
      const isNested = owner && !/^(const|var)$/.test(owner.name);
      const earlier = definitions[index - 1];
      const heading = isNested && earlier !== owner && earlier?.owner !== owner ? [owner.signature] : [];
      return [...heading, isNested ? `    ${signature}` : signature];
    });
    return lines.length > 0
      ? `In \`${path}\`:\n\n\`\`\`\n${lines.join("\n")}\n\`\`\``
      : `A new file, \`${path}\`.`;
  });
  const listed = (heading: string, all: string[]): string[] =>
    all.length > 0 ? [`${heading}: ${all.map((name) => `\`${name}\``).join(", ")}.`] : [];
  const parts = [
    ...listings,
    ...listed("New names", names),
    ...listed("Errors and warnings to raise", errors),
  ];
  return parts.length > 0 ? ["## What the tests call", ...parts].join("\n\n") : "";
}

/** The part of a statement that gives the wording that the tests expect, or nothing. */
export function wordingOf({ texts }: RequiredInterface): string {
  const literals = [...new Set(texts.map(({ literal }) => literal))];
  return literals.length > 0
    ? `## Wording that the tests expect\n\n\`\`\`\n${literals.join("\n")}\n\`\`\``
    : "";
}
