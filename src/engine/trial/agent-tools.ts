import { randomBytes } from "node:crypto";
import type { Duplex } from "node:stream";
import { directory, type Upload } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import type { Step } from "../../core/task.ts";
import { shellQuote } from "../../lib/os/programs.ts";
import { Tail } from "../../lib/streams.ts";

/** What a command prints, and its exit status. */
export interface Reply {
  text: string;
  code: number;
}

/** A command of the agent's that is answered outside its sandbox. */
export type Tool = (args: string[]) => Promise<Reply>;

const FOLDER = `${PATHS.logs}/tools`;
/** A login shell forgets the PATH that it was given, but not this folder, where it can be written. */
const ALSO_IN = "/usr/local/bin";
const LONGEST_CALL = 2 ** 16;
const BROKEN: Reply = { text: "This command broke down, through no fault of yours.\n", code: 2 };

/**
 * Runs `work` on a copy of the step whose agent finds the tools on its PATH. It resolves once every call has been
 * answered, and rejects if a tool did.
 */
export async function withTools<Value>(
  sandbox: Sandbox,
  step: Step,
  tools: Record<string, Tool>,
  work: (step: Step) => Promise<Value>,
): Promise<Value> {
  // Keeps other programs out where the port is on a shared loopback.
  const token = randomBytes(12).toString("hex");
  const calls: Promise<unknown>[] = [];
  const listener = await sandbox.listen((connection) =>
    onCall(connection, ([given, name = "", ...args]) => {
      const tool = given === token && Object.hasOwn(tools, name) ? tools[name] : undefined;
      if (!tool) return void connection.destroy();
      const reply = tool(args);
      calls.push(reply);
      reply.catch(() => BROKEN).then(({ text, code }) => connection.end(`${code}\n${text}`));
    }),
  );
  const clientsIn = (folder: string): Upload[] =>
    Object.keys(tools).map((name) => client(`${folder}/${name}`, listener.port, `${token} ${name}`));
  try {
    await sandbox.write([directory(FOLDER), ...clientsIn(FOLDER)]);
    await sandbox.write(clientsIn(ALSO_IN)).catch(() => {});
    const script = removeAliasesScript(Object.keys(tools));
    await sandbox.run({ script, user: step.agent.user, timeoutSec: 60 });
    const env = { ...step.agent.env, PATH: `${await pathOf(sandbox, step)}:${FOLDER}` };
    const value = await work({ ...step, agent: { ...step.agent, env } });
    await Promise.all(calls);
    return value;
  } finally {
    listener.close();
    await Promise.allSettled(calls);
    const clients = clientsIn(ALSO_IN).map(({ path }) => path);
    await sandbox.remove([FOLDER, ...clients]).catch(() => {});
  }
}

/** An image may have an alias of a tool's name, which an agent that loads the shell's start-up files would get instead. */
function removeAliasesScript(names: string[]): string {
  return `for file in ~/.bashrc ~/.bash_aliases ~/.bash_profile ~/.profile ~/.zshrc /etc/bash.bashrc; do
  for name in ${names.map(shellQuote).join(" ")}; do
    grep -qsF "alias $name=" "$file" && printf '\\nunalias %s 2>/dev/null || true\\n' "$name" >>"$file"
  done
done`;
}

/** Bash alone, since a task's image may have nothing else. */
function client(path: string, port: number, greeting: string): Upload {
  const script = Buffer.from(`#!/usr/bin/env bash
exec 3<>/dev/tcp/127.0.0.1/${port} || exit 2
{ printf '%s\\0' ${greeting} "$@"; echo; } >&3
read -r code <&3 || exit 2
cat <&3
exit "$code"
`);
  return { ...directory(path), kind: "file", size: script.length, open: () => [script] };
}

/** A call is one line of words, each ended by a NUL. */
function onCall(connection: Duplex, handle: (words: string[]) => void): void {
  let received = Buffer.alloc(0);
  const collect = (chunk: Buffer): void => {
    received = Buffer.concat([received, chunk]);
    const end = received.indexOf("\0\n");
    if (end >= 0) {
      connection.off("data", collect);
      handle(received.toString("utf8", 0, end).split("\0"));
    } else if (received.length > LONGEST_CALL) connection.destroy();
  };
  connection.on("data", collect).on("error", () => {});
}

async function pathOf(sandbox: Sandbox, { agent: { user, env } }: Step): Promise<string> {
  const path = new Tail(LONGEST_CALL);
  await sandbox.run({ script: 'printf %s "$PATH"', user, env, timeoutSec: 60, onStdout: path.push });
  return path.text();
}
