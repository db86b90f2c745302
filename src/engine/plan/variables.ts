import { InputError } from "../../core/errors.ts";
import type { Env, McpServer, Step, Task } from "../../core/task.ts";
import { credentialsIn, isSetting, type Secret, secretsIn } from "../../lib/secrets/rules.ts";
import { editTask } from "./overrides.ts";

const TEMPLATE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
export const WHOLE_TEMPLATE = /^\$\{([A-Za-z_]\w*)(?::-(.*))?\}$/s;

/** Says where a variable is asked for. */
type PlaceOf = (name: string) => string;

/** Fills in `${NAME}` and `${NAME:-default}` from the host. The default stands in for an unset variable, not an empty one. */
export class Expander {
  /** What it took from the host, and `as` which variable or header each value is passed on. */
  readonly taken: (Secret & { as: string })[] = [];
  readonly #problems: string[] = [];
  readonly #host: NodeJS.ProcessEnv;

  constructor(host: NodeJS.ProcessEnv) {
    this.#host = host;
  }

  env(env: Env, placeOf: PlaceOf, template: RegExp = WHOLE_TEMPLATE): Env {
    const filled = Object.entries(env).map(([key, text]) => {
      const value = text.replace(template, (_whole, name: string, fallback?: string) => {
        const found = this.#host[name];
        if (found !== undefined) this.taken.push({ name, value: found, as: key });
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

  get secrets(): Secret[] {
    return this.taken.flatMap(({ name, value, as }) =>
      isSetting(name, value) && isSetting(as, value) ? [] : { name, value },
    );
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
): { task: Task; variables: Expander } {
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
  return { task: expanded, variables };
}

/** A solution that the user did not ask to run gets none of the user's variables. One that needs any cannot be a control. */
function asControl(solution: NonNullable<Step["solution"]>): Step["solution"] {
  const variables = new Expander({});
  const env = variables.env(solution.env, () => "");
  return variables.isComplete ? { ...solution, env } : undefined;
}

/** The secrets among variables that the user typed. A template holds none, unless its default is one. */
export function typedSecrets(env: Env = {}): Secret[] {
  const typed = Object.entries(env).map(([name, text]) => [name, text.replace(TEMPLATE, "$2")]);
  return secretsIn(Object.fromEntries(typed));
}

/** The credentials that a task's own files spell out. They are not the user's, and should not be passed on either. */
export function credentialsOf(task: Task): Secret[] {
  const found: Secret[] = [];
  const note = <Part extends { env: Env }>(part: Part): Part => {
    const literal = Object.entries(part.env).map(([name, text]) => [name, text.replace(TEMPLATE, "$2")]);
    found.push(...credentialsIn(Object.fromEntries(literal)));
    return part;
  };
  editTask(task, { environment: note, agent: note, probe: note });
  for (const { solution } of task.steps) if (solution) note(solution);
  for (const server of task.mcpServers) if (server.transport !== "stdio") note({ env: server.headers });
  return found;
}
