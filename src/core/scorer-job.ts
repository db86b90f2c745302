/** Code that comes with a task's data, and that a scorer therefore cannot run itself. */
export interface ScorerJob {
  /** What it runs on: this machine's own copy where bubblewrap can show that, and else the one in `image`. */
  program: string;
  image: string;
  /** Texts by name, in the folder where `script` starts. */
  files: Record<string, string>;
  script: string;
  timeoutSec: number;
}

/** Its standard output, or why it failed. */
export type ScorerJobResult = { output: string } | { failure: string };
