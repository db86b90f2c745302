import { shellQuote } from "../../lib/os/programs.ts";
import type { Trial } from "./trial.ts";

/**
 * Multi-step SWE's timer.sh takes the age of its oldest ancestor below PID 1 for the time that a step has used. In a
 * container, commands may descend from a server that is as old as the trial. So the agent's command is made an orphan,
 * and its exit status comes back through a pipe. Without job control, it would ignore SIGINT and SIGQUIT.
 */
export function withOwnAncestor(
  script: string,
  { task, sandboxes }: Pick<Trial, "task" | "sandboxes">,
): string {
  if (task.steps.length < 2 || !sandboxes.capabilities.containerEngine) return script;
  return `exec 3>&1
status=$(set -m; { HOLDOUT_SCRIPT=${shellQuote(script)} "$BASH" -c '${RUN_SCRIPT}' >&3 3>&-; echo $?; } <&0 &)
exit "\${status:-137}"`;
}

/** Keeps the script off the command line, which any process can read. */
const RUN_SCRIPT = 'eval "unset HOLDOUT_SCRIPT; $HOLDOUT_SCRIPT"';
