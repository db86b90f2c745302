import { InputError } from "../core/errors.ts";
import { isSecretName } from "../core/secrets.ts";
import type { Env, McpServer, Task } from "../core/task.ts";
import { editTask } from "./overrides.ts";

const TEMPLATE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
const WHOLE_TEMPLATE = /^\$\{([A-Za-z_]\w*)(?::-(.*))?\}$/s;

export interface Expansion {
  task: Task;
  /** Values taken from the host whose names say that they are secret. */
  secrets: string[];
}

/** Fills in `${NAME}` and `${NAME:-default}` from the host. The default stands in for an unset variable, not an empty one. */
export function expandVariables(task: Task, host: NodeJS.ProcessEnv, withSolution: boolean): Expansion {
  const secrets: string[] = [];
  const problems: string[] = [];
  const expand = (env: Env, template: RegExp = WHOLE_TEMPLATE): Env => {
    const filled = Object.entries(env).map(([key, text]) => {
      const value = text.replace(template, (_whole, name: string, fallback?: string) => {
        const found = host[name];
        if (found !== undefined && (isSecretName(name) || isSecretName(key))) secrets.push(found);
        if ((found ?? fallback) === undefined) {
          const place = task.variablePlaces[name] ?? "--ae or --ve";
          problems.push(
            `${place}: ${key} needs the variable ${name}, which is not set. Export it, or give a default: \${${name}:-value}.`,
          );
        }
        return found ?? fallback ?? "";
      });
      return [key, value];
    });
    return Object.fromEntries(filled);
  };
  const withEnv = <Part extends { env: Env }>(part: Part): Part => ({ ...part, env: expand(part.env) });
  const withHeaders = (server: McpServer): McpServer =>
    server.transport === "stdio" ? server : { ...server, headers: expand(server.headers, TEMPLATE) };

  const expanded = editTask(task, { environment: withEnv, agent: withEnv, probe: withEnv });
  expanded.mcpServers = task.mcpServers.map(withHeaders);
  if (withSolution) for (const step of expanded.steps) step.solution &&= withEnv(step.solution);
  if (problems.length > 0) throw new InputError(problems);
  return { task: expanded, secrets };
}

/** The values of `--ae` and `--ve` that must not be stored. A template is no secret. */
export function secretValues(env: Env = {}): string[] {
  return Object.entries(env).flatMap(([name, value]) =>
    isSecretName(name) && !WHOLE_TEMPLATE.test(value) ? [value] : [],
  );
}

/** The variables as a run stores them: each secret gives way to a template of its own name. */
export function withoutSecrets(env: Env = {}): Env {
  const secrets = secretValues(env);
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [
      name,
      isSecretName(name) && secrets.includes(value) ? `\${${name}}` : value,
    ]),
  );
}
