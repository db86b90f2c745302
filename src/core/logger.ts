/** Takes a command's warnings and progress. Results are returned and errors are thrown, so neither comes here. */
export interface Logger {
  /** Something that may affect the results, and that the user can fix. */
  readonly warn: (message: string) => void;
  /** Progress, such as why a step takes a while. */
  readonly info: (message: string) => void;
}

export const SILENT: Logger = { warn() {}, info() {} };
