import { InputError } from "../../core/errors.ts";
import { PLACEHOLDER_KEY } from "../../core/model.ts";
import type { Env } from "../../core/task.ts";
import { commandName, parseCommand, secretsInCommand } from "../../lib/secrets/command-name.ts";
import {
  credentialsIn,
  isCommon,
  isCredential,
  longestFirst,
  MASK,
  type Secret,
} from "../../lib/secrets/rules.ts";
import { checksumOf, PLACEHOLDERS, placeholder } from "../../lib/secrets/secrets.ts";
import { type IdRule, variableInIds } from "../plan/id-rule.ts";
import { typedSecrets, WHOLE_TEMPLATE } from "../plan/variables.ts";
import type { RunOptions } from "./options.ts";

// A stored command has a placeholder where the user typed a secret: the variable that may give it again, and a
// checksum of what trial ids took from the text.

/** The options in which a user may type a secret. */
export type TypedOptions = Pick<RunOptions, "agents" | "agentEnv" | "verifierEnv">;

type SecretFlag = "--ae" | "--ve" | "-a";

interface Edits {
  variable(name: string, value: string, flag: SecretFlag): string;
  /** A command, or a flag or an address of an agent. */
  text(text: string): string;
}

function edited({ agents, agentEnv, verifierEnv }: TypedOptions, edits: Edits): TypedOptions {
  const variables = (env: Env | undefined, flag: SecretFlag): Env | undefined =>
    env &&
    Object.fromEntries(Object.entries(env).map(([name, value]) => [name, edits.variable(name, value, flag)]));
  const command = (spec: string): string => (parseCommand(spec) ? edits.text(spec) : spec);
  return {
    agentEnv: variables(agentEnv, "--ae"),
    verifierEnv: variables(verifierEnv, "--ve"),
    agents: agents?.map((agent) => {
      if (typeof agent === "string") return command(agent);
      if ("work" in agent) return agent;
      // A flag's value is known by the flag before it.
      const flags = agent.flags?.map((flag, index, all) => {
        const before = `${all[index - 1] ?? ""} `.replace(/^(?!--[\w-]+ $).*/s, "");
        return edits.text(before + flag).slice(before.length);
      });
      return {
        ...agent,
        flags,
        extends: agent.extends && command(agent.extends),
        command: agent.command && edits.text(agent.command),
        env: variables(agent.env, "-a"),
        mcpServers: agent.mcpServers?.map((server) =>
          server.transport === "stdio"
            ? { ...server, args: server.args.map(edits.text) }
            : { ...server, url: edits.text(server.url), headers: variables(server.headers, "-a") ?? {} },
        ),
      };
    }),
  };
}

/** Every secret that the options spell out, each with a name of its own. */
export function secretsTypedIn(options: TypedOptions): Secret[] {
  const found: Secret[] = [];
  const add = (name: string, value: string): void => {
    const variable = name.replace(/\W/g, "_");
    const isTaken = found.some((each) => each.name === variable && each.value !== value);
    if (variable && !isTaken) found.push({ name: variable, value });
    else if (!found.some((each) => each.value === value))
      found.push({
        name: `HOLDOUT_SECRET_${found.filter((each) => each.name.startsWith("HOLDOUT_SECRET_")).length + 1}`,
        value,
      });
  };
  const texts: string[] = [];
  edited(options, {
    variable(name, value) {
      for (const secret of typedSecrets({ [name]: value }))
        if (secret.value !== PLACEHOLDER_KEY) add(name, secret.value);
      return value;
    },
    text(text) {
      texts.push(text);
      return text;
    },
  });
  // The shell may have put one of its own variables in a command.
  const known = [
    ...found.filter(isCredential),
    ...credentialsIn(process.env as Env).filter(({ name, value }) => process.env[name] === value),
  ];
  for (const { name, value } of texts.flatMap((text) => secretsInCommand(text, known)))
    add(/^[A-Z_][A-Z\d_]*$/.test(name) ? name : "", value);
  return found;
}

/** The options as a run stores them. */
export function withhold(options: TypedOptions, ids: IdRule): TypedOptions {
  const secrets = longestFirst(secretsTypedIn(options));
  return edited(options, {
    variable(name, value) {
      const [own] = typedSecrets({ [name]: value });
      const matches = secrets.filter((each) => each.value === own?.value);
      const secret = matches.find((each) => each.name === name) ?? matches[0];
      return secret ? placeholder(secret.name, checksumOf(variableInIds(ids, name, value))) : value;
    },
    text(text) {
      const held = secretsInCommand(text, secrets.filter(isCredential)).map(({ value }) => value);
      const own = secrets.filter(
        ({ value }) => held.includes(value) || (!isCommon(value) && text.includes(value)),
      );
      if (own.length === 0) return text;
      const anyOf = new RegExp(own.map(({ value }) => escapeRegExp(value)).join("|"), "g");
      const checksum = checksumOf(ids.text(text));
      return text.replace(anyOf, (value) =>
        placeholder(own.find((each) => each.value === value)?.name ?? "", checksum),
      );
    },
  });
}

