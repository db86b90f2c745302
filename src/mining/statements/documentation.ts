import { changelogsOf } from "../history/changelog.ts";
import { type Change, pathsOf } from "../history/changes.ts";
import { addedBy, editsOf, versionsOf } from "../history/edits.ts";
import type { Repository } from "../history/repository.ts";
import { type CodeLine, functionNameOf, type Outline, outlineOf } from "../screening/outline.ts";
import { definitionsIn, isPrivate } from "./definitions.ts";
import type { RequiredInterface } from "./required-interface.ts";

/** The lines that a change adds to one page, or to the comment on one function. */
interface Passage {
  about: string;
  lines: string[];
}

/** Lists of people, licences and guidance for contributors or agents describe no behaviour. */
const MANUAL =
  /(^|\/)(?!\.|(authors|contribut\w+|credits|licen[cs]e|agents|claude|gemini)\b)[^/]+\.(mdx?|markdown|rst|adoc)$/i;
const SENTENCE = /\p{L}{2} \S+ \S+ \p{L}{2}/u;
/** In lines. A change that writes more is reworking the manual, and tells of other things too. */
const LONGEST = { passage: 50, all: 120 };
const MOST_FILES = 20;

/**
 * The part of a statement that gives what the change tells its users, in the manual and in the comments on its public
 * functions. A commit's message often leaves to these what the tests expect.
 */
export async function documentationOf(
  repository: Repository,
  change: Change,
  required: RequiredInterface,
): Promise<string> {
  const changelogs = changelogsOf(change);
  const pages = pathsOf(change, "docs").filter((path) => MANUAL.test(path) && !changelogs.includes(path));
  const passages = [
    ...(await editsOf(repository, change, pages)).map((edit) => ({ about: edit.path, lines: addedBy(edit) })),
    ...(await docCommentsOf(repository, change, required)),
  ].filter(({ lines }) => lines.length <= LONGEST.passage && lines.some((line) => SENTENCE.test(line)));
  if (passages.length === 0 || passages.flatMap(({ lines }) => lines).length > LONGEST.all) return "";
  const quoted = passages.map(({ about, lines }) => `For \`${about}\`:\n\n${blockQuote(lines)}`);
  return ["## What the documentation is to say", ...quoted].join("\n\n");
}

/** A new function counts only if the tests call it, since a solution is free to do without any other. */
async function docCommentsOf(
  repository: Repository,
  change: Change,
  { files }: RequiredInterface,
): Promise<Passage[]> {
  const passages: Passage[] = [];
  for (const edit of (await editsOf(repository, change, pathsOf(change, "source"))).slice(0, MOST_FILES)) {
    const { before, after } = await versionsOf(repository, change, edit);
    const called = files.find(({ path }) => path === edit.path)?.definitions ?? [];
    const offered = [...definitionsIn(before.code), ...called].filter((one) => !isPrivate(edit.path, one));
    const old = new Set(before.code.split("\n").map((line) => line.trim()));
    const outline = outlineOf(edit.path, after.code);
    for (const [index, line] of outline.lines.entries()) {
      const name = functionNameOf(outline, line) ?? /^(?:export )?class (\w+)/.exec(line.shape)?.[1];
      if (!name || !offered.some((one) => one.name === name)) continue;
      const comment = docCommentAt(outline, line, outline.lines[index + 1]).split("\n");
      const lines = comment.filter((text) => !old.has(text.trim()));
      passages.push({ about: name, lines: lines.map((text) => text.replace(COMMENT_MARKS, "")) });
    }
  }
  return passages;
}

/** A block, or lines that each start with slashes, and then any annotations. */
const COMMENT_ABOVE =
  /(?:^|\n)([ \t]*\/\*\*(?:[^*]|\*(?!\/))*\*\/\s*\n|(?:[ \t]*\/\/.*\r?\n)+)(?:[ \t]*[@#].*\r?\n)*[ \t]*$/;
const COMMENT_MARKS = /^\s*(\/\*\*|\*(?!\/)|\/\/+|r?""")|\s*(\*\/|""")\s*$/g;
const LONGEST_COMMENT = 4000;

function docCommentAt({ language, text }: Outline, { first }: CodeLine, next?: CodeLine): string {
  if (language === "python") return next?.shape === '""' ? next.indent + next.first.text : "";
  return COMMENT_ABOVE.exec(text.slice(Math.max(0, first.start - LONGEST_COMMENT), first.start))?.[1] ?? "";
}

function blockQuote(lines: string[]): string {
  const filled = lines.filter((line) => line.trim() !== "");
  const indent = Math.min(...filled.map((line) => line.search(/\S/)));
  return filled.map((line) => `> ${line.slice(indent).trimEnd()}`).join("\n");
}
