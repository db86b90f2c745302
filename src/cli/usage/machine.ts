import { repeated } from "../arguments.ts";
import { config, json, parallel, queue, type Usage } from "./flags.ts";

export const machine: Usage = (program, exitWith) => {
  program
    .command("doctor")
    .description("check the sandboxes, the disk, the agents and each key that is set")
    .option("-m, --model <provider:name>", "make one real, tiny call to this model; repeats", repeated)
    .option("--call", "do so for each model that holdout.toml names")
    .option("--effort <level>", "the effort to ask for in those calls")
    .addOption(config())
    .addOption(json())
    .action(async (flags) => exitWith(await (await import("../commands/doctor.ts")).doctorCommand(flags)));

  program
    .command("clean")
    .description("free the cached images and the snapshots that no run uses")
    .argument("[run...]", "runs to look into, beside those that were made here")
    .option("--all", "also the images of runs that are not going on; a regrade builds them again")
    .option("--dry-run", "say what would be freed, and free nothing")
    .addOption(json())
    .action(async (runs, flags) =>
      exitWith(await (await import("../commands/clean.ts")).cleanCommand(runs, flags)),
    );

  program
    .command("worker")
    .description('take trials from "holdout run --engine temporal", with this machine\'s sandboxes and keys')
    .addOption(parallel())
    .addOption(queue())
    .addOption(config())
    .addOption(json())
    .addHelpText(
      "after",
      "\nThe server is $TEMPORAL_ADDRESS (default: localhost:7233), with Temporal's other usual variables.",
    )
    .action(async (flags) => exitWith(await (await import("../commands/worker.ts")).workerCommand(flags)));
};
