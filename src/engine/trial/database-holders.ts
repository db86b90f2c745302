import type { Shell } from "../../core/sandbox.ts";
import { Tail } from "../../lib/streams.ts";

/** A mined task's database servers descend from `node databases.js serve SERVERS`. */
const FIND_HOLDERS = String.raw`grep -las '/databases\.js.serve.' /proc/[0-9]*/cmdline`;

/** The processes that hold a mined task's database servers. Each reset of the databases makes a new one. */
export async function databaseHolders(shell: Shell, signal: AbortSignal): Promise<number[]> {
  const output = new Tail(4096);
  await shell.run({ script: FIND_HOLDERS, user: "root", onStdout: output.push, timeoutSec: 60, signal });
  return (output.text().match(/\d+/g) ?? []).map(Number);
}