/** A stored command's options with their secrets filled in, from the flags of this command or from the environment. */
export function fillWithheld(
  stored: TypedOptions,
  given: TypedOptions,
  ids: IdRule,
  out: string,
): TypedOptions {
  const problems: string[] = [];
  // Format 1 masked a secret irreversibly if it also appeared in another option.
  const wasMasked = (text: string): boolean => ids.version === 1 && text.includes(MASK);
  const fill = (
    text: string,
    again: string | undefined,
    inIds: (text: string) => string,
    flag: string,
  ): string => {
    const holes = [...text.matchAll(PLACEHOLDERS)];
    if (holes.length === 0 && !wasMasked(text)) return again ?? text;
    const missing = holes.map(([, name = ""]) => name).filter((name) => process.env[name] === undefined);
    const filled = again ?? text.replace(PLACEHOLDERS, (_, name) => process.env[name] ?? "");
    const names = [...new Set(holes.map(([, name]) => name))].join(" and ");
    if (wasMasked(filled))
      problems.push(`${out}: a secret in this run's settings was not stored. Give ${flag} again.`);
    else if (again === undefined && missing.length > 0)
      problems.push(
        `${out}: ${[...new Set(missing)].join(" and ")} is a secret, so the run does not store it. Export it, or give ${flag} again.`,
      );
    else if (holes.some(([, , checksum]) => checksum !== checksumOf(inIds(filled))))
      problems.push(
        `${out}: ${names} is not what this run began with, so every trial would count as new. Give ${flag} as it was, or use "holdout run" for the new value.`,
      );
    return filled;
  };
  const filled = edited(stored, {
    variable(name, value, flag) {
      const again = { "--ae": given.agentEnv, "--ve": given.verifierEnv, "-a": undefined }[flag]?.[name];
      const taken = WHOLE_TEMPLATE.exec(again ?? "")?.[1];
      const typed = taken && value.search(PLACEHOLDERS) >= 0 ? process.env[taken] : again;
      const advice = flag === "-a" ? "the agent" : `${flag} ${name}=...`;
      return fill(value, typed, (text) => variableInIds(ids, name, text), advice);
    },
    text: (text) => fill(text, typedAgain(text, given.agents), ids.text, `-a '${shown(text)}'`),
  });
  if (problems.length > 0) throw new InputError(problems);
  return filled;
}

/** Throws if a flag names what no stored command has, since it would otherwise be skipped in silence. */
export function assertOnlySecrets(given: TypedOptions, commands: TypedOptions[], out: string): void {
  const unknowns = [
    ...Object.keys(given.agentEnv ?? {}).flatMap((name) =>
      commands.some(({ agentEnv = {} }) => name in agentEnv) ? [] : `--ae ${name}`,
    ),
    ...Object.keys(given.verifierEnv ?? {}).flatMap((name) =>
      commands.some(({ verifierEnv = {} }) => name in verifierEnv) ? [] : `--ve ${name}`,
    ),
    ...(given.agents ?? []).flatMap((agent) => {
      const stored = commands.flatMap(({ agents = [] }) => agents.filter((each) => typeof each === "string"));
      const isKnown = stored.some((spec) => spec === agent || typedAgain(spec, [agent]));
      return isKnown ? [] : `-a ${commandName(parseCommand(String(agent))?.command ?? String(agent))}`;
    }),
  ];
  if (unknowns.length > 0)
    throw new InputError(
      unknowns.map(
        (flag) =>
          `${flag}: ${out} was run without it. Here the flag only gives a secret again. To change the run, use "holdout run" with --out ${out}.`,
      ),
    );
}

/** The stored command as the user has typed it again, under its stored name. */
function typedAgain(stored: string, agents: TypedOptions["agents"] = []): string | undefined {
  const { name, command = "" } = parseCommand(stored) ?? {};
  const pieces = command.replace(PLACEHOLDERS, MASK).split(MASK);
  const pattern = new RegExp(`^${pieces.map(escapeRegExp).join(".+")}$`, "s");
  const matches = agents.flatMap((agent) => {
    const typed = typeof agent === "string" ? parseCommand(agent) : undefined;
    return typed && pattern.test(typed.command) && (typed.name ?? name) === name ? typed.command : [];
  });
  const again = matches.find((each) => commandName(each) === name) ?? matches[0];
  return again && (name ? `${name}=${again}` : again);
}

function shown(stored: string): string {
  return (parseCommand(stored)?.command ?? stored).replace(PLACEHOLDERS, MASK).replaceAll(MASK, "...");
}

function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
