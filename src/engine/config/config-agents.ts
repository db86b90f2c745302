import { resolve } from "node:path";
import { z } from "zod";
import { mcpServerSchema, toMcpServer } from "../../benchmarks/shared/harbor/mcp.ts";
import type { AgentRecipe } from "../../core/agent.ts";
import { WIRES } from "../../core/model.ts";
import { expecting } from "../../lib/parse/toml-file.ts";

const text = (example: string): z.ZodOptional<z.ZodString> =>
  z.string(expecting("text", `"${example}"`)).optional();
const list = <Item extends z.ZodType>(item: Item): z.ZodOptional<z.ZodArray<Item>> =>
  z.array(item, expecting("a list")).optional();

const agent = z.object(
  {
    extends: text("claude-code"),
    command: text("my-agent --yes"),
    protocol: z.literal("acp", expecting('"acp"')).optional(),
    files: text("./my-agent"),
    npm: text("my-agent@1.0.0"),
    wires: list(z.enum(WIRES, expecting(`one of ${WIRES.join(", ")}`))),
    model: text("openai:gpt-5.5"),
    effort: text("high"),
    instructions: list(z.string(expecting("text"))),
    skills: text("./skills"),
    mcp_servers: list(mcpServerSchema),
    flags: list(z.string(expecting("text"))),
    env: z.record(z.string(), z.string(expecting("text")), expecting("a table")).optional(),
  },
  expecting("a table"),
);

export const agentsSchema = z.record(z.string(), agent, expecting("a table")).default({});

/** `[agents.NAME]` tables, whose paths start from `folder`. */
export function toRecipes(tables: z.output<typeof agentsSchema>, folder: string): AgentRecipe[] {
  return Object.entries(tables).map(([name, { mcp_servers, ...rest }]) =>
    withPathsFrom(folder, { name, ...rest, mcpServers: mcp_servers?.map(toMcpServer) }),
  );
}

export function withPathsFrom(
  folder: string,
  { files, skills, instructions, ...rest }: AgentRecipe,
): AgentRecipe {
  return {
    ...rest,
    files: files && resolve(folder, files),
    skills: skills && resolve(folder, skills),
    instructions: instructions?.map((path) => resolve(folder, path)),
  };
}
