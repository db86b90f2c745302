import type { Detail } from "../../../core/outcome.ts";
import { isObject } from "../../../lib/parse/json.ts";
import type { TestGroup } from "./protocol.ts";

const TITLES = new Map([
  ["fail_to_pass", "Tests that must come to pass"],
  ["pass_to_pass", "Tests that must still pass"],
  ["cases", "Held-out cases"],
]);

/** The lists of tests in an outcome's detail, known by their shapes. A verifier may write anything there. */
export function testGroupsOf(detail: Detail, within = ""): TestGroup[] {
  return Object.entries(detail).flatMap(([key, value]) => {
    const title = TITLES.get(key.toLowerCase()) ?? key;
    const name = within ? `${title} (${within})` : title;
    const group = fromLists(value) ?? fromTally(value) ?? fromCases(value);
    if (group) return group.total > 0 ? [{ name, ...group }] : [];
    return isObject(value) ? testGroupsOf(value, key === "tests_status" ? within : key) : [];
  });
}

type Results = Omit<TestGroup, "name"> | undefined;

function fromLists(value: unknown): Results {
  if (!isObject(value) || !Array.isArray(value.success) || !Array.isArray(value.failure)) return undefined;
  const named = (names: unknown[], passed: boolean): TestGroup["tests"] =>
    names.map((name) => ({ name: textOf(name), passed, note: "" }));
  return counted([...named(value.failure, false), ...named(value.success, true)]);
}

function fromTally(value: unknown): Results {
  if (!isObject(value) || typeof value.passed !== "number" || typeof value.total !== "number")
    return undefined;
  const missed = Object.entries(isObject(value.missed) ? value.missed : {});
  const tests = missed.map(([name, status]) => ({ name, passed: false, note: textOf(status) }));
  return { passed: value.passed, total: value.total, tests };
}

function fromCases(value: unknown): Results {
  if (!Array.isArray(value) || !value.every((item) => typeof item?.score === "number" && "gate" in item))
    return undefined;
  const tests = value.map(({ id, score, gate }) => ({
    name: textOf(id),
    passed: score >= 100,
    note: gate ? textOf(gate) : `${Number(score.toFixed(1))} points`,
  }));
  return counted(tests.sort((a, b) => Number(a.passed) - Number(b.passed)));
}

function counted(tests: TestGroup["tests"]): Results {
  return { passed: tests.filter(({ passed }) => passed).length, total: tests.length, tests };
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
