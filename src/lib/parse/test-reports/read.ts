import { readCargo } from "./cargo.ts";
import { readGo } from "./go.ts";
import { readJest } from "./jest.ts";
import { readJunit } from "./junit.ts";
import { readNodeTest } from "./node-test.ts";
import type { TestResult } from "./results.ts";

export type ReportFormat = "junit" | "jest" | "node-test" | "go" | "cargo";

/** A report that cannot be read holds no results, so every test in it is missing. */
export function readReport(
  format: ReportFormat,
  text: string,
  { folder, nonce }: { folder: string; nonce: string },
): TestResult[] {
  const readers: Record<ReportFormat, () => TestResult[]> = {
    junit: () => readJunit(text),
    jest: () => readJest(text, folder),
    "node-test": () => readNodeTest(text, folder),
    go: () => readGo(text, nonce),
    cargo: () => readCargo(text),
  };
  try {
    return readers[format]();
  } catch {
    return [];
  }
}
