import { InputError } from "../../../core/errors.ts";
import { groupBy } from "../../groups.ts";
import { plainName, Row, readEach } from "./row.ts";

type Mark = "." | ",";

/** This could be 1400 or 1.4. */
const AMBIGUOUS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;

/**
 * Rewrites each number such as 1,400 in these columns so that it has one meaning. The other numbers of its column
 * say which mark is the decimal one, or else those of the other columns. Throws where nothing does.
 */
export function withClearNumbers(rows: Row[], columns: string[]): Row[] {
  const cellsOf = ({ values }: Row): [string, string][] =>
    Object.entries(values).flatMap(([column, cell]) =>
      columns.includes(plainName(column.trim())) && typeof cell === "string" ? [[column, cell]] : [],
    );
  const cells = rows.flatMap(cellsOf);
  const marksIn = (some: [string, string][]): Set<Mark> =>
    new Set(some.flatMap(([, cell]) => decimalMarkOf(cell) ?? []));
  const inTable = marksIn(cells);
  const inColumn = new Map(
    [...groupBy(cells, ([column]) => column)].map(([column, own]) => [column, marksIn(own)]),
  );

  return readEach(rows, (row) => {
    const unclear = cellsOf(row).filter(([, cell]) => AMBIGUOUS.test(digitsOf(cell)));
    const clear = unclear.map(([column, cell]) => {
      const shown = [inColumn.get(column), inTable].find((marks) => marks?.size) ?? usualMarks(cell, row);
      const [whole, part] = digitsOf(cell).split(/[.,]/);
      const [mark, other] = shown;
      if (!mark || other)
        throw new InputError(
          `${row.at(column)} is ${cell}, which may mean ${whole}${part} or ${Number(`${whole}.${part}`)}, and the other numbers do not say which. Write ${whole}${part}, or ${whole}.${part}0.`,
        );
      return [column, cell.replace(/[.,](?<part>\d{3})/, cell.includes(mark) ? ".$<part>0" : "$<part>")];
    });
    return clear.length > 0
      ? new Row(row.place, { ...row.values, ...Object.fromEntries(clear) }, row.key)
      : row;
  });
}

function digitsOf(cell: string): string {
  return cell.replace(/[$%\s']/g, "");
}

/** The decimal mark that a number shows by itself, if it does. */
function decimalMarkOf(cell: string): Mark | undefined {
  const digits = digitsOf(cell);
  if (!/^[+-]?[\d.,]+$/.test(digits) || AMBIGUOUS.test(digits)) return undefined;
  const [last, before] = (digits.match(/[.,]/g) ?? []).reverse() as Mark[];
  // Only the mark between thousands can come twice.
  if (last && last === before) return last === "." ? "," : ".";
  return last;
}

/** Programs and amounts in dollars use a point. A spreadsheet that saves semicolons may not. */
function usualMarks(cell: string, { delimiter }: Row): Set<Mark> {
  return new Set(delimiter !== ";" && /\.|^\s*\$/.test(cell) ? ["."] : []);
}
