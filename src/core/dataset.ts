/** Published tasks, under the name that `download` and `run` take. */
export interface Dataset {
  name: string;
  summary: string;
  /** `harbor` is Harbor's registry, whose datasets need no entry: any `org/name` stands for one. */
  host: "github" | "huggingface" | "harbor";
  /** `owner/name`. */
  repository: string;
  /** A commit. A branch only where no commit is known; the download then records what it came to. */
  revision: string;
  /** The file or folder in the repository that holds the tasks. */
  path: string;
  /** `repository` where `path` is a folder, or its tasks need the files around it. Only on GitHub. */
  fetches: "file" | "repository";
  /** Of the file at `path`, where its publisher or another's copy gives one. */
  sha256?: string;
  /** The tasks that the name stands for, as `--include` takes them. All when absent. */
  include?: readonly string[];
  /** Files from elsewhere that its reader uses if they are there. `download` fetches them with it. */
  companion?: Dataset;
  /** Tasks that come with Holdout, which the name stands for until it is downloaded. */
  sample?: string;
}

/** Which data a task was read from. What is unknown is `null`. */
export interface Provenance {
  /** A dataset's name, or else the file's. */
  name: string;
  /** `SAMPLE` for tasks that come with Holdout. */
  revision: string | null;
  /** Of the file, or of the archive that a folder came in. */
  sha256: string | null;
}

export const SAMPLE = "sample";
