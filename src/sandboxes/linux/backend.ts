import type { Duplex } from "node:stream";
import type { ListedFile, Upload } from "../../core/files.ts";
import type { Changes, FileContent, Listener, Suspension } from "../../core/sandbox.ts";
import type { Env } from "../../core/task.ts";
import type { Child, Output } from "../../lib/os/programs.ts";

/**
 * The harmless capability that a private view holds and the sandbox's other processes lack. Linux denies
 * /proc/PID/root and ptrace to a process that lacks any capability of its target, even between two roots.
 */
export const SHIELD_CAPABILITY = "wake_alarm";

/** The sandbox's first process. It has no child to lose, and the kernel reaps the orphans that it adopts. */
export const IDLE_COMMAND = ["bash", "-c", "trap '' CHLD; exec sleep infinity"];

/**
 * A container's files, reached without starting a program. Each method throws `Unsupported` if the job needs a
 * program inside.
 */
export interface DirectFileAccess {
  list(paths: string[]): ListedFile[];
  read(paths: string[]): FileContent[];
  write(files: Upload[]): Promise<void>;
  remove(paths: string[]): void;
}

/** A way into a container that has the toolbox mounted. */
export interface ExecHandle {
  /** Starts a program inside, as root. */
  enter(argv: string[], env: Env): Child;
  /** The same, with real pipes for its output. */
  enterOnPipes?(argv: string[], env: Env, stdin: string): Promise<Output>;
  directFiles?: DirectFileAccess;
  /** Whether it is sure that no process is there but Holdout's first ones, and the one that is `ending`. */
  isIdle?(ending: number | undefined): boolean | Promise<boolean>;
  /** Ends every process but the first, from outside. The files stay. */
  forceKillAll?(): Promise<void>;
  env: Env;
  workdir: string;
  /** The image's own user. */
  user?: string;
  shell: "bash" | "sh";
  /** Whether what enters holds `SHIELD_CAPABILITY`. */
  shielded?: boolean;
  /** Whether only one user id exists inside. */
  singleUser?: boolean;
}

export interface Port extends Listener {
  /** In Docker, an agent that kills every process closes it. */
  isOpen(): boolean;
}

/** Opens or cuts the route to the outside. `linkLocal` are the link-local addresses that it may lead to. */
export type Route = (open: boolean, linkLocal?: string[]) => Promise<void>;

/** What bubblewrap and Docker each provide. `linuxSandbox` builds the rest on it, the same for both. */
export interface ContainerBackend {
  main: ExecHandle;
  sidecars: Map<string, ExecHandle>;
  enterPrivately(): Promise<{ handle: ExecHandle; close(): Promise<void> }>;
  /** Opens a port on the sandbox's loopback. */
  listen(accept: (connection: Duplex) => void): Promise<Port>;
  /** `null` where this machine has none to give. */
  route: Route | null;
  changes(): Promise<Changes>;
  suspension: Suspension;
  /** A path of this machine on the disk that its files are written to, if that disk is this machine's. */
  disk: string | undefined;
  /** Whether the kernel has ended one of its processes for want of memory, or its own processes have ended it. */
  selfInflictedFault(): Promise<string | null>;
  close(): Promise<void>;
}

export const OUT_OF_MEMORY = "It used all the memory that its sandbox has.";
