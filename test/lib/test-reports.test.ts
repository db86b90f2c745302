import { describe, expect, it } from "vitest";
import { readReport } from "../../src/lib/parse/test-reports/read.ts";
import { byTest } from "../../src/lib/parse/test-reports/results.ts";

const read = (format, text) =>
  Object.fromEntries(byTest(readReport(format, text, { folder: "/app", nonce: "Test_w" })));
const lines = (...events) => events.map((event) => JSON.stringify(event)).join("\n");

describe("JUnit XML", () => {
  it("keeps apart ids that differ after a space, and decodes them", () => {
    const xml = `<testsuite name="s"><testcase classname="m" name="t[a b]"><failure/></testcase>
      <testcase name='t[a &gt; c&#10;é]'/><testcase name="x"><skipped type="pytest.xfail"/></testcase></testsuite>`;
    expect(read("junit", xml)).toEqual({
      "m::t[a b]": "failed",
      "s::t[a > c\né]": "passed",
      "s::x": "skipped",
    });
  });

  it("takes nothing that a test printed for a result", () => {
    const xml = `<testcase name="a"><system-out><![CDATA[</testcase><testcase name="b"/>]]></system-out><error/></testcase>`;
    expect(read("junit", xml)).toEqual({ a: "failed" });
  });

  it("passes no test whose report is cut short, that comes again as a failure, or that needed a second try", () => {
    const xml = `<testcase name="a"><failure/></testcase><testcase name="a"/><testcase name="b"><flakyFailure/></testcase><testcase name="c">`;
    expect(read("junit", xml)).toEqual({ a: "failed", b: "failed" });
  });
});

describe("the runners' own reports", () => {
  it("names Jest's tests by file and suite, and counts an expected failure as skipped", () => {
    const test = (title, status, failing) => ({ ancestorTitles: ["sum"], title, status, failing });
    const assertionResults = [
      test("a", "passed"),
      test("b", "pending"),
      test("c", "passed", true),
      test("d", "failed"),
    ];
    const results = read(
      "jest",
      JSON.stringify({ testResults: [{ name: "/app/x.test.js", assertionResults }] }),
    );
    expect(Object.keys(results)[0]).toBe("x.test.js::sum > a");
    expect(Object.values(results)).toEqual(["passed", "skipped", "skipped", "failed"]);
  });

  it("finds no result in a report that is broken", () => {
    expect(read("jest", '{"testResults": [')).toEqual({});
  });

  it("does not count a node:test file that exits early as a test", () => {
    const file = "/app/a.test.js";
    expect(read("node-test", lines({ type: "test:pass", data: { name: file, nesting: 0, file } }))).toEqual(
      {},
    );
  });

  it("believes a Go package only if its witness ran", () => {
    const pass = (Package, Test) => ({ Action: "pass", Package, Test });
    expect(read("go", lines(pass("a", "Test_w"), pass("a", "TestX/sub"), pass("b", "TestY")))).toEqual({
      "a::TestX/sub": "passed",
    });
  });

  it("keeps apart Rust tests of one name in two programs", () => {
    const test = (event) => ({ type: "test", event, name: "t" });
    const text = lines(
      { type: "program", name: "a" },
      test("started"),
      test("ok"),
      { type: "program", name: "b" },
      test("ignored"),
    );
    expect(read("cargo", `test t ... ok\n${text}`)).toEqual({ "a::t": "passed", "b::t": "skipped" });
  });
});
