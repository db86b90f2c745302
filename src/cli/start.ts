import { CommanderError } from "commander";
import { InputError, messageOf } from "../core/errors.ts";
import { cleanupDone } from "../lib/os/background-cleanup.ts";
import { EXIT, printJson, printProblem } from "./output.ts";
import { createProgram } from "./program.ts";

// A reader that has seen enough, such as `head`, must not end a run.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

// Any user of this machine can read a command line, which may hold a secret. Setting the title replaces it.
if (process.argv.some((word) => /^--(ae|ve|agent-env|verifier-env)\b|cmd:|acp:/.test(word)))
  process.title = `holdout ${process.argv[2]}`;

async function main(): Promise<number> {
  let status: number = EXIT.finished;
  try {
    await createProgram((code) => {
      status = code;
    }).parseAsync();
    return status;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT.finished;
    const problems =
      error instanceof InputError ? error.problems : [messageOf(error).replace(/^error: /, "")];
    const isBadInput = error instanceof InputError || error instanceof CommanderError;
    // Commander has already printed its message.
    if (error instanceof InputError) problems.forEach(printProblem);
    else if (!isBadInput) printProblem((error instanceof Error && error.stack) || messageOf(error));
    if (process.argv.includes("--json")) printJson({ format: 1, errors: problems });
    return isBadInput ? EXIT.badInput : EXIT.incomplete;
  }
}

const status = await main();
await cleanupDone();
// A stopped run may still have an image building, which exiting ends.
process.stdout.write("", () => process.stderr.write("", () => process.exit(status)));
