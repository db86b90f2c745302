import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Readable } from "node:stream";
import { Tail } from "../core/streams.ts";
import { after } from "./clock.ts";

export type Child = ChildProcessWithoutNullStreams;

export interface StartOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Descriptors 3 and up. */
  descriptors?: ("pipe" | number)[];
}

export interface RunOptions extends StartOptions {
  stdin?: string | Buffer | Readable;
  timeoutSec?: number;
}

export interface Finished {
  /** `null` if it was killed. */
  code: number | null;
  stdout: Buffer;
  stderr: string;
}

const running = new Set<Child>();
process.on("exit", () => running.forEach(killGroup));

/** Starts a program in a session of its own, so that Ctrl-C reaches Holdout first and it can stop things in order. */
export function start([program = "", ...args]: string[], options: StartOptions = {}): Child {
  const { env, cwd, descriptors = [] } = options;
  const child = spawn(program, args, {
    env,
    cwd,
    detached: true,
    stdio: ["pipe", "pipe", "pipe", ...descriptors],
  });
  // A program may end without reading its input; its exit status tells the rest.
  child.stdin?.on("error", () => {});
  running.add(child as Child);
  for (const event of ["exit", "error"]) child.on(event, () => running.delete(child as Child));
  return child as Child;
}

/** Resolves once the child and its streams have ended. A program that is missing gives 127, as in a shell. */
export function ended(child: Child): Promise<Omit<Finished, "stdout">> {
  const stderr = new Tail(16_384);
  child.stderr.on("data", stderr.push);
  return new Promise((resolve) => {
    child.on("error", (error) => resolve({ code: 127, stderr: error.message }));
    child.on("close", (code) => resolve({ code, stderr: stderr.text().trim() }));
  });
}

export async function finish(child: Child, { stdin, timeoutSec }: RunOptions = {}): Promise<Finished> {
  const chunks: Buffer[] = [];
  let cause = "";
  const stop = (reason: string): void => {
    cause = `\n${reason}`;
    killGroup(child);
  };
  child.stdout.on("data", (chunk: Buffer) => chunks.push(chunk));
  if (typeof stdin === "object" && "pipe" in stdin)
    stdin.on("error", (error) => stop(error.message)).pipe(child.stdin);
  else child.stdin.end(stdin);
  const cancel = after(timeoutSec, () => stop(`It did not end within ${timeoutSec} s.`));
  const { code, stderr } = await ended(child);
  cancel();
  return { code, stdout: Buffer.concat(chunks), stderr: (stderr + cause).trim() };
}

/** Runs a program to its end, whatever its exit status. */
export function attempt(argv: string[], options: RunOptions = {}): Promise<Finished> {
  return finish(start(argv, options), options);
}

/** The standard output of a program that succeeded. Otherwise throws, saying what Holdout was `doing`. */
export function outputOf({ code, stdout, stderr }: Finished, doing: string): string {
  if (code === 0) return stdout.toString();
  const said = [stdout.subarray(-1500).toString().trim(), stderr.slice(-1500)].filter(Boolean).join("\n");
  throw new Error(`Could not ${doing}: ${said || `it ended with status ${code ?? "killed"}`}`);
}

export async function run(doing: string, argv: string[], options: RunOptions = {}): Promise<string> {
  return outputOf(await attempt(argv, options), doing);
}

export function killGroup(child: Child): void {
  try {
    if (child.pid) process.kill(-child.pid, "SIGKILL");
  } catch {
    // It has already ended.
  }
}

/** A user's PATH often lacks the folders of administrators' tools. */
export const SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export function which(program: string, path: string = process.env.PATH ?? ""): string | undefined {
  return path
    .split(delimiter)
    .filter(Boolean)
    .map((folder) => join(folder, program))
    .find((file) => canAccess(file, constants.X_OK) && statSync(file).isFile());
}

export function canAccess(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
