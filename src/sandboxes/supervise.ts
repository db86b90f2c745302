import { randomBytes } from "node:crypto";
import { type Command, type Exit, KILLED } from "../core/sandbox.ts";
import type { Env } from "../core/task.ts";
import { after } from "../lib/os/clock.ts";
import type { Output } from "../lib/os/programs.ts";
import { Tail } from "../lib/streams.ts";
import { partialMatchLength } from "../lib/text/replacer.ts";
import { FIND_BASH } from "./linux/toolbox.ts";

/** Under this prefix a variable means nothing to a program of this machine, and so can reach a sandbox by inheritance. */
export const IN_TRANSIT = "HOLDOUT_ENV_";

/** Any user of the machine, and the agent too, can read a command line. So scripts and variables are on none. */
const RUN_SCRIPT = 'eval "unset HOLDOUT_SCRIPT; $HOLDOUT_SCRIPT"';
const TAKE_VARIABLES = `
for _name in $${IN_TRANSIT}; do command eval "export $_name=\\"\\$${IN_TRANSIT}$_name\\"; unset ${IN_TRANSIT}$_name"; done; unset ${IN_TRANSIT}`;

/** A shell passes on no variable with another kind of name. */
function inTransit(env: Env): Env {
  const variables = Object.entries(env).filter(([name]) => /^[A-Za-z_]\w*$/.test(name));
  return {
    ...Object.fromEntries(variables.map(([name, value]) => [IN_TRANSIT + name, value])),
    [IN_TRANSIT]: variables.map(([name]) => name).join(" "),
  };
}

/** Marks a command's start and end in band, since a service may hold its output open long after it has ended. */
const BEGIN = `${TAKE_VARIABLES}
_mark=$1 _cat=$2; shift 2; cd "$HOLDOUT_WORKDIR" 2>/dev/null; unset HOLDOUT_WORKDIR; exec 3<&-
${FIND_BASH}
[ -r /proc/$$/stat ] && read -r _stat </proc/$$/stat
printf '%s%s\\n' "$_mark" "$_stat" >&2`;
const MARKED = `{ "$@" 3>&-; _code=$?; printf '%s\\n' "$_mark"; printf '%s%s\\n' "$_mark" $_code >&2; }`;

/** /dev/stderr cannot be opened on the sockets that Node hands out, so those get real pipes before them. */
const WRAPPERS = {
  onPipes: `${BEGIN}\n${MARKED}`,
  onSockets: `${BEGIN}\n{ $_cat | ${MARKED} 2>&1 >&3 | $_cat >&2; } 3>&1 | $_cat`,
};

export interface Supervision {
  shell: "bash" | "sh";
  workdir: string;
  /** All the command's variables. */
  env: Env;
  /** The `cat` that the wrapper uses. `null` where `launch` gives real pipes. */
  cat: string[] | null;
  /** Starts `sh` inside the sandbox, with these arguments, the command's input, and these variables, which it must keep off command lines. */
  launch(shArguments: string[], env: Env): Output | Promise<Output>;
  /** Is given the wrapper's /proc/PID/stat, where there is one. */
  onStart?(stat: string): void;
  /** Ends every process that the command started. */
  kill(): Promise<void>;
  /** Throws if the sandbox has died. */
  assertAlive(): Promise<void>;
}

export async function supervise(command: Command, supervision: Supervision): Promise<Exit> {
  const { signal } = command;
  signal?.throwIfAborted();
  const mark = `\x1e${randomBytes(8).toString("hex")}`;
  const child = await supervision.launch(
    [
      "-c",
      supervision.cat ? WRAPPERS.onSockets : WRAPPERS.onPipes,
      "sh",
      mark,
      supervision.cat?.join(" ") ?? "",
      supervision.shell,
      "-c",
      RUN_SCRIPT,
    ],
    inTransit({ ...supervision.env, HOLDOUT_WORKDIR: supervision.workdir, HOLDOUT_SCRIPT: command.script }),
  );
  const progress = watch(child, mark, command, supervision);
  await progress.started;

  let cancel = (): void => {};
  let onAbort = (): void => {};
  const interrupted = new Promise<"interrupted">((resolve) => {
    onAbort = () => resolve("interrupted");
    cancel = after(command.timeoutSec, onAbort, command.pausedSeconds);
    if (signal?.aborted) onAbort();
    signal?.addEventListener("abort", onAbort);
  });
  try {
    const ending = await Promise.race([progress.ended, interrupted]);
    if (typeof ending === "number" && ending < 128) return { kind: "exited", code: ending };
    if (ending !== "interrupted") {
      await supervision.assertAlive();
      // Nothing watches the command any longer, so it must not work on.
      if (ending === "vanished") await supervision.kill();
      return { kind: "exited", code: ending === "vanished" ? KILLED : ending };
    }
    await supervision.kill();
    await progress.ended;
    signal?.throwIfAborted();
    return { kind: "timeout" };
  } finally {
    cancel();
    signal?.removeEventListener("abort", onAbort);
    progress.mute();
  }
}

