import { z } from "zod";

/** Reads a judge's reply by a schema, and refuses it in words that the judge can act on. */
export function replyReader<Value>(schema: z.ZodType<Value>): (reply: unknown) => Value {
  return (reply) => {
    const parsed = schema.safeParse(reply);
    if (parsed.success) return parsed.data;
    throw new Error(z.prettifyError(parsed.error));
  };
}

/** Text from a task or an agent, marked off so that it cannot close its own section and pose as ours. */
export function section(name: string, text: string): string {
  return `<${name}>\n${text.replaceAll(`</${name}>`, `<\\/${name}>`)}\n</${name}>`;
}
