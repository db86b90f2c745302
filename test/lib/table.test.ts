import { expect, it } from "vitest";
import { table } from "../../src/lib/text/table.ts";

it("aligns a table whose names are wide or have combining accents", () => {
  expect(
    table([
      ["agent", "n"],
      ["模型", "1"],
      ["e\u0301", "2"],
    ]),
  ).toEqual(["agent  n", "模型   1", "e\u0301      2"]);
});
