import type { Agent } from "../core/agent.ts";
import { InputError } from "../core/errors.ts";
import type { Logger } from "../core/logger.ts";
import { possibleKeysIn, withMasks } from "../lib/secrets/rules.ts";
import { didYouMean } from "../lib/text/spelling.ts";
import { builtin } from "./builtin.ts";
import { CLAUDE_CODE, claudeCode } from "./claude-code.ts";
import { CODEX, codex } from "./codex.ts";
import { GEMINI, gemini } from "./gemini.ts";
import { MINI_SWE_AGENT, miniSweAgent } from "./mini-swe-agent.ts";
import { nop } from "./nop.ts";
import { OPENCODE, opencode } from "./opencode.ts";
import { oracle } from "./oracle.ts";
import { findRelease, type PublishedCli, type Release } from "./release.ts";
import { SCRIPTED_AGENTS, scriptedAgent } from "./scripted.ts";

type AgentEntry = { name: string; summary: string } & (
  | { agent: Agent }
  | { cli: PublishedCli; create(name: string, release: Release): Agent }
);

export const AGENTS: readonly AgentEntry[] = [
  { name: "claude-code", summary: "Anthropic's Claude Code", cli: CLAUDE_CODE, create: claudeCode },
  { name: "codex", summary: "OpenAI's Codex CLI", cli: CODEX, create: codex },
  { name: "opencode", summary: "OpenCode", cli: OPENCODE, create: opencode },
  { name: "gemini", summary: "Google's Gemini CLI", cli: GEMINI, create: gemini },
  { name: "mini-swe-agent", summary: "mini-swe-agent, from PyPI", cli: MINI_SWE_AGENT, create: miniSweAgent },
  { name: "builtin", summary: "A plain loop with one tool, bash; what --model alone means", agent: builtin },
  { name: "oracle", summary: "The task's reference solution", agent: oracle },
  { name: "nop", summary: "Does nothing", agent: nop },
];

export interface AgentOptions {
  /** The names of the user's own agents, for a message. */
  others: string[];
  log: Logger;
}

/** The agent that `NAME` or `NAME@VERSION` means. */
export async function findAgent(spec: string, { others, log }: AgentOptions): Promise<Agent> {
  if (SCRIPTED_AGENTS.includes(spec)) return scriptedAgent(spec);
  const [name = "", version] = spec.split(/@(.*)/s);
  const offer = AGENTS.find((each) => each.name === name);
  if (!offer) {
    const known = [...AGENTS.map((each) => each.name), ...others];
    const hint = didYouMean(name, known);
    throw new InputError(
      `--agent ${withMasks(spec, possibleKeysIn(spec))}: there is no such agent.${hint} Choose ${known.join(", ")}, or 'cmd:COMMAND' or 'acp:COMMAND' for your own.`,
    );
  }
  if ("cli" in offer) return offer.create(spec, await findRelease(offer.cli, version || undefined, log));
  if (version !== undefined)
    throw new InputError(`--agent ${spec}: ${name} has no versions. Write -a ${name}.`);
  return offer.agent;
}
