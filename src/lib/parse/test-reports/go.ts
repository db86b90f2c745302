import { jsonLines, type TestResult, type TestStatus } from "./results.ts";

interface Event {
  Action?: string;
  Package?: string;
  Test?: string;
}

const STATUSES: Record<string, TestStatus> = { pass: "passed", fail: "failed", skip: "skipped" };

/**
 * What `go test -json` prints. An id is `package::Test/subtest`. Go makes these events from the tests' own output,
 * where code could print them too, so a package counts only if the `nonce` test in it passed.
 */
export function readGo(text: string, nonce: string): TestResult[] {
  const events = jsonLines<Event>(text);
  const witnessed = new Set(
    events.filter(({ Test, Action }) => Test === nonce && Action === "pass").map(({ Package }) => Package),
  );
  return events.flatMap(({ Action = "", Package, Test }): TestResult[] => {
    const status = STATUSES[Action];
    return status && Test && Test !== nonce && witnessed.has(Package)
      ? [[`${Package}::${Test}`, status]]
      : [];
  });
}
