import { Command, Option } from "commander";
import { VERSION } from "../machine/package.ts";
import { positiveNumber, repeated, shareOfOne, variable, wholeNumber } from "./arguments.ts";

const sandbox = (): Option =>
  new Option("--sandbox <name>", "where trials run (default: auto)").choices([
    "auto",
    "bubblewrap",
    "docker",
    "host",
  ]);
const out = (): Option => new Option("-o, --out <dir>", "the run folder; name an earlier run's to finish it");
const parallel = (): Option =>
  new Option("-n, --parallel <n>", "trials at once (default: 4)").argParser(wholeNumber);
const failUnder = (): Option =>
  new Option("--fail-under <share>", "exit with 1 if a headline is below this, such as 0.8").argParser(
    shareOfOne,
  );
const config = (): Option => new Option("--config <file>", "the settings file (default: holdout.toml)");
const json = (): Option => new Option("--json", "print one JSON document on standard output");

function withSelection(command: Command): Command {
  return command
    .optionsGroup("Tasks:")
    .option("-i, --include <glob>", "only the tasks with such a name; repeats", repeated)
    .option("-x, --exclude <glob>", "not the tasks with such a name; repeats", repeated)
    .option("-l, --limit <n>", "only the first n tasks", wholeNumber)
    .option("--benchmark <name>", "read the tasks as this benchmark's");
}

function withSandbox(command: Command): Command {
  return command
    .optionsGroup("Sandbox:")
    .addOption(sandbox())
    .addOption(parallel())
    .option("--timeout-multiplier <x>", "multiply every time limit", positiveNumber)
    .option("--override-cpus <n>", "CPUs, in place of each task's", positiveNumber)
    .option("--override-memory-mb <n>", "memory, in place of each task's", wholeNumber)
    .option("--ve, --verifier-env <NAME=VALUE>", "a variable for the verifier; repeats", variable);
}

/** What a command takes that works on a stored run. */
function onStoredRun(command: Command): Command {
  return command
    .argument("<run>", "a run's folder")
    .addOption(parallel())
    .addOption(config())
    .addOption(failUnder())
    .addOption(json());
}

/** Each command's code is loaded only when it runs, so that help is quick. */
export function createProgram(exitWith: (status: number) => void): Command {
  const program = new Command("holdout")
    .description('Tells you whether a coding agent\'s "done" is true.')
    .version(VERSION)
    .exitOverride()
    .showHelpAfterError('Add --help for usage, or try "holdout demo".');

  program
    .command("demo")
    .description("run the bundled tasks with scripted agents; needs no key and no Docker")
    .addOption(sandbox())
    .addOption(out())
    .addOption(parallel())
    .addOption(json())
    .action(async (flags) => exitWith(await (await import("./commands/demo.ts")).demoCommand(flags)));

  const run = program
    .command("run")
    .description("give agents tasks, and grade what they deliver")
    .argument("<source...>", "a task's folder, or a folder of tasks")
    .optionsGroup("Agents:")
    .option(
      "-a, --agent <agent>",
      "claude-code[@VERSION], codex[@VERSION], oracle, nop or 'cmd:COMMAND'; repeats",
      repeated,
    )
    .option("-m, --model <model>", "openai:NAME or anthropic:NAME; repeats", repeated)
    .option("--effort <level>", "the reasoning effort, from low to max")
    .option("-k, --attempts <n>", "attempts at each task (default: 1)", wholeNumber)
    .option("--resume-trajectory", "keep one conversation across a task's steps")
    .option("--agent-files <dir>", "a folder for cmd: agents, mounted at /holdout-agent and put on PATH");
  withSandbox(withSelection(run))
    .option("--ae, --agent-env <NAME=VALUE>", "a variable for the agent; repeats", variable)
    .option("--allow-agent-host <host>", "a host that the agent may reach too; repeats", repeated)
    .optionsGroup("Results:")
    .addOption(config())
    .addOption(out())
    .addOption(failUnder())
    .addOption(json())
    .action(async (sources, flags) =>
      exitWith(await (await import("./commands/run.ts")).runCommand(sources, flags)),
    );

  const resume = program.command("resume").description("finish a stopped run and retry its errors");
  onStoredRun(resume).action(async (folder, flags) =>
    exitWith(await (await import("./commands/resume.ts")).resumeCommand(folder, flags)),
  );

  const regrade = program
    .command("regrade")
    .description("run changed tests on a run's stored deliveries, with no agent call")
    .option("--all", "also the steps whose tests have not changed")
    .option("--source <source>", "where the tasks are now, if they have moved; repeats", repeated)
    .addOption(sandbox());
  onStoredRun(regrade).action(async (folder, flags) =>
    exitWith(await (await import("./commands/regrade.ts")).regradeCommand(folder, flags)),
  );

  const check = program
    .command("check")
    .description("prove that tasks are sound, or say how they are not")
    .argument("<source...>", "a task's folder, or a folder of tasks")
    .option("-k, --attempts <n>", "runs of the reference solution (default: 3)", wholeNumber)
    .option("-o, --out <dir>", "the folder for the trials behind each fault")
    .addOption(config())
    .addOption(json());
  withSandbox(withSelection(check)).action(async (sources, flags) =>
    exitWith(await (await import("./commands/check.ts")).checkCommand(sources, flags)),
  );

  program
    .command("report")
    .description("show the results of stored runs")
    .argument("<run...>", "a run's folder")
    .addOption(failUnder())
    .addOption(json())
    .action(async (runs, flags) =>
      exitWith(await (await import("./commands/report.ts")).reportCommand(runs, flags)),
    );

  const list = program
    .command("list")
    .description("show the benchmarks, agents and providers on offer, or the tasks in a source")
    .argument("[source...]", "a task's folder, or a folder of tasks")
    .addOption(json());
  withSelection(list).action(async (sources, flags) =>
    exitWith(await (await import("./commands/list.ts")).listCommand(sources, flags)),
  );

  return program;
}
