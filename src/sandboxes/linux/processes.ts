import { readFileSync } from "node:fs";
import { SYSTEM_PATH, which } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import { scriptText } from "../../lib/text/script-file.ts";
import killSinceSh from "./kill-since.sh?raw";

/** A process, told apart from later ones by when it began. */
export interface ProcessStart {
  pid: number;
  tick: number;
  parent: number;
}

export function parseProcessStart(stat: string): ProcessStart {
  const afterName = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return { pid: Number.parseInt(stat, 10), tick: Number(afterName[19]), parent: Number(afterName[1]) };
}

export const KILL_SINCE = scriptText(killSinceSh);

/**
 * Prints the status line of each live process but the first and Holdout's own, which all run through the toolbox's
 * loader. An agent's leftover can take such a name, but is then an orphan, whose parent is the first process.
 */
export const LIST_PROCESSES = `
for folder in /proc/[0-9]*; do
  stat=; while read -r line; do stat="$stat$line"; done <$folder/stat
  case \${stat##*) } in "" | "Z "*) continue ;; ?" 1 "*) echo "$stat"; continue ;; esac
  case $stat in "1 "* | *"(loader) "* | *"(holdout-exec) "*) ;; *) echo "$stat" ;; esac
done 2>/dev/null; exit 0
`;

/**
 * Each signals every process of its namespace at once. A parent id of 0 proves that the shell was started from
 * outside a namespace, and so is not on the host.
 */
export const SIGNAL_ALL = {
  suspend: "[ $PPID = 0 ] || exit; kill -STOP -1",
  resume: "[ $PPID = 0 ] || exit; kill -CONT -1",
};

/** The most processes and threads in a sandbox, so that a chain of forks cannot take the machine down. */
export const MOST_PROCESSES = 4096;

/**
 * Prefixes a command with a limit that stands in where no cgroup can be made. It counts all of a user's processes in
 * a user namespace, of which `others` are not the sandbox's, and does not bind the machine's root.
 */
export function processLimit(others = 0): string[] {
  const prlimit = which("prlimit", SYSTEM_PATH);
  const own = /^Max processes\s+(\d+)/m.exec(
    quietly(() => readFileSync("/proc/self/limits", "utf8")) ?? "",
  )?.[1];
  return prlimit ? [prlimit, `--nproc=${Math.min(MOST_PROCESSES + others, Number(own ?? Infinity))}`] : [];
}