interface Progress {
  started: Promise<void>;
  /** The exit status, or `vanished` if the wrapper died without giving one. */
  ended: Promise<number | "vanished">;
  /** Later output is still drained, so that a service never dies of a closed pipe. */
  mute(): void;
}

function watch(child: Output, mark: string, command: Command, supervision: Supervision): Progress {
  const complaint = new Tail(2000);
  const stdout = new MarkedStream(mark, (chunk) => command.onStdout?.(chunk));
  const stderr = new MarkedStream(mark, (chunk) =>
    stderr.marks > 0 ? command.onStderr?.(chunk) : complaint.push(chunk),
  );
  child.stdout.on("data", stdout.push);
  child.stderr.on("data", stderr.push);

  const gone = new Promise<"vanished">((resolve) => {
    child.on("error", (error) => complaint.push(Buffer.from(error.message)));
    child.on("close", () => resolve("vanished"));
    // A survivor may keep the streams from closing.
    child.on("exit", () => setTimeout(resolve, 500, "vanished").unref());
  });
  const started = Promise.race([stderr.payload(0), gone]).then((stat) => {
    if (stat === "vanished")
      throw new Error(`The sandbox did not run a command: ${complaint.text().trim() || "it has stopped"}`);
    supervision.onStart?.(stat);
  });
  const reported = Promise.all([stdout.payload(0), stderr.payload(1)]).then(([, code]) => Number(code));
  return {
    started,
    ended: Promise.race([reported, gone]),
    mute() {
      child.stdout.off("data", stdout.push).resume();
      child.stderr.off("data", stderr.push).resume();
    },
  };
}

/** Separates a stream's output from the lines that begin with a mark. */
class MarkedStream {
  marks = 0;
  readonly #mark: Buffer;
  readonly #onOutput: (chunk: Buffer) => void;
  readonly #waiting = new Map<number, (payload: string) => void>();
  #held: Buffer = Buffer.alloc(0);

  constructor(mark: string, onOutput: (chunk: Buffer) => void) {
    this.#mark = Buffer.from(mark);
    this.#onOutput = onOutput;
  }

  /** The rest of the line after the nth mark. Ask before any data arrives. */
  payload(nth: number): Promise<string> {
    return new Promise((resolve) => this.#waiting.set(nth, resolve));
  }

  readonly push = (chunk: Buffer): void => {
    let data = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    for (;;) {
      const at = data.indexOf(this.#mark);
      const outputEnd = at >= 0 ? at : data.length - partialMatchLength(data, this.#mark);
      if (outputEnd > 0 && this.#waiting.size > 0) this.#onOutput(data.subarray(0, outputEnd));
      data = data.subarray(outputEnd);
      const lineEnd = at >= 0 ? data.indexOf(10) : -1;
      if (lineEnd < 0) break;
      this.#waiting.get(this.marks)?.(data.subarray(this.#mark.length, lineEnd).toString());
      this.#waiting.delete(this.marks++);
      data = data.subarray(lineEnd + 1);
    }
    this.#held = data;
  };
}

/** Splits variables into those that a program of this machine may inherit, and those that must be its arguments. */
export function splitVariables(env: Env): { inherited: Env; named: Env } {
  const those = (areInTransit: boolean): Env =>
    Object.fromEntries(Object.entries(env).filter(([name]) => name.startsWith(IN_TRANSIT) === areInTransit));
  return { inherited: those(true), named: those(false) };
}
