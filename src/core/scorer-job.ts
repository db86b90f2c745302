/** Code that comes with a task's data, and that a scorer therefore cannot run itself. */
export interface ScorerJob {
  /**
   * The program that runs it. This machine's copy is used if bubblewrap can show it, and otherwise the one in
   * `image`.
   */
  program: string;
  image: string;
  /** Texts by name, in the folder where `script` starts. */
  files: Record<string, string>;
  script: string;
  timeoutSec: number;
}

/** Its standard output, or why it failed. */
export type ScorerJobResult = { output: string } | { failure: string };
