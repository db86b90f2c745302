import { posix } from "node:path";
import { parse as parseToml, TomlError } from "smol-toml";
import { parseAllDocuments } from "yaml";
import { messageOf } from "../../core/errors.ts";
import { isWithin } from "../../core/files.ts";
import { decodeText } from "../../lib/parse/text-file.ts";
import { roleOf } from "../../lib/text/file-roles.ts";
import { SUBMODULE, type Tree, type TreeFile, type Trees } from "../verifier/trees.ts";

/** Parsed JSON, TOML or YAML, in which nothing can be counted on. */
export type Data = Record<string, unknown>;

type Warn = (message: string) => void;

/** The files of one tree, read without checking it out. A folder is named from the top, which is `.`. */
export class Checkout {
  readonly tree: Tree;
  /** With those of its submodules, whose folders are `submodules`. */
  readonly files: Map<string, TreeFile>;
  readonly submodules: string[];
  readonly #trees: Trees;
  readonly #warn: Warn;
  readonly #texts = new Map<string, string>();
  readonly #data = new Map<string, Data>();

  /** The files that match `wanted` are read at once, and are the ones that `text` knows. */
  static async open(
    trees: Trees,
    tree: Tree,
    wanted: (path: string) => boolean,
    warn: Warn = () => {},
  ): Promise<Checkout> {
    const [own, filled] = await Promise.all([trees.files(tree), trees.filled(tree)]);
    const submodules = [...own].flatMap(([path, { mode }]) => (mode === SUBMODULE ? path : []));
    const checkout = new Checkout(
      trees,
      tree,
      filled === tree ? own : await trees.files(filled),
      submodules,
      warn,
    );
    for (const [path, content] of await checkout.read(checkout.below(".").filter(wanted)))
      checkout.#texts.set(path, decodeText(content));
    return checkout;
  }

  private constructor(
    trees: Trees,
    tree: Tree,
    files: Map<string, TreeFile>,
    submodules: string[],
    warn: Warn,
  ) {
    this.#warn = warn;
    this.#trees = trees;
    this.tree = tree;
    this.files = files;
    this.submodules = submodules;
  }

  has(...parts: string[]): boolean {
    return this.files.has(posix.join(...parts));
  }

  below(folder: string): string[] {
    return [...this.files.keys()].filter((path) => isIn(path, folder));
  }

  /** Those of the paths that exist. */
  async read(paths: string[]): Promise<Map<string, Buffer>> {
    const present = paths.filter((path) => this.has(path));
    const contents = await this.#trees.contents(present.flatMap((path) => this.files.get(path) ?? []));
    return new Map(present.map((path, index) => [path, contents[index] ?? Buffer.of()]));
  }

  text(...parts: string[]): string {
    return this.#texts.get(posix.join(...parts)) ?? "";
  }

  /** A JSON, TOML or YAML file's data. One that is missing has none, and nor has a broken one, which gets a warning. */
  data(...parts: string[]): Data {
    const path = posix.join(...parts);
    const data = this.#data.get(path) ?? tableOf(this.#parse(path));
    this.#data.set(path, data);
    return data;
  }

  #parse(path: string): unknown {
    const text = this.text(path);
    try {
      return text.trim() ? parsed(path, text) : undefined;
    } catch (error) {
      const cause = messageOf(error).split("\n")[0]?.replace(/:$/, "");
      const place = error instanceof TomlError ? `${path}:${error.line}` : path;
      // A test's own data may be broken on purpose.
      if (roleOf(path) !== "test")
        this.#warn(
          `${place}: this cannot be read (${cause}). Where a commit has it so, its versions, databases and variables are not used. Fix it, or write them under [repository] in holdout.toml.`,
        );
      return undefined;
    }
  }
}

function parsed(path: string, text: string): unknown {
  if (/\.ya?ml$/.test(path)) return parseYaml(text);
  return path.endsWith(".json") ? JSON.parse(withoutComments(text)) : parseToml(text);
}

/** Every scalar stays text, or the version 3.10 would be read as 3.1. GitLab allows a header as a document of its own. */
function parseYaml(text: string): unknown {
  const options = { schema: "failsafe", merge: true, uniqueKeys: false, logLevel: "error" } as const;
  const documents = parseAllDocuments(text.replace(/\r\n?/g, "\n"), options);
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw error;
  return Object.assign({}, ...documents.map((document) => tableOf(document.toJS())));
}

/** Some settings files, such as a dev container's, may have comments and trailing commas. */
function withoutComments(json: string): string {
  return json
    .replace(/("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[\s\S]*?\*\//g, "$1")
    .replace(/("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])/g, "$1");
}

/** The table at a path of keys, or an empty one. */
export function tableOf(data: unknown, ...keys: string[]): Data {
  const value = keys.reduce((item, key) => (item as Data | undefined)?.[key], data);
  return typeof value === "object" && value !== null ? (value as Data) : {};
}

export function textsOf(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === "string");
}

export function isIn(path: string, folder: string): boolean {
  return folder === "." || isWithin(path, folder);
}

/** A folder and those above it, up to the top. */
export function upFrom(folder: string): string[] {
  return folder === "." ? ["."] : [folder, ...upFrom(posix.dirname(folder))];
}

export function relative(from: string, to: string): string {
  return posix.relative(`/${from}`, `/${to}`) || ".";
}

/** Whether a workspace's list of members, which holds globs, takes in a folder. */
export function isMember(folder: string, root: string, globs: string[]): boolean {
  const matches = (glob: string): boolean => {
    const source = posix
      .normalize(glob)
      .replace(/\/$/, "")
      .replace(
        /\/\*\*|\*\*|\*|[^\w/]/g,
        (sign) => ({ "/**": "(/.*)?", "**": ".*", "*": "[^/]*" })[sign] ?? `\\${sign}`,
      );
    return new RegExp(`^${source}$`).test(relative(root, folder));
  };
  return globs.some(matches) && !globs.some((glob) => glob.startsWith("!") && matches(glob.slice(1)));
}
