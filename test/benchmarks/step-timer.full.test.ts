import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { steps } from "../support/files.ts";
import { run, SHELL_AGENT } from "../support/holdout.ts";
import { describeWith, HAS_DOCKER } from "../support/needs.ts";
import { asUser } from "../support/targets.ts";

const user = process.env.HOLDOUT_TEST_USER;

/** Prints when the oldest ancestor below PID 1 began, which is what Multi-step SWE's timer reads. */
const ANCESTOR = `at=$$; while up=$(awk '/^PPid/ {print $2}' /proc/$at/status); [ "$up" -gt 1 ]; do at=$up; done
cut -d' ' -f22 /proc/$at/stat`;

describeWith(
  "Docker, root and a user named in HOLDOUT_TEST_USER",
  HAS_DOCKER && process.getuid() === 0 && user,
  "the step timer for an ordinary user",
  () => {
    it("starts anew at each step, and leaves signals, services, the exit status and the limit as they were", async () => {
      const { prefix, ...target } = asUser(user);
      const group = String(execFileSync("getent", ["group", "docker"])).split(":")[2];
      const source = steps([
        { run: `sleep 600 & echo $! >/tmp/service; ${ANCESTOR}` },
        { run: ANCESTOR },
        { run: "grep SigIgn /proc/self/status; exit 7" },
        { run: "echo $$ >/tmp/late; exec sleep 600", toml: "agent.timeout_sec = 1" },
        {
          run: 'for name in service late; do grep -sc "^State.*sleeping" /proc/$(cat /tmp/$name)/status | grep -c 1; done',
        },
      ]);
      const { trial, read } = await run([source, ...SHELL_AGENT], {
        ...target,
        sandbox: "docker",
        prefix: [...prefix.slice(0, -1), `--groups=${group}`],
      });
      const [first, second, signals, , survivors] = trial.steps.map(({ message }) => message);
      expect(Number(second)).toBeGreaterThan(Number(first));
      expect(signals).toMatch(/\s0+$/);
      expect(trial.steps[2].facts).toMatchObject({ agent_exit_code: 7 });
      expect(survivors).toBe("1\n0");
      expect(read("stderr.log", "s1")).toBe("");
    });
  },
);
