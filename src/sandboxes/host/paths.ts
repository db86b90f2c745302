import { isWithin, type Upload } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import { gather } from "../../lib/streams.ts";

const LARGEST_REWRITTEN = 2 ** 20;

/** With no mounts to put /tests or /app in place, text that names them is pointed at the trial's own folder. */
export class PathRewriter {
  readonly #root: string;
  readonly #pattern: RegExp;

  constructor(root: string, workdir: string) {
    const places = [
      workdir,
      PATHS.logs,
      PATHS.tests,
      PATHS.solution,
      PATHS.agentFiles,
      PATHS.builderPackage,
      PATHS.dependencies,
    ].filter((path) => path !== "/");
    const escaped = places.map((path) => path.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
    this.#root = root;
    this.#pattern = new RegExp(`(?<![\\w./~})*])(?:${escaped.join("|")})(?![\\w-]|\\.\\w)`, "g");
  }

  text(text: string): string {
    return text.replace(this.#pattern, (path) => this.#root + path);
  }

  /** Rewrites tests, solutions and a step's setup script. The workspace's other files stay as they are. */
  async upload(file: Upload): Promise<Upload> {
    const isHarness =
      isWithin(file.path, PATHS.tests) ||
      isWithin(file.path, PATHS.solution) ||
      file.path.endsWith("/setup.sh");
    if (file.kind !== "file" || !isHarness || file.size > LARGEST_REWRITTEN) return file;
    const bytes = await gather(file.open());
    const content = bytes.includes(0) ? bytes : Buffer.from(this.text(bytes.toString("latin1")), "latin1");
    return { ...file, size: content.length, open: () => [content] };
  }
}
