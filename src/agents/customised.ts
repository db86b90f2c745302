import type { Agent, Turn } from "../core/agent.ts";
import { directory, type Folder } from "../core/files.ts";
import type { Env, McpServer } from "../core/task.ts";
import { digestOf } from "../lib/digest.ts";
import { uploadsOf } from "../lib/os/folders.ts";
import { shellQuote } from "../lib/os/programs.ts";
import { stateFolder } from "./events.ts";

/** What a user adds to an agent, with every file read. */
export interface Additions {
  guidance: string | null;
  skills?: Folder;
  mcpServers: McpServer[];
  flags: string[];
  env: Env;
}

const SKILLS = stateFolder("skills");

/** An agent that gets the additions with every turn. Nothing is put in its workspace, so its diff stays its own. */
export function customised(base: Agent, { guidance, skills, mcpServers, flags, env }: Additions): Agent {
  const amend = async (turn: Turn): Promise<Turn> => {
    const hasSkills = skills && !(turn.textOnly && base.answersText);
    if (hasSkills) await turn.write([directory(SKILLS), ...uploadsOf(skills, SKILLS)]);
    if (hasSkills && turn.skillsDir)
      await turn.shell({ script: `cp -R ${shellQuote(turn.skillsDir)}/. ${SKILLS}` });
    return {
      ...turn,
      guidance: [guidance, turn.guidance].filter(Boolean).join("\n\n") || null,
      skillsDir: hasSkills ? SKILLS : turn.skillsDir,
      mcpServers: [...turn.mcpServers, ...mcpServers],
      flags: [...flags, ...turn.flags],
      run: (command) => turn.run({ ...command, env: { ...command.env, ...env } }),
      shell: (command) => turn.shell({ ...command, env: { ...command.env, ...env } }),
    };
  };
  return {
    ...base,
    fingerprint: digestOf([base.fingerprint, guidance, skills]),
    work: async (turn) => base.work(await amend(turn)),
    review: base.review && (async (turn) => (await base.review?.(await amend(turn))) ?? null),
  };
}
