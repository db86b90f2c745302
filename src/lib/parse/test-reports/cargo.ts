import { jsonLines, type TestResult, type TestStatus } from "./results.ts";

interface Event {
  type?: string;
  event?: string;
  name?: string;
}

const STATUSES: Record<string, TestStatus> = { ok: "passed", failed: "failed", ignored: "skipped" };

/** The JSON events of Rust's test programs, each after `{"type": "program", "name": …}`. An id is `program::test`. */
export function readCargo(text: string): TestResult[] {
  let program = "";
  return jsonLines<Event>(text).flatMap(({ type, event = "", name = "" }): TestResult[] => {
    if (type === "program") program = name;
    const status = STATUSES[event];
    return type === "test" && status ? [[`${program}::${name}`, status]] : [];
  });
}
