import { brotliDecompressSync, gunzipSync } from "node:zlib";
import { decompress as zstdDecompress } from "fzstd";
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects, parquetSchema } from "hyparquet";
import { InputError, messageOf } from "../../../core/errors.ts";
import { Row } from "./row.ts";

/** Snappy, which publishers use, is built into the reader. */
const compressors = {
  GZIP: (input: Uint8Array): Uint8Array => gunzipSync(input),
  ZSTD: (input: Uint8Array): Uint8Array => zstdDecompress(input),
  BROTLI: (input: Uint8Array): Uint8Array => brotliDecompressSync(input),
};

export async function parquetColumns(path: string): Promise<string[]> {
  const metadata = await parquetMetadataAsync(await asyncBufferFromFile(path));
  return parquetSchema(metadata).children.map(({ element }) => element.name);
}

export async function parquetRows(path: string, bytes: Buffer): Promise<Row[]> {
  const file = {
    byteLength: bytes.length,
    slice: (start: number, end?: number) => new Uint8Array(bytes.subarray(start, end)).buffer,
  };
  try {
    const rows = await parquetReadObjects({ file, compressors });
    return rows.map((values, index) => new Row(`${path}: row ${index + 1}`, values));
  } catch (error) {
    throw new InputError(
      `${path}: cannot read this parquet file (${messageOf(error)}). Fetch it again, or save it as JSONL or with Snappy compression.`,
    );
  }
}
