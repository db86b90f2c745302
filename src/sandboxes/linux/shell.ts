import type { ListedFile, Upload } from "../../core/files.ts";
import type { Command, Exit, FileContent, RunningProcess, Shell } from "../../core/sandbox.ts";
import type { Env } from "../../core/task.ts";
import { packUploads, unpackFiles } from "../../lib/os/archive.ts";
import { after } from "../../lib/os/clock.ts";
import {
  type Child,
  killGroup,
  outputOf,
  type ProgramOptions,
  runToEnd,
  whenEnded,
  withInput,
} from "../../lib/os/programs.ts";
import { gather } from "../../lib/streams.ts";
import { escapesInOctal } from "../../lib/text/file-names.ts";
import { supervise } from "../supervise.ts";
import { type ExecHandle, SHIELD_CAPABILITY } from "./backend.ts";
import { BLOCK_BYTES, findEach, nulSeparated, PRINT_LISTING, parseListing } from "./listing.ts";
import { KILL_SINCE, LIST_PROCESSES, type ProcessStart, parseProcessStart } from "./processes.ts";
import { tool } from "./toolbox.ts";
import { ifSupported } from "./unsupported.ts";
import { type Account, isRoot, ROOT, resolveAccount } from "./users.ts";

const TOOL_ENV: Env = { LC_ALL: "C", LD_PRELOAD: "", TAR_OPTIONS: "" };
const TOOL_LIMIT_SEC = 1800;
const TAR = tool("tar", "--absolute-names", "--numeric-owner", "--warning=none", "--file=-");

/** Unless `DirectFiles` can do the job, files move by programs that run inside, so that no link in a sandbox can lead to the host's files. */
export class LinuxShell implements Shell {
  readonly #handle: ExecHandle;
  readonly #networkEnv: () => Env;
  #firstCommand: ProcessStart | undefined;
  #lastEnded: ProcessStart | undefined;

  constructor(handle: ExecHandle, networkEnv: () => Env = () => ({})) {
    this.#handle = handle;
    this.#networkEnv = networkEnv;
  }

