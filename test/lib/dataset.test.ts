import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { flag, list, name, nested, number, text } from "../../src/lib/parse/dataset/cells.ts";
import { parseLiteral } from "../../src/lib/parse/dataset/literal.ts";
import { assertDistinct, Row, readEach } from "../../src/lib/parse/dataset/row.ts";
import { columnsOf, readRows } from "../../src/lib/parse/dataset/rows.ts";
import { CHECKOUT, folder } from "../support/files.ts";

const schema = z.object({ id: name, patch: text, tests: list(text) });
const ROWS = [
  { id: "a-1", patch: '--- "é"\n+++ b; c\n', tests: ["t[a b]", "t'2"] },
  { id: "b-2", patch: "x,y", tests: [] },
];

const saved = (content) => join(folder({ data: content }), "data");
const read = async (content) => readEach(await readRows(saved(content)), (row) => row.read(schema));
const problem = (content) =>
  read(content).then(String, ({ message }) => message.replace(/\/\S*\/data/g, "data"));

const jsonl = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
function csv(rows, delimiter = ",", end = "\n") {
  const cell = (value) => `"${(Array.isArray(value) ? JSON.stringify(value) : value).replaceAll('"', '""')}"`;
  const lines = [Object.keys(rows[0]), ...rows.map((row) => Object.values(row).map(cell))];
  return lines.map((cells) => cells.join(delimiter) + end).join("");
}

describe("a dataset as people save it", () => {
  it.each(
    Object.entries({
      JSONL: jsonl(ROWS),
      "JSONL with a mark, CRLF and blank lines": `\uFEFF\r\n${jsonl(ROWS).replaceAll("\n", "\r\n\r\n")}`,
      "JSONL in UTF-16": Buffer.from(`\uFEFF${jsonl(ROWS)}`, "utf16le"),
      "JSONL with Python's NaN": jsonl(ROWS).replace("{", '{"hint": NaN, '),
      "an indented array": JSON.stringify(ROWS, null, 2),
      "an object by id": JSON.stringify(Object.fromEntries(ROWS.map((row) => [row.id, row]))),
      "lists as JSON strings": jsonl(ROWS.map((row) => ({ ...row, tests: JSON.stringify(row.tests) }))),
      parquet: readFileSync(join(CHECKOUT, "test/fixtures/rows.parquet")),
      "parquet with ZSTD": readFileSync(join(CHECKOUT, "test/fixtures/rows-zstd.parquet")),
      CSV: csv(ROWS),
      "CSV whose records end in CRLF": csv(ROWS, ",", "\r\n"),
      "CSV with every line end changed": csv(ROWS).replaceAll("\n", "\r\n"),
      "semicolons under a title, with empty rows": `\uFEFFTasks, March;;\n;;\n${csv(ROWS, ";")};;\n\n`,
      "tabs, with other columns first": csv(
        ROWS.map(({ id, ...rest }) => ({ "": "0", ...rest, id })),
        "\t",
      ),
    }),
  )("reads the same from %s", async (_, content) => {
    expect(await read(content)).toEqual(ROWS);
    expect(await columnsOf(saved(content))).toEqual(expect.arrayContaining(["id", "patch", "tests"]));
  });

  it("takes a header in words, and spaces after commas", async () => {
    expect(await read('ID, Patch, Tests\na, "x, y", t')).toEqual([{ id: "a", patch: "x, y", tests: ["t"] }]);
  });

  it("keeps the CRLF of a patch to a Windows file", async () => {
    const rows = [{ id: "a", patch: "@@\n-old\r\n+new\r\n", tests: [] }];
    expect(await read(csv(rows, ",", "\r\n"))).toEqual(rows);
  });

  it("keeps any text and its line, whatever brackets and quotes it holds", async () => {
    const patches = fc.array(fc.string({ unit: fc.constantFrom(...'[]{}"\\,:\né'), minLength: 1 }), {
      minLength: 2,
    });
    const property = fc.asyncProperty(patches, async (texts) => {
      const rows = await readRows(
        saved(`[\n${texts.map((patch) => JSON.stringify({ patch })).join(",\n")}]`),
      );
      expect(rows.map(({ values, place }) => [values.patch, Number(place.split(":")[1])])).toEqual(
        texts.map((patch, index) => [patch, index + 2]),
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe("a bad row", () => {
  it.each([
    [jsonl([ROWS[0], { id: "b", tests: [] }]), "data:2: patch is missing. It must be text."],
    [jsonl([{ ...ROWS[0], tests: '["a", "b' }]), "data:1: tests must be a list, but is"],
    [`${jsonl(ROWS)}\n{"id": "c", "patch": "cut\n${jsonl(ROWS)}`, "data:4: this is not valid JSON"],
    ['[\n {\n  "id": "a",\n  "patch" "b"\n }\n]', "data:4: this is not valid JSON"],
    [JSON.stringify(ROWS).slice(0, -1), "data:1: this array never ends"],
    [`${jsonl(ROWS)}null\n`, "data:3: a row must be a JSON object"],
    [`${csv(ROWS)}c,,[]\n`, "data:6: patch is missing"],
    [`${csv(ROWS)}c,a,b,[]\n`, "data:6: this row has 4 cells, and the header 3"],
    [`${csv(ROWS)}c,"cut`, "data:6: a quoted cell of this row never ends"],
    [jsonl([{ id: "a", pach: "b", tests: [] }]), 'Is "pach" meant for it?'],
    ["PAR1 cut short", "cannot read this parquet file"],
  ])("is named by file, line and field (%#)", async (content, expected) => {
    expect(await problem(content)).toContain(expected);
  });

  it("is not repeated a thousand times", async () => {
    expect((await problem(jsonl(Array(1000).fill({ id: "a", tests: [] })))).split("\n").slice(20)).toEqual([
      "And 980 more.",
    ]);
  });

  it("names the row whose id it repeats", async () => {
    const rows = await readRows(saved(jsonl([...ROWS, ROWS[0]])));
    expect(() => assertDistinct(rows, "id")).toThrow(/data:3: id a-1 is also at \S+data:1/);
  });
});

describe("a cell", () => {
  it.each([
    [number, "1000.0", 1000],
    [number, "$1,000.50", 1000.5],
    [number, "1.000,5", 1000.5],
    [number, 7n, 7],
    [flag, "False", false],
    [text, 4.2, "4.2"],
    [list(text), "['a', \"b's\"]", ["a", "b's"]],
    [list(text), "[100%]", ["[100%]"]],
    [nested(z.object({ a: z.null() })), "{'a': None}", { a: null }],
  ])("is read as its writer meant it (%#)", (cell, value, expected) => {
    expect(new Row("here", { value }).read(z.object({ value: cell })).value).toEqual(expected);
  });

  it("may be a Python literal", () => {
    expect(parseLiteral(String.raw`{'a': ('None, ]', True,), "é\x41\u00e9\U0001F600\'\\n\d": -1.5}`)).toEqual(
      {
        a: ["None, ]", true],
        "éAé😀'\\n\\d": -1.5,
      },
    );
  });
});
