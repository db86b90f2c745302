import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import { folder, rewardIf, steps, task, taskFiles, within } from "../support/files.ts";
import { holdout, run, SHELL_AGENT, statuses, until } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER, works } from "../support/needs.ts";
import { pathWith } from "../support/targets.ts";

const IMAGE = "debian:bookworm-slim";
const FROM = `FROM ${IMAGE}\n`;
const OFFLINE = '[environment]\nnetwork_mode = "no-network"\n';

function describeImages(target) {
  it("keeps to a Dockerfile's user, variables, working directory and entrypoint", async () => {
    const source = task({
      "task.toml": `${OFFLINE}[environment.healthcheck]\ncommand = "test -f /tmp/ready"\ninterval_sec = 0.3\nretries = 40`,
      "environment/Dockerfile": `${FROM}RUN useradd -m dev && mkdir /src && chown dev /src\nCOPY start.sh /\nENV GREETING=hi\nWORKDIR /src\nUSER dev\nENTRYPOINT ["bash", "/start.sh"]`,
      "environment/start.sh": '(sleep 1; touch /tmp/ready) &\nexec "$@"',
      "instruction.md": "echo $(whoami) $HOME $PWD $GREETING; touch done",
    });
    expect((await run([source, ...SHELL_AGENT], target)).trial.steps).toMatchObject([
      { status: "passed", message: "dev /home/dev /src hi" },
    ]);
  });

  it("copies environment/ into an image that it names", async () => {
    const source = task({
      "task.toml": `${OFFLINE}docker_image = "${IMAGE}"\nworkdir = "/work"`,
      "environment/note": "old\n",
      "instruction.md": "echo new >note; touch done",
    });
    const { trial, read } = await run([source, ...SHELL_AGENT], target);
    expect(trial.status).toBe("passed");
    expect(read("diff.patch")).toContain("-old\n+new\n");
  });

  it("grades each step in its own image, though their files match in name and size", async () => {
    const verifier = (expected) => ({
      run: "echo 1 >answer; touch /tmp/private",
      test: rewardIf(
        `[ ! -e /tmp/private ] && [ ! -e stale ] && [ "$(setpriv --reuid=65534 cat answer)" = ${expected} ]`,
      ),
      files: { "tests/Dockerfile": `${FROM}WORKDIR /app\nRUN touch stale\nCOPY test.sh /tests/` },
    });
    const toml = `artifacts = ["/app"]\n${OFFLINE}[verifier]\nenvironment_mode = "separate"`;
    const source = steps([verifier(1), verifier(2)], toml, {
      "environment/Dockerfile": `${FROM}WORKDIR /app`,
    });
    expect(statuses((await run([source, "-a", "oracle"], target)).trial)).toEqual(["passed", "TESTS_FAILED"]);
  });

  it("finds tests that were left in the image, and is not misled by a test runner that the agent replaces", async () => {
    const test = "import app\nassert app.answer == 42\n";
    const source = task({
      "task.toml": OFFLINE,
      "environment/Dockerfile": `${FROM}COPY left /opt/cache\nRUN printf '#!/bin/sh\\ntest -f done' >/usr/local/bin/pytest && chmod +x /usr/local/bin/pytest\nWORKDIR /app`,
      "environment/left": test,
      "tests/test_app.py": test,
      "tests/test.sh": rewardIf("pytest"),
    });
    const { stdout } = await holdout(["check", source, "-k", "1", "--sandbox", target.sandbox, "--json"]);
    expect(JSON.parse(stdout).tasks[0].faults).toMatchObject([
      { kind: "readable", message: expect.stringContaining("/opt/cache") },
    ]);
  });

  it("leaves a task whose image does not build unscored, and says why", async () => {
    const { trial, status } = await run(
      [task({ "environment/Dockerfile": `${FROM}RUN echo no such package && false` }), "-a", "oracle"],
      target,
    );
    expect([status, trial.tag]).toEqual([1, "HARNESS_ERROR"]);
    expect(trial.detail.error).toContain("no such package");
  });
}

