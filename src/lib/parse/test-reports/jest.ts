import { relative } from "node:path";
import type { TestResult } from "./results.ts";

interface Report {
  testResults?: {
    name: string;
    assertionResults?: { ancestorTitles: string[]; title: string; status: string; failing?: boolean }[];
  }[];
}

/** What Jest and Vitest write. An id is `file::suite > title`, with the file named from `folder`. */
export function readJest(json: string, folder: string): TestResult[] {
  const { testResults = [] }: Report = JSON.parse(json);
  return testResults.flatMap(({ name, assertionResults = [] }) =>
    assertionResults.map(({ ancestorTitles, title, status, failing }): TestResult => {
      const id = `${relative(folder, name)}::${[...ancestorTitles, title].filter(Boolean).join(" > ")}`;
      if (status === "failed") return [id, "failed"];
      return [id, status === "passed" && !failing ? "passed" : "skipped"];
    }),
  );
}
