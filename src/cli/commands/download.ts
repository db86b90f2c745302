import { type DownloadOptions, type DownloadReport, download } from "../../benchmarks/download.ts";
import { EXIT, printJson, printProblem, warningLine } from "../output.ts";

const REDRAW_MS = { terminal: 200, pipe: 5000 };

export async function downloadCommand(
  names: string[],
  { json, ...options }: Pick<DownloadOptions, "mirror" | "force"> & { json?: boolean },
): Promise<number> {
  const stop = new AbortController();
  process.once("SIGINT", () => stop.abort());
  const report = await download(names, { ...options, onProgress: progressPrinter(), signal: stop.signal });
  if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  for (const warning of report.warnings) process.stderr.write(`${warningLine(warning)}\n`);
  report.errors.forEach(printProblem);
  if (json) printJson(report);
  else process.stdout.write(report.datasets.map(describe).join("\n"));
  return report.errors.length > 0 ? EXIT.incomplete : EXIT.finished;
}

/** One line that a terminal redraws, and a new one now and then in a pipe. */
function progressPrinter(): DownloadOptions["onProgress"] {
  const { isTTY } = process.stderr;
  let printedAt = Number.NEGATIVE_INFINITY;
  return (name, bytes, total) => {
    if (bytes !== total && performance.now() - printedAt < REDRAW_MS[isTTY ? "terminal" : "pipe"]) return;
    printedAt = performance.now();
    const line = `Fetching ${name}: ${megabytes(bytes)}${total ? ` of ${megabytes(total)} (${Math.floor((100 * bytes) / total)}%)` : ""}`;
    process.stderr.write(isTTY ? `\r\x1b[K${line}` : `${line}\n`);
  };
}

function describe({
  name,
  path,
  revision,
  sha256,
  bytes,
  verified,
  fetched,
}: DownloadReport["datasets"][number]): string {
  return [
    `${name}: ${fetched ? `fetched ${megabytes(bytes)}` : "already here"}`,
    `  revision  ${revision}`,
    `  SHA-256   ${sha256} (${verified ? "as expected" : "not confirmed by a checksum"})`,
    `  at        ${path}`,
    `  next      holdout run ${name} --model PROVIDER:NAME --limit 3`,
    "",
  ].join("\n");
}

function megabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(bytes < 1e6 ? 2 : 1)} MB`;
}
