import { lstatSync } from "node:fs";
import { rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { directory, isWithin, type ListedFile, type Upload } from "../../core/files.ts";
import { PATHS, PRIVATE_PATHS } from "../../core/paths.ts";
import type {
  Changes,
  Command,
  Exit,
  FileContent,
  Listener,
  PrivateView,
  RunningProcess,
  Shell,
} from "../../core/sandbox.ts";
import type { Env } from "../../core/task.ts";
import { inBackground } from "../../lib/os/background-cleanup.ts";
import { readChunks, writeUploads } from "../../lib/os/folders.ts";
import { runUnchecked, SYSTEM_PATH, withInput } from "../../lib/os/programs.ts";
import { compareListings } from "../compare.ts";
import type { BasicSandbox } from "../define.ts";
import type { CgroupLimits } from "../linux/cgroups.ts";
import { supervise } from "../supervise.ts";
import { listBelow } from "./files.ts";
import { PathRewriter } from "./paths.ts";
import { ProcessTree } from "./processes.ts";

export interface Place {
  /** The folder that stands for `/`. */
  root: string;
  workdir: string;
  env: Env;
  limits: CgroupLimits;
}

class HostShell implements Shell {
  protected readonly place: Place;
  readonly #paths: PathRewriter;
  readonly #families: ProcessTree[] = [];

  constructor(place: Place) {
    this.place = place;
    this.#paths = new PathRewriter(place.root, place.workdir);
  }

  run(command: Command): Promise<Exit> {
    const { root, workdir } = this.place;
    const rewrite = (text: string): string => this.#paths.text(text);
    // In a line of JSON, a path may follow an escaped line break.
    const rewriteLine = (line: string): string => line.split("\\n").map(rewrite).join("\\n");
    const given = Object.entries({ ...this.place.env, ...command.env }).map(([name, value]) => [
      name,
      rewrite(value),
    ]);
    const path = `${process.env.PATH}:${dirname(process.execPath)}:${SYSTEM_PATH}`;
    const env = {
      PATH: path,
      HOME: join(root, "root"),
      TMPDIR: join(root, "tmp"),
      LANG: "C.UTF-8",
      ...Object.fromEntries(given),
    };
    const family = new ProcessTree();
    this.#families.push(family);
    return supervise(
      { ...command, script: rewrite(command.script) },
      {
        shell: "bash",
        workdir: join(root, workdir),
        env,
        cat: ["cat"],
        launch: (args, own) =>
          withInput(
            family.start([...this.place.limits.join, "/bin/sh", ...args], own, root),
            command.stdinStream?.map(rewriteLine) ?? (command.stdin && rewrite(command.stdin)),
          ),
        kill: async () => family.kill(),
        assertAlive: async () => {},
      },
    );
  }

  async list(paths: string[]): Promise<ListedFile[]> {
    return paths.flatMap((path) => listBelow(this.place.root, path));
  }

  async *read(paths: string[]): AsyncIterable<FileContent> {
    for (const path of paths) {
      const file = join(this.place.root, path);
      if (lstatSync(file, { throwIfNoEntry: false })?.isFile()) yield { path, content: readChunks(file) };
    }
  }

  async write(files: Upload[]): Promise<void> {
    await writeUploads(this.place.root, await Promise.all(files.map((file) => this.#paths.upload(file))));
  }

  async remove(paths: string[]): Promise<void> {
    for (const path of paths) await removeTree(join(this.place.root, path));
  }

  async processes(): Promise<RunningProcess[]> {
    const find = (): number[] => this.#families.flatMap((family) => family.processIds());
    // A command's wrapper takes a moment to end.
    for (const wait of [5, 20, 80, 300]) {
      if (find().length === 0) return [];
      await sleep(wait);
    }
    return find().map((pid) => ({ pid, parent: 0 }));
  }

  protected killAll(): void {
    for (const family of this.#families.splice(0)) family.kill();
  }
}

/** Nothing is private on the host. The view only starts and ends with its folders empty. */
class HostView extends HostShell implements PrivateView {
  async empty(): Promise<void> {
    await this.remove([...PRIVATE_PATHS]);
    await writeUploads(
      this.place.root,
      PRIVATE_PATHS.map((path) => directory(path)),
    );
  }

  close(): Promise<void> {
    this.killAll();
    return this.empty();
  }
}

export class HostSandbox extends HostShell implements BasicSandbox {
  readonly workdir: string;
  readonly node = [process.execPath];
  readonly #initial: ListedFile[];

  constructor(place: Place) {
    super(place);
    this.workdir = place.workdir;
    this.#initial = this.#everything();
  }

  async changes(): Promise<Changes> {
    return compareListings(this.#initial, this.#everything());
  }

  async forceKillAll(): Promise<void> {
    this.killAll();
  }

  listen(accept: (connection: Duplex) => void): Promise<Listener> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, accept);
    return new Promise((resolve, reject) => {
      server.on("error", reject);
      server.listen(0, "127.0.0.1", () =>
        resolve({ port: (server.address() as AddressInfo).port, close: () => void server.close() }),
      );
    });
  }

  async openPrivateView(): Promise<PrivateView> {
    const view = new HostView(this.place);
    await view.empty();
    return view;
  }

  async close(): Promise<void> {
    this.killAll();
    await Promise.all([
      removeTree(this.place.root).catch(() => {}),
      inBackground(this.place.limits.remove()),
    ]);
  }

  #everything(): ListedFile[] {
    return listBelow(this.place.root, "/").filter(
      ({ path }) => path !== "/" && !isWithin(path, PATHS.agentFiles),
    );
  }
}

/** Go's module cache, for one, is made of folders that cannot be written. */
async function removeTree(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(() => runUnchecked(["chmod", "-R", "u+rwx", path]).then(remove));
}
