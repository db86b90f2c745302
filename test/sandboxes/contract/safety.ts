import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { filesContaining, rewardIf, task } from "../../support/files.ts";
import { again, holdout, run, SHELL_AGENT } from "../../support/holdout.ts";

/** It stops by itself, so a sandbox with no limit fails the test and harms nothing. */
const START_MANY = `perl -e 'for (1..6000) { $pid = fork // last; $pid or exec "sleep", 60; push @all, $pid } kill 9, @all; print 0 + @all'`;

function commandLinesBelow(pid) {
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap((id) =>
      readFileSync(`/proc/${pid}/task/${id}/children`, "utf8").split(" ").filter(Boolean),
    );
    return [readFileSync(`/proc/${pid}/cmdline`, "utf8"), ...children.flatMap(commandLinesBelow)];
  } catch {
    return [];
  }
}

export function describeSafety(target) {
  it("limits the number of processes, and grades what the agent did", async () => {
    const { trial, read } = await run(
      [task({ "instruction.md": `touch done; ${START_MANY}` }), ...SHELL_AGENT],
      target,
    );
    expect(trial.status).toBe("passed");
    expect(Number(read("message.txt"))).toBeGreaterThan(1000);
    expect(Number(read("message.txt"))).toBeLessThan(6000);
  });

  it("puts no secret on a command line, and restores a file that held one byte for byte", async () => {
    const secret = 'dummy-4f9a "quoted"\nsecond-line';
    const source = task({
      "task.toml": '[environment.env]\nFROM_TASK = "${FROM_HOST}"',
      "tests/test.sh": rewardIf('sleep 0.3; [ "$(cat saved)" = "$EXPECTED $FROM_TASK" ]'),
    });
    const flags = ["--ae", `GIVEN=${secret}`, "--ve", `EXPECTED=${secret}`];
    const options = { ...target, env: { ...target.env, FROM_HOST: "dummy-4f9a-host" } };
    const out = `${source}-run`;
    const agent = 'cmd:sleep 0.3; echo "$GIVEN $FROM_TASK" >saved # sk-dummy-4f9a-0123';
    const going = holdout(
      ["run", source, "-a", agent, ...flags, "--sandbox", target.sandbox, "-o", out],
      options,
    );
    const seen = new Set();
    // Holdout's own line has them until Node has started.
    const look = () =>
      commandLinesBelow(going.child.pid)
        .slice(1)
        .map((line) => seen.add(line));
    const looking = setInterval(look, 20);
    await going.finally(() => clearInterval(looking));
    expect(seen.size).toBeGreaterThan(0);
    expect(
      [...seen].filter((line) => line.includes("dummy-4f9a") && !line.includes("dist/cli/main.js")),
    ).toEqual([]);
    expect(filesContaining(out, "dummy-4f9a")).toEqual([]);
    const { sandbox: _sandbox, ...rest } = options;
    expect((await again("regrade", out, ["--all", ...flags], rest)).trial.status).toBe("passed");
  });
}