  async run(command: Command): Promise<Exit> {
    const { enter, shell, workdir, user } = this.#handle;
    const enterOnPipes = command.stdinStream ? undefined : this.#handle.enterOnPipes;
    const account = await this.#account(command.user ?? user);
    const env = { HOME: account.home, ...this.#handle.env, ...command.env, ...this.#networkEnv() };
    let start: ProcessStart | undefined;
    const exit = await supervise(command, {
      shell,
      workdir,
      env,
      cat: enterOnPipes ? null : tool("cat"),
      launch: (args, variables) => {
        const argv = [...this.#become(account), ...tool("sh", ...args)];
        return (
          enterOnPipes?.(argv, variables, command.stdin ?? "") ??
          withInput(enter(argv, variables), command.stdinStream ?? command.stdin)
        );
      },
      onStart: (stat) => {
        start = parseProcessStart(stat);
        this.#firstCommand ??= start;
      },
      kill: () => this.#killSince(start),
      assertAlive: async () => {
        const ping = (): Promise<Buffer> =>
          this.#use("reach the sandbox, which has died", tool("sh", "-c", ":"), { timeoutSec: 30 });
        await ping().catch(() => this.forceKillAll().then(ping));
      },
    });
    this.#lastEnded = start;
    return exit;
  }

  async list(paths: string[]): Promise<ListedFile[]> {
    return (await ifSupported(() => this.#handle.directFiles?.list(paths))) ?? this.#find(paths, []);
  }

  /** The paths themselves, without what is below them. */
  stat(paths: string[]): Promise<ListedFile[]> {
    return this.#find(paths, ["-maxdepth", "0"]);
  }

  /** The output of `find`. */
  find(paths: string[], expression: string[]): Promise<Buffer> {
    return this.#use("list the sandbox's files", findEach(tool, expression), { stdin: nulSeparated(paths) });
  }

  async mountTable(): Promise<string> {
    return String(await this.#use("list the sandbox's mounts", tool("cat", "/proc/self/mountinfo")));
  }

  async *read(paths: string[]): AsyncIterable<FileContent> {
    if (paths.length === 0) return;
    const small = await ifSupported(() => this.#handle.directFiles?.read(paths));
    if (small) return yield* small;
    const child = this.#start([
      ...TAR,
      "--create",
      "--format=gnu",
      "--no-recursion",
      "--hard-dereference",
      "--ignore-failed-read",
      "--null",
      "--files-from=-",
    ]);
    const result = whenEnded(child);
    const cancel = after(TOOL_LIMIT_SEC, () => killGroup(child));
    child.stdin.end(nulSeparated(paths));
    try {
      yield* unpackFiles(child.stdout);
      const { code, stderr } = await result;
      // 1 says that a file changed as it was read, which a live service may well do.
      if (code !== 0 && (code !== 1 || stderr))
        throw new Error(`Could not read the sandbox's files: ${stderr || "tar was killed"}`);
    } finally {
      cancel();
      killGroup(child);
    }
  }

  async write(files: Upload[], owner?: { user?: string }): Promise<void> {
    if (files.length === 0) return;
    const account = owner && (await this.#account(owner.user ?? this.#handle.user));
    const owned = account ? files.map((file) => ({ ...file, uid: account.uid, gid: account.gid })) : files;
    if (await ifSupported(() => this.#handle.directFiles?.write(owned).then(() => true))) return;
    const ownership = this.#handle.singleUser ? "--no-same-owner" : "--same-owner";
    const extract = withRawNames([...TAR, "--extract", "--same-permissions", ownership], files);
    await this.#use("write files in the sandbox", extract, {
      stdin: packUploads(owned),
    });
  }

  async remove(paths: string[]): Promise<void> {
    const { directFiles } = this.#handle;
    if (paths.length === 0 || (directFiles && (await ifSupported(() => directFiles.remove(paths) ?? true))))
      return;
    // A mount point is emptied and stays.
    const script = `${tool("rm").join(" ")} -rf -- "$@" 2>/dev/null; exit 0`;
    await this.#use("remove files in the sandbox", tool("xargs", "-0", ...tool("sh", "-c", script, "sh")), {
      stdin: nulSeparated(paths),
    });
  }

  async processes(): Promise<RunningProcess[]> {
    if (await this.#isIdle()) return [];
    const listing = await this.#use("list the sandbox's processes", tool("sh", "-c", LIST_PROCESSES));
    return String(listing).split("\n").filter(Boolean).map(parseProcessStart);
  }

  async openFiles(): Promise<string[]> {
    return this.#findOpen([], "%l");
  }

  /** The disk that is held by open files which have no name any more, and so are in no listing. */
  protected async unlinkedBytes(): Promise<number> {
    const files = new Set(await this.#findOpen(["-follow", "-type", "f", "-links", "0"], "%b %D %i"));
    return [...files].reduce((sum, file) => sum + Number.parseInt(file, 10) * BLOCK_BYTES, 0);
  }

  async #findOpen(tests: string[], format: string): Promise<string[]> {
    const find = tool("find", "/proc/[0-9]*/fd", "-mindepth", "1", "-maxdepth", "1", ...tests).join(" ");
    const script = `${find} -printf '${format}\\0' 2>/dev/null; exit 0`;
    return String(await this.#use("list the sandbox's open files", tool("sh", "-c", script)))
      .split("\0")
      .filter(Boolean);
  }

  async forceKillAll(): Promise<void> {
    await this.#handle.forceKillAll?.();
  }

  /** Ends every process that was started through this shell. */
  async killAll(): Promise<void> {
    if (!(await this.#isIdle())) await this.#killSince(this.#firstCommand);
  }

  async #isIdle(): Promise<boolean> {
    return (await this.#handle.isIdle?.(this.#lastEnded?.pid)) ?? false;
  }

  async #killSince(start: ProcessStart | undefined): Promise<void> {
    if (!start) return;
    const argv = tool("sh", "-c", KILL_SINCE, "sh", ...[start.tick, start.pid, start.parent].map(String));
    // If processes resist, or fork faster than they are killed, every process in the sandbox is killed, services
    // included.
    await this.#use("stop a command's processes", argv, { timeoutSec: 10 }).catch(() => this.forceKillAll());
  }

  async #find(paths: string[], options: string[]): Promise<ListedFile[]> {
    if (paths.length === 0) return [];
    return parseListing(await this.find(paths, [...options, ...PRINT_LISTING]));
  }

  /** Read afresh each time, since a task's setup may add users. */
  async #account(user: string | undefined): Promise<Account> {
    if (isRoot(user)) return ROOT;
    const tables = new Map<string, string>();
    for await (const { path, content } of this.read(["/etc/passwd", "/etc/group"]))
      tables.set(path, String(await gather(content)));
    return resolveAccount(user, tables.get("/etc/passwd") ?? "", tables.get("/etc/group") ?? "");
  }

  #become({ uid, gid, groups }: Account): string[] {
    if (uid === 0 && gid === 0) return [];
    if (this.#handle.singleUser) return tool("unshare", `--map-user=${uid}`, `--map-group=${gid}`);
    const shield = this.#handle.shielded
      ? [`--inh-caps=+${SHIELD_CAPABILITY}`, `--ambient-caps=+${SHIELD_CAPABILITY}`]
      : [];
    return tool("setpriv", `--reuid=${uid}`, `--regid=${gid}`, `--groups=${groups.join(",")}`, ...shield);
  }

  #start(argv: string[]): Child {
    return this.#handle.enter(argv, TOOL_ENV);
  }

  async #use(doing: string, argv: string[], options?: ProgramOptions): Promise<Buffer> {
    const finished = await runToEnd(this.#start(argv), { timeoutSec: TOOL_LIMIT_SEC, ...options });
    if (finished.code !== 0) outputOf({ ...finished, stdout: Buffer.alloc(0) }, doing);
    return finished.stdout;
  }
}

/** Has tar turn escapes in names back into their bytes, which only a shell can put in an argument. */
function withRawNames(tar: string[], files: Upload[]): string[] {
  const names = files.map((file) => (file.kind === "symlink" ? file.path + file.target : file.path));
  const rules = escapesInOctal(names).map(([escaped, byte]) => `s/${escaped}/${byte}/g`);
  if (rules.length === 0) return tar;
  return tool("sh", "-c", `exec "$@" --transform="$(printf '${rules.join(";")}')"`, "sh", ...tar);
}
