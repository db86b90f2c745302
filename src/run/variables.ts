import { InputError } from "../core/errors.ts";
import { isSecretName } from "../core/secrets.ts";
import type { Env, McpServer, Step, Task } from "../core/task.ts";
import { editTask } from "./overrides.ts";

const TEMPLATE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
const WHOLE_TEMPLATE = /^\$\{([A-Za-z_]\w*)(?::-(.*))?\}$/s;

/** Says where a variable is asked for. */
type PlaceOf = (name: string) => string;

/** Fills in `${NAME}` and `${NAME:-default}` from the host. The default stands in for an unset variable, not an empty one. */
export class Expander {
  /** Values taken from the host whose names say that they are secret. */
  readonly secrets: string[] = [];
  readonly #problems: string[] = [];
  readonly #host: NodeJS.ProcessEnv;

  constructor(host: NodeJS.ProcessEnv) {
    this.#host = host;
  }

  env(env: Env, placeOf: PlaceOf, template: RegExp = WHOLE_TEMPLATE): Env {
    const filled = Object.entries(env).map(([key, text]) => {
      const value = text.replace(template, (_whole, name: string, fallback?: string) => {
        const found = this.#host[name];
        if (found !== undefined && (isSecretName(name) || isSecretName(key))) this.secrets.push(found);
        if ((found ?? fallback) === undefined) {
          this.#problems.push(
            `${placeOf(name)}: ${key} needs the variable ${name}, which is not set. Export it, or give a default: \${${name}:-value}.`,
          );
        }
        return found ?? fallback ?? "";
      });
      return [key, value];
    });
    return Object.fromEntries(filled);
  }

  server(server: McpServer, placeOf: PlaceOf): McpServer {
    return server.transport === "stdio"
      ? server
      : { ...server, headers: this.env(server.headers, placeOf, TEMPLATE) };
  }

  get isComplete(): boolean {
    return this.#problems.length === 0;
  }

  assertAllSet(): void {
    if (this.#problems.length > 0) throw new InputError(this.#problems);
  }
}

export function expandVariables(
  task: Task,
  host: NodeJS.ProcessEnv,
  withSolution: boolean,
): { task: Task; secrets: string[] } {
  const variables = new Expander(host);
  const placeOf: PlaceOf = (name) => task.variablePlaces[name] ?? "--ae or --ve";
  const withEnv = <Part extends { env: Env }>(part: Part): Part => ({
    ...part,
    env: variables.env(part.env, placeOf),
  });
  const expanded = editTask(task, { environment: withEnv, agent: withEnv, probe: withEnv });
  expanded.mcpServers = task.mcpServers.map((server) => variables.server(server, placeOf));
  for (const step of expanded.steps)
    step.solution &&= withSolution ? withEnv(step.solution) : asControl(step.solution);
  variables.assertAllSet();
  return { task: expanded, secrets: variables.secrets };
}

/** A solution that the user did not ask to run gets none of the user's variables. One that needs any cannot be a control. */
function asControl(solution: NonNullable<Step["solution"]>): Step["solution"] {
  const variables = new Expander({});
  const env = variables.env(solution.env, () => "");
  return variables.isComplete ? { ...solution, env } : undefined;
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
