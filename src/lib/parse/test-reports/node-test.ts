import { relative, resolve } from "node:path";
import { jsonLines, type TestResult } from "./results.ts";

interface Event {
  type: string;
  data: {
    name: string;
    nesting: number;
    file?: string;
    skip?: unknown;
    todo?: unknown;
    details?: { type?: string };
  };
}

/** A reporter for `node --test`, whose own JUnit report does not say which file a test is in. */
export default async function* report(events: AsyncIterable<Event>): AsyncIterable<string> {
  for await (const { type, data } of events) {
    if (!/^test:(start|pass|fail)$/.test(type)) continue;
    const { name, nesting, file, skip, todo, details } = data;
    yield `${JSON.stringify({ type, data: { name, nesting, file, skip, todo, details: { type: details?.type } } })}\n`;
  }
}

/** An id is `file::suite > title`. A file as a whole is no test, since it passes by exiting early. */
export function readNodeTest(text: string, folder: string): TestResult[] {
  const titles: string[] = [];
  return jsonLines<Event>(text).flatMap(({ type, data }): TestResult[] => {
    const { name, nesting, skip, todo, details } = data;
    titles.splice(nesting, titles.length, name);
    const file = (data.file ?? "").replace(/^file:\/\//, "");
    if (type === "test:start" || details?.type === "suite" || resolve(folder, name) === file) return [];
    const id = `${relative(folder, file)}::${titles.join(" > ")}`;
    if (skip !== undefined || todo !== undefined) return [[id, "skipped"]];
    return [[id, type === "test:pass" ? "passed" : "failed"]];
  });
}
