/**
 * A path of what a repository tells coding agents: notes, rules, skills, commands and subagents. Settings and hooks are
 * not among them. `grep -E` reads this pattern and the next as JavaScript does.
 */
export const GUIDANCE_PATH: string = `(^|/)(${[
  String.raw`(AGENTS(\.override)?|CLAUDE(\.local)?|GEMINI)\.md`,
  String.raw`\.(cursor|windsurf|cline)rules`,
  String.raw`\.(agents|claude|codex|cursor|gemini|opencode|windsurf)/(skills?|rules|commands?|agents?|prompts)`,
  String.raw`\.github/(copilot-instructions\.md|instructions|skills|prompts|agents)`,
].join("|")})(/|$)`;

/** In these folders, such a file is a test's data or belongs to another project. */
export const FOREIGN_PATH: string = "^([^./][^/]*/)*(fixtures|__fixtures__|testdata|node_modules|vendor)/";

export function isGuidance(path: string): boolean {
  return new RegExp(GUIDANCE_PATH).test(path) && !new RegExp(FOREIGN_PATH).test(path);
}
