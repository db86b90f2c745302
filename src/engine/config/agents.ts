import { acpAgent } from "../../agents/acp/agent.ts";
import { commandAgent } from "../../agents/command.ts";
import { customised } from "../../agents/customised.ts";
import { npmProgram } from "../../agents/npm.ts";
import { AGENTS, findAgent } from "../../agents/registry.ts";
import type { Agent, AgentRecipe } from "../../core/agent.ts";
import { InputError } from "../../core/errors.ts";
import type { Folder } from "../../core/files.ts";
import type { Logger } from "../../core/logger.ts";
import { digestOf } from "../../lib/digest.ts";
import { isFile, isFolder, readText } from "../../lib/parse/text-file.ts";
import {
  commandName,
  commandPrefix,
  formerCommandName,
  parseCommand,
  secretsInCommand,
} from "../../lib/secrets/command-name.ts";
import type { Secret } from "../../lib/secrets/rules.ts";
import { envInIds, type IdRule } from "../plan/id-rule.ts";
import type { Expander } from "../plan/variables.ts";
import { openAgentFolder } from "./agent-folder.ts";

export interface AgentSources {
  /** Those of holdout.toml. */
  recipes: AgentRecipe[];
  configPath?: string;
  /** The folder that `cmd:` and `acp:` agents find at /holdout-agent. */
  agentFiles?: string;
  /** The run's tasks and folder, which no agent's folder may show. */
  hidden?: string[];
  variables: Expander;
  ids: IdRule;
  /** The user's secrets, any of which a command may spell out. */
  secrets: Secret[];
  log: Logger;
}

/** The agent that a name, a recipe or an object of the user's own stands for. */
export async function resolveAgent(
  wanted: string | Agent | AgentRecipe,
  sources: AgentSources,
): Promise<Agent> {
  if (typeof wanted === "string") return byName(wanted, sources, []);
  return "work" in wanted ? wanted : byRecipe(wanted, `The agent ${wanted.name}`, sources, []);
}

/** `within` are the recipes that led here. A recipe may take a known agent's name, and extend that agent. */
async function byName(spec: string, sources: AgentSources, within: AgentRecipe[]): Promise<Agent> {
  const { recipes, configPath, log } = sources;
  const typed = parseCommand(spec);
  if (typed) return byCommand(typed, sources);
  const [name, version] = spec.split(/@(.*)/s);
  const recipe = recipes.find((each) => each.name === name && !within.includes(each));
  if (!recipe) {
    return findAgent(spec, {
      log,
      others: recipes.filter((each) => !within.includes(each)).map((each) => each.name),
    });
  }
  const place = `${configPath}: [agents.${name}]`;
  const atVersion = (text: string | undefined): string | undefined =>
    text?.replace(/(?<=.)@[^@/]*$|$/, `@${version}`);
  if (version && !recipe.extends && !recipe.npm)
    throw new InputError(`--agent ${spec}: ${name} has no versions. Write -a ${name}.`);
  const versioned = version
    ? { name: spec, extends: atVersion(recipe.extends), npm: atVersion(recipe.npm) }
    : {};
  return byRecipe({ ...recipe, ...versioned }, place, sources, [...within, recipe]);
}

async function byCommand(
  { name: given, command }: { name?: string; command: string },
  sources: AgentSources,
): Promise<Agent> {
  const { ids, secrets, agentFiles } = sources;
  const prefix = commandPrefix(command);
  const script = command.slice(prefix.length);
  if (!script.trim())
    throw new InputError(
      `--agent ${prefix} names no command. Write it in quotes, as in -a '${prefix}my-agent --yes'.`,
    );
  if (AGENTS.some((offer) => offer.name === given))
    throw new InputError(
      `--agent ${given}=${prefix}...: ${given} is one of Holdout's own agents. Choose another name.`,
    );
  const name = given ?? (ids.version === 1 ? formerCommandName : commandName)(command, secrets);
  const isInIds = !given && (ids.version === 1 || secretsInCommand(command, secrets).length === 0);
  const create = prefix === "acp:" ? acpAgent : commandAgent;
  const agent = create(name, script, await folderAt(agentFiles, "--agent-files", sources));
  return {
    ...withoutKeysInIds(agent, script, ids),
    command: { spec: isInIds ? command : `${name}=${command}`, nameInIds: isInIds ? command : name },
  };
}

function withoutKeysInIds(agent: Agent, script: string, ids: IdRule): Agent {
  return { ...agent, fingerprint: agent.fingerprint?.replace(script, () => ids.text(script)) };
}

async function byRecipe(
  recipe: AgentRecipe,
  place: string,
  sources: AgentSources,
  within: AgentRecipe[],
): Promise<Agent> {
  const { name, model, effort, flags = [], env = {}, mcpServers = [], instructions = [] } = recipe;
  const base = await baseOf(recipe, place, sources, within);
  const problems = [
    ...instructions
      .filter((path) => !isFile(path))
      .map((path) => `instructions names ${path}, and there is no such file. Fix the path.`),
    ...mcpServers.flatMap((server) => {
      const reason = base.refuses?.(server);
      return reason
        ? [`cannot use the MCP server ${server.name}: ${reason}. Change it, or extend another agent.`]
        : [];
    }),
    ...(flags.length > 0 && base.answersText ? [`has flags, and ${base.name} takes none. Remove them.`] : []),
  ];
  if (problems.length > 0) throw new InputError(problems.map((problem) => `${place} ${problem}`));
  const agent = customised(base, {
    guidance: instructions.map((path) => readText(path).trim()).join("\n\n") || null,
    skills: await folderAt(recipe.skills, `${place} skills`, sources),
    mcpServers: mcpServers.map((server) => sources.variables.server(server, () => place)),
    env: sources.variables.env(env, () => place),
    flags,
  });
  return {
    ...agent,
    name,
    command: undefined,
    // The fingerprint is taken of the templates and not of their values, so that a new token repeats no trial.
    fingerprint: digestOf([
      agent.fingerprint,
      mcpServers,
      flags,
      sources.ids.version === 1 ? env : envInIds(sources.ids, env),
    ]),
    defaults: { model: model ?? base.defaults?.model, effort: effort ?? base.defaults?.effort },
    wires: recipe.wires ?? base.wires,
  };
}

async function baseOf(
  recipe: AgentRecipe,
  place: string,
  sources: AgentSources,
  within: AgentRecipe[],
): Promise<Agent> {
  const { name, command, protocol, files, npm, wires } = recipe;
  if (recipe.extends && !(command || protocol || files || npm))
    return byName(recipe.extends, sources, within);
  if (!command || recipe.extends || (files && npm)) {
    const known = AGENTS.map((offer) => offer.name).join(", ");
    throw new InputError(
      `${place} needs either "extends", with one of ${known}, or "command", with "files" or "npm" if it brings a program.`,
    );
  }
  const program = npm
    ? await npmProgram(name, npm, sources.log)
    : await folderAt(files, `${place} files`, sources);
  const create = protocol === "acp" ? acpAgent : commandAgent;
  return {
    ...withoutKeysInIds(create(name, command, program), command, sources.ids),
    ...(wires && { usesModel: "always" }),
  };
}

async function folderAt(
  path: string | undefined,
  place: string,
  { hidden = [], log }: AgentSources,
): Promise<Folder | undefined> {
  if (path === undefined) return undefined;
  if (isFolder(path)) return openAgentFolder(path, hidden, log);
  throw new InputError(
    `${place} ${path}: there is no such folder. Name the folder that holds your agent's files.`,
  );
}
