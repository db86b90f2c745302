import { posix } from "node:path";
import type { Turn } from "../core/agent.ts";

/** For an agent that has no place of its own for guidance and skills: paragraphs for its system prompt. */
export function standingInstructions({ guidance, skillsDir }: Turn): string[] {
  return [
    ...(skillsDir
      ? [`Skills, each a folder with a SKILL.md, are in ${skillsDir}. Read those that fit.`]
      : []),
    ...(guidance ? [guidance] : []),
  ];
}

/** Each agent reads the one that is named for it, in every folder that it works in. */
const NOTES = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];

export function isAgentNotes(path: string): boolean {
  return NOTES.includes(posix.basename(path));
}

/** A file's text, or a link's target, if there is such a path. */
export type ReadText = (path: string) => Promise<{ text: string; isLink: boolean } | undefined>;

/**
 * Wherever there are notes for one agent, all agents' files are to hold everything that any of them says. Gives each
 * file's new text, or `null` where it is to be removed.
 */
export async function sharedNotes(paths: string[], read: ReadText): Promise<Map<string, string | null>> {
  const folderOf = (path: string): string => posix.dirname(path).replace(/(^|\/)\.claude$/, "") || ".";
  const found = paths.filter(isAgentNotes);
  const notes = new Map<string, string | null>();
  for (const folder of new Set(found.map(folderOf))) {
    const own = found.filter((path) => folderOf(path) === folder);
    const texts = await Promise.all(own.map((path) => textOf(path, read)));
    const shared = `${[...new Set(texts.filter(Boolean))].join("\n\n")}\n`;
    for (const path of own) notes.set(path, null);
    for (const name of NOTES) notes.set(posix.join(folder, name), shared);
  }
  return notes;
}

/** A link, or a line `@path` that only some agents follow, is replaced by what it names. */
async function textOf(path: string, read: ReadText): Promise<string> {
  const file = await read(path);
  const text = file?.isLink ? `@${file.text}` : (file?.text ?? "");
  const IMPORT = /^@(\S+)[ \t\r]*$/gm;
  const imported = new Map<string, string | undefined>();
  for (const [, name = ""] of text.matchAll(IMPORT))
    imported.set(name, (await read(posix.join(posix.dirname(path), name)))?.text);
  return text
    .replace(IMPORT, (line, name: string) =>
      NOTES.includes(name.replace(/^(\.\.?\/)+/, "")) ? "" : (imported.get(name) ?? line),
    )
    .trim();
}