describeWith("Docker", HAS_DOCKER, "images in Docker", () => {
  describe.concurrent("a task", () => describeImages({ sandbox: "docker" }));

  it("is what auto picks for a task with an image, and where bubblewrap does not work", async () => {
    const tasks = folder({
      ...within("a", taskFiles({ "environment/Dockerfile": FROM })),
      ...within("b", taskFiles()),
    });
    const env = {
      PATH: pathWith({ bwrap: "echo 'bwrap: No permissions to create a new namespace' >&2; exit 1" }),
    };
    const { report } = await run([tasks, "-a", "oracle"], { sandbox: "auto", env });
    expect(report.trials).toMatchObject(Array(2).fill({ sandbox: "docker", status: "passed" }));
  });

  it("takes its toolbox from an image where the machine's programs do not fit, as on a Mac", async () => {
    const context = folder({ Dockerfile: `${FROM}COPY node /usr/local/bin/` });
    execFileSync("cp", [process.execPath, context]);
    execFileSync("docker", ["build", "--quiet", "--tag", "holdout-test-toolbox", context], {
      stdio: "ignore",
    });
    const env = { HOLDOUT_TOOLBOX_IMAGE: "holdout-test-toolbox" };
    const source = task({ "instruction.md": "node -e 'fs.writeFileSync(`done`, ``)'" });
    expect((await run([source, ...SHELL_AGENT], { sandbox: "docker", env })).trial.status).toBe("passed");
  });

  it("ends a trial at once, with the cause, when its container dies", async () => {
    const marks = folder();
    const running = run(
      [
        task({
          "instruction.md": "echo $MARKS > /tmp/up; sleep 200",
          "task.toml": `environment.env.MARKS = "${marks}"`,
        }),
        ...SHELL_AGENT,
      ],
      { sandbox: "docker" },
    );
    const isOurs = (id) => works(`docker exec ${id} grep -qx ${marks} /tmp/up`);
    const find = () =>
      String(execFileSync("docker", ["ps", "--quiet"]))
        .split("\n")
        .filter(Boolean)
        .find(isOurs);
    await until(find);
    execFileSync("docker", ["kill", find()]);
    const { trial } = await running;
    expect(trial).toMatchObject({
      tag: "HARNESS_ERROR",
      detail: { error: expect.stringContaining("has died") },
    });
  });

  it("removes a killed run's containers at the next start", async () => {
    const running = holdout([
      "run",
      task({ "instruction.md": "sleep 100" }),
      ...SHELL_AGENT,
      "--sandbox",
      "docker",
    ]);
    const containers = () =>
      String(execFileSync("docker", ["ps", "--all", "--quiet", "--filter", `name=-${running.child.pid}-`]));
    await until(containers);
    running.child.kill("SIGKILL");
    await running;
    await run([task(), "-a", "nop"], { sandbox: "docker" });
    expect(containers()).toBe("");
  });
});

describeWith(
  "Docker and bubblewrap, as root",
  HAS_DOCKER && HAS_BUBBLEWRAP && process.getuid() === 0,
  "images in bubblewrap",
  () => {
    describe.concurrent("a task", () => describeImages({ sandbox: "bubblewrap" }));

    it("builds and unpacks an image once, and then needs no engine", async () => {
      const source = task({
        "task.toml": OFFLINE,
        "environment/Dockerfile": `${FROM}ENV UNIQUE=${randomUUID()}`,
      });
      const first = await run([source, "-a", "oracle", "-k", "3"], { sandbox: "bubblewrap" });
      expect(first.stderr.match(/Building/g)).toHaveLength(1);
      const offline = await run([source, "-a", "oracle"], {
        sandbox: "bubblewrap",
        env: { HOLDOUT_DOCKER: "false" },
      });
      expect(offline.trial.status).toBe("passed");
    });
  },
);
