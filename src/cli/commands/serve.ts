import { shellQuote } from "../../lib/os/programs.ts";
import { type ServeOptions, serve } from "../../results/leaderboard/serve.ts";
import { EXIT, printJson, printProblem } from "../output.ts";

export async function serveCommand({ json, ...options }: ServeOptions & { json?: boolean }): Promise<number> {
  const stopped = new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
  const { close, ...served } = await serve(options, process.env, printProblem);
  const { url, database, token_file: file, reading_needs_token: isPrivate } = served;
  const lines = [
    `The leaderboard is at ${url}, and its data in ${database}.`,
    `${isPrivate ? "Reading and writing need" : "Writing needs"} the token in ${file ?? "HOLDOUT_TOKEN"}. To add a run:`,
    "",
    `  ${file ? `HOLDOUT_TOKEN=$(cat ${shellQuote(file)}) ` : ""}holdout push RUN --to ${url}`,
  ];
  if (json) printJson({ format: 1, ...served });
  else process.stdout.write(`${lines.join("\n")}\n`);
  await stopped;
  await close();
  return EXIT.finished;
}
