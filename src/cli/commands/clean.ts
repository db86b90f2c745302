import { counted } from "../../lib/text/words.ts";
import { type Cleaned, type CleanOptions, clean } from "../clean.ts";
import { EXIT, printJson, TO_STDERR } from "../output.ts";

type CleanFlags = Omit<CleanOptions, "log"> & { json?: boolean };

export async function cleanCommand(runs: string[], { json, ...flags }: CleanFlags): Promise<number> {
  const cleaned = await clean(runs, { ...flags, log: TO_STDERR });
  if (json) printJson(cleaned);
  else process.stdout.write(`${linesOf(cleaned, flags).join("\n")}\n`);
  return EXIT.finished;
}

function linesOf(
  { cache, engine: { images, volumes }, runs }: Cleaned,
  { all, dryRun }: CleanFlags,
): string[] {
  const inEngine = `${counted(images.length, "image")} and ${counted(volumes.length, "volume")} in the container engine`;
  const freed = [
    ...(cache.entries.length > 0
      ? [`${size(cache.bytes)} in ${counted(cache.entries.length, "folder")} of ${cache.path}`]
      : []),
    ...(images.length + volumes.length > 0 ? [inEngine] : []),
    ...runs.map(({ run, files, bytes }) => `${size(bytes)} in ${counted(files, "unused object")} of ${run}`),
  ];
  if (freed.length > 0) return [dryRun ? "This would free:" : "Freed:", ...freed.map((line) => `  ${line}`)];
  return [
    `There is nothing to free.${all ? "" : " --all also frees the images that finished runs were made in."}`,
  ];
}

function size(bytes: number): string {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes >= 1e6 ? `${Math.round(bytes / 1e6)} MB` : `${Math.ceil(bytes / 1e3)} kB`;
}
