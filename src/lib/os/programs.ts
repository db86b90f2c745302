import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { EventEmitter } from "node:events";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { InfrastructureError } from "../../core/errors.ts";
import { Tail } from "../streams.ts";
import { after } from "./clock.ts";

/** What a running program says. It emits `error`, `exit` and `close` as a child process does. */
export interface Output extends EventEmitter {
  stdout: Readable;
  stderr: Readable;
}

/** A child process, or what stands for a process elsewhere and so has no id here. */
export interface Child extends Output {
  stdin: Writable;
  pid?: number | undefined;
  exitCode: number | null;
  kill(signal: "SIGKILL"): unknown;
}

export type Process = ChildProcessWithoutNullStreams;

export interface SpawnOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Descriptors 0 to 2, in place of the child's own streams. */
  streams?: number[];
  /** Descriptors 3 and up. */
  descriptors?: ("pipe" | number)[];
}

export interface ProgramOptions extends SpawnOptions {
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
export function start([program = "", ...args]: string[], options: SpawnOptions = {}): Process {
  const { env, cwd, streams = ["pipe", "pipe", "pipe"] as const, descriptors = [] } = options;
  const child = spawn(program, args, {
    env,
    cwd,
    detached: true,
    stdio: [...streams, ...descriptors],
  }) as Process;
  // A program may end without reading its input; its exit status tells the rest.
  child.stdin?.on("error", () => {});
  running.add(child);
  for (const event of ["exit", "error"]) child.on(event, () => running.delete(child));
  return child;
}

/** The child, with its input given. */
export function withInput(child: Child, stdin?: string | Readable): Child {
  if (typeof stdin === "object") stdin.pipe(child.stdin);
  else child.stdin.end(stdin);
  return child;
}

/** Resolves once the child and its streams have ended. A program that is missing gives 127, as in a shell. */
export function whenEnded(child: Child): Promise<Omit<Finished, "stdout">> {
  const stderr = new Tail(16_384);
  child.stderr.on("data", stderr.push);
  return new Promise((resolve) => {
    child.on("error", (error) => resolve({ code: 127, stderr: error.message }));
    child.on("close", (code) => resolve({ code, stderr: stderr.text().trim() }));
  });
}

export async function runToEnd(child: Child, { stdin, timeoutSec }: ProgramOptions = {}): Promise<Finished> {
  const chunks: Buffer[] = [];
  let cause = "";
  let inputFailure: Error | undefined;
  const stop = (reason: string): void => {
    cause = `\n${reason}`;
    killGroup(child);
  };
  child.stdout.on("data", (chunk: Buffer) => chunks.push(chunk));
  if (typeof stdin === "object" && "pipe" in stdin)
    stdin
      .on("error", (error) => {
        inputFailure = error;
        stop(error.message);
      })
      .pipe(child.stdin);
  else child.stdin.end(stdin);
  const cancel = after(timeoutSec, () => stop(`It did not end within ${timeoutSec} s.`));
  const { code, stderr } = await whenEnded(child);
  cancel();
  // This error has a known cause, and must not be reported as the program's failure.
  if (inputFailure instanceof InfrastructureError) throw inputFailure;
  return { code, stdout: Buffer.concat(chunks), stderr: (stderr + cause).trim() };
}

/** Runs a program to its end, whatever its exit status. */
export function runUnchecked(argv: string[], options: ProgramOptions = {}): Promise<Finished> {
  return runToEnd(start(argv, options), options);
}

/** The standard output of a program that succeeded. Otherwise throws, saying what Holdout was `doing`. */
export function outputOf({ code, stdout, stderr }: Finished, doing: string): string {
  if (code === 0) return stdout.toString();
  const said = [stdout.subarray(-1500).toString().trim(), stderr.slice(-1500)].filter(Boolean).join("\n");
  throw new Error(`Could not ${doing}: ${said || `it ended with status ${code ?? "killed"}`}`);
}

export async function run(doing: string, argv: string[], options: ProgramOptions = {}): Promise<string> {
  return outputOf(await runUnchecked(argv, options), doing);
}

/** Does nothing once the child has been reaped, since its id may then be another process's. */
export function killGroup(child: Child): void {
  try {
    if (!child.pid) child.kill("SIGKILL");
    else if (running.has(child)) process.kill(-child.pid, "SIGKILL");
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
