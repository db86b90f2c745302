import { eastAsianWidth } from "get-east-asian-width";

/** Rows in columns, the first row being the heading. */
export function table(rows: string[][]): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column] ?? "")), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, column) => cell + " ".repeat(Math.max(0, (widths[column] ?? 0) - widthOf(cell))))
      .join("  ")
      .trimEnd(),
  );
}

/** The columns that a text takes in a terminal. A Chinese character takes two, and a combining accent none. */
function widthOf(text: string): number {
  const characters = [...text.replace(/\p{Mn}/gu, "")];
  return characters.reduce((sum, each) => sum + eastAsianWidth(each.codePointAt(0) ?? 0), 0);
}
