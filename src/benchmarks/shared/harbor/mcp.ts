import type { z } from "zod";
import type { McpServer } from "../../../core/task.ts";
import { addIssue, list, oneOf, table, text, textMap } from "./values.ts";

export const mcpServerSchema = table({
  name: text,
  transport: oneOf("stdio", "sse", "streamable-http", "http").default("sse"),
  url: text.optional(),
  command: text.optional(),
  args: list(text).default([]),
  headers: textMap.optional(),
}).superRefine(({ transport, url, command, headers }, context) => {
  if (transport === "stdio" && !command)
    addIssue(context, "command", "is missing. A stdio server needs the command that starts it.");
  if (transport === "stdio" && Object.keys(headers ?? {}).length > 0)
    addIssue(context, "headers", "do not apply to a stdio server. Remove them.");
  if (transport !== "stdio" && !url)
    addIssue(
      context,
      "url",
      `is missing. A ${transport} server needs one; for a local program set transport = "stdio".`,
    );
});

export function toMcpServer({
  name,
  transport,
  url = "",
  command = "",
  args,
  headers = {},
}: z.output<typeof mcpServerSchema>): McpServer {
  if (transport === "stdio") return { name, transport, command, args };
  return { name, transport: transport === "http" ? "streamable-http" : transport, url, headers };
}
