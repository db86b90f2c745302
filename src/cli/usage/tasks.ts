import { wholeNumber } from "../arguments.ts";
import { withCaseGrading } from "./commissions.ts";
import { config, json, judge, type Usage, withSandbox, withSelection } from "./flags.ts";

export const tasks: Usage = (program, exitWith) => {
  const check = program
    .command("check")
    .description("prove that tasks are sound, or say how they are not")
    .argument("<source...>", "a task's folder, a folder of tasks, or a dataset's file or name")
    .option("-k, --attempts <n>", "runs of the reference solution (default: 3)", wholeNumber)
    .option("-o, --out <dir>", "the folder for the trials behind each fault")
    .addOption(judge())
    .addOption(config())
    .addOption(json());
  withSandbox(withCaseGrading(withSelection(check))).action(async (sources, flags) =>
    exitWith(await (await import("../commands/check.ts")).checkCommand(sources, flags)),
  );

  program
    .command("download")
    .description('fetch a published dataset, which "run NAME" then finds')
    .argument(
      "<name...>",
      'a name that "holdout list" shows, ORG/NAME in Harbor\'s registry, or NAME@REVISION',
    )
    .option("--mirror <url>", "fetch from here, in place of the publisher's host")
    .option("--force", "fetch again what is already here")
    .addOption(json())
    .action(async (names, flags) =>
      exitWith(await (await import("../commands/download.ts")).downloadCommand(names, flags)),
    );

  const list = program
    .command("list")
    .description("show the benchmarks, datasets, agents and providers on offer, or the tasks in a source")
    .argument("[source...]", "a task's folder, a folder of tasks, or a dataset's file or name")
    .addOption(json());
  withSelection(list).action(async (sources, flags) =>
    exitWith(await (await import("../commands/list.ts")).listCommand(sources, flags)),
  );
};
