import { CsvError, type Options, parse } from "csv-parse/sync";
import { InputError } from "../../../core/errors.ts";
import { Row } from "./row.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const MOST_TITLE_ROWS = 10;
const LENIENT: Options = { relax_column_count: true, record_delimiter: ["\r\n", "\n", "\r"] };

interface Header {
  delimiter: string;
  /** How many records stand above it. */
  index: number;
  names: string[];
}

export function tableColumns(head: Buffer): string[] {
  return findHeader(head).names.filter(Boolean);
}

export function tableRows(path: string, bytes: Buffer): Row[] {
  const { delimiter, index, names } = findHeader(bytes);
  const [header, ...records] = readRecords(path, bytes, delimiter).slice(index);
  if (!header) return [];
  if (names.length === 0)
    throw new InputError(
      `${path}:1: this is not JSON, JSONL, parquet or a table with a header. Save it as one.`,
    );
  const twice = names.find((name, column) => name && names.indexOf(name) < column);
  if (twice) throw new InputError(`${path}:${header.line}: two columns are named ${twice}. Remove one.`);

  // Where not one line ends in a bare LF, an editor changed the line ends inside the cells too.
  const wasConverted = !/(?<!\r)\n/.test(bytes.toString("latin1", 0, 2 ** 26));
  return records
    .filter(({ cells }) => cells.some((cell) => cell.trim()))
    .map(({ cells, line }) => {
      if (cells.slice(names.length).some((cell) => cell.trim()))
        throw new InputError(
          `${path}:${line}: this row has ${cells.length} cells, and the header ${names.length}. Put a cell that holds ${JSON.stringify(delimiter)} in double quotes.`,
        );
      const texts = wasConverted ? cells.map((cell) => cell.replace(/\r\n?/g, "\n")) : cells;
      const values = Object.fromEntries(names.map((name, at) => [name, texts[at] ?? ""]));
      return new Row(`${path}:${line}`, values, undefined, delimiter);
    });
}

/** The first of the widest rows of names, by whichever delimiter makes it widest. */
function findHeader(bytes: Buffer): Header {
  let widest: Header = { delimiter: ",", index: 0, names: [] };
  for (const delimiter of DELIMITERS) {
    const records: string[][] = parse(bytes.subarray(0, 2 ** 14), {
      ...LENIENT,
      delimiter,
      to: MOST_TITLE_ROWS,
      relax_quotes: true,
      skip_records_with_error: true,
    });
    for (const [index, record] of records.entries()) {
      const cells = record.map((cell) => cell.trim());
      const names = cells.slice(0, cells.findLastIndex(Boolean) + 1);
      const areNames = names.every((name) => /^(\p{L}[^\n,;\t|]{0,63}|_\w+|)$/u.test(name));
      if (areNames && names.length > Math.max(1, widest.names.length)) widest = { delimiter, index, names };
    }
  }
  return widest;
}

function readRecords(path: string, bytes: Buffer, delimiter: string): { cells: string[]; line: number }[] {
  const records: { cells: string[]; line: number }[] = [];
  let [line, offset] = [1, 0];
  try {
    parse(bytes, {
      ...LENIENT,
      delimiter,
      relax_quotes: true,
      ltrim: delimiter !== "\t",
      on_record(cells: string[], { bytes: end }) {
        records.push({ cells, line });
        for (; offset < end; offset++) if (bytes[offset] === 10) line += 1;
        return null;
      },
    });
    return records;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError(
      `${path}:${line}: a quoted cell of this row never ends. Close it, and write each quote inside a cell twice. Is the file cut short?`,
    );
  }
}
