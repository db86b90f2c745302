// The program that runs in a sandbox, both to validate a task and to grade it. Each task carries a copy of it and
// of all that it imports, so it must import no package.
import { readFileSync, writeFileSync } from "node:fs";
import { checkOut } from "./check-out.ts";
import { runCommands } from "./commands.ts";
import { grade } from "./grade.ts";

const [job, first = "", second = "", third = ""] = process.argv.slice(2);
if (job === "grade") await grade({ check: first, delivery: second, logs: third });
else {
  const { tree, commands, options } = JSON.parse(readFileSync(0, "utf8"));
  if (options.builds) checkOut(tree);
  writeFileSync(first, JSON.stringify(await runCommands(commands, options)));
}
