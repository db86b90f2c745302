import { Option } from "commander";
import { port, positiveNumber, repeated } from "../arguments.ts";
import { json, type Usage } from "./flags.ts";

export const push = (): Option =>
  new Option("--push [url]", "send the run to a team's leaderboard (default: $HOLDOUT_SERVER)");
export const scoresOnly = (): Option =>
  new Option("--scores-only", "push no statement, message, diff or trajectory");

export const sharing: Usage = (program, exitWith) => {
  program
    .command("serve")
    .description("start a team's leaderboard")
    .option("--data <dir>", "the folder of its database (default: holdout-board)")
    .option("--host <address>", "where to listen (default: 127.0.0.1)")
    .option("--port <n>", "the port, or 0 for any free one (default: 4780)", port)
    .option("--private", "reading needs a token (default)")
    .option("--no-private", "on loopback, whoever reaches the port may read, also through a proxy")
    .option("--max-upload-mb <n>", "the largest run that it takes, unpacked (default: 100)", positiveNumber)
    .addOption(json())
    .addHelpText(
      "after",
      "\nThe token is $HOLDOUT_TOKEN, or else one that it makes in the data folder.\n$HOLDOUT_READ_TOKEN adds one that only reads.",
    )
    .action(async (flags) => exitWith(await (await import("../commands/serve.ts")).serveCommand(flags)));

  program
    .command("push")
    .description("send runs to a team's leaderboard, without held-out tests or solutions")
    .argument("[run...]", "a run's folder, a Harbor job or a table of scores")
    .option("--to <url>", "the leaderboard (default: $HOLDOUT_SERVER)")
    .option("--benchmark <name>", "read jobs and tables as this benchmark's")
    .addOption(scoresOnly())
    .option("--label <name>", "also send this label of the tasks; repeats", repeated)
    .option("--host-work", "also send the work of agents in the host sandbox, who could read the tests")
    .option("--force", "replace a later state of the same run")
    .addOption(
      new Option("--dry-run", "send nothing; with --json, print all that would be sent").conflicts([
        "list",
        "remove",
      ]),
    )
    .addOption(new Option("--list", "show the leaderboard's runs").conflicts("remove"))
    .option("--remove", "take these runs, named by folder or id, off the leaderboard")
    .addOption(json())
    .addHelpText(
      "after",
      "\nThe token is $HOLDOUT_TOKEN. The pusher's name is $HOLDOUT_USER, or else your login.",
    )
    .action(async (runs, flags) =>
      exitWith(await (await import("../commands/push.ts")).pushCommand(runs, flags)),
    );
};
