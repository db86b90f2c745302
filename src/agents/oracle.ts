import type { Agent } from "../core/agent.ts";
import { PATHS, scriptCommand } from "../core/paths.ts";
import { runForMessage } from "./command.ts";

/** Runs the task's reference solution. If it fails, the task is at fault. */
export const oracle: Agent = {
  name: "oracle",
  usesModel: "never",
  usesSolution: true,
  canResume: true,
  work: (turn) => runForMessage({ ...turn, instruction: "" }, scriptCommand(`${PATHS.solution}/solve.sh`)),
};
