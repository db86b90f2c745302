/**
 * A test's id, and `PASSED`, `FAILED`, `ERROR`, `SKIPPED` or `XFAIL`. The published parsers for pytest take any word
 * that starts with one of these, such as `ERROR:`, for a status of its own.
 */
export type TestStatusLine = [id: string, status: string];

/**
 * Every result in a log, in order. The datasets' lists of tests were made by the published parsers, so each of ours
 * must spell ids exactly as the published one does, mistakes included.
 */
export type Parser = (log: string) => Iterable<TestStatusLine>;

export function trimmedLines(log: string): string[] {
  return log.split("\n").map((line) => line.trim());
}

export function words(line: string): string[] {
  return line.split(/\s+/).filter(Boolean);
}

/** A parser for one result a line. The pattern names the groups `id` and `mark`; other marks than these are ignored. */
export function byLine(pattern: RegExp, statuses: Record<string, string>): Parser {
  const known = new Map(Object.entries(statuses));
  return function* (log) {
    for (const line of trimmedLines(log)) {
      const { id = "", mark = "" } = pattern.exec(line)?.groups ?? {};
      const status = known.get(mark);
      if (status) yield [id, status];
    }
  };
}

export function withIds(parser: Parser, edit: (id: string, status: string) => string): Parser {
  return (log) => [...parser(log)].map(([id, status]) => [edit(id, status), status]);
}
