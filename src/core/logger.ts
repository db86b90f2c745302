/** Where a command tells the user things while it works. Its results and errors go by other ways. */
export interface Logger {
  /** Something that may affect the results, and that the user can fix. */
  readonly warn: (message: string) => void;
  /** Progress, such as why a step takes a while. */
  readonly info: (message: string) => void;
}

export const SILENT: Logger = { warn() {}, info() {} };
