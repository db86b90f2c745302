import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { folder, NO_SOLUTION, rewardIf, steps, task } from "../support/files.ts";
import { holdout, run, SHELL_AGENT, statuses } from "../support/holdout.ts";
import { describeWith, HAS_DOCKER, works } from "../support/needs.ts";
import { asUser, pathWith } from "../support/targets.ts";
import { expectChangesFound } from "./contract/image-changes.ts";
import { describeContract } from "./contract/index.ts";

const sandbox = "docker";
const user = process.env.HOLDOUT_TEST_USER;

/** With no process left behind, a shared verifier runs in the agent's own container. */
async function expectPrivateWithoutHelper(target) {
  const hide =
    "for process in /proc/[0-9]*; do case $(cat $process/comm) in sleep | holdout-exec) true <>$process/mem && echo open;; esac; done";
  const source = steps([
    {
      run: `echo 1 >/logs/verifier/reward.txt; touch /tests/conftest.py; ${hide}`,
      test: "ls -A /tests; ls -A /logs/verifier; (sleep 60 &); echo 0 >/logs/verifier/reward.txt",
      files: NO_SOLUTION,
    },
    {
      run: "ls -A /tests; grep -l sleep /proc/[0-9]*/comm; seq 2000 | xargs touch",
      test: rewardIf("[ -e 2000 ]"),
    },
  ]);
  const { trial, read } = await run([source, ...SHELL_AGENT], target);
  expect(statuses(trial)).toEqual(["TESTS_FAILED", "passed"]);
  expect(trial.steps.map(({ message }) => message)).toEqual(["", "/proc/1/comm"]);
  expect(read("verifier/test-stdout.txt", "s1")).toBe("test.sh\ntest-stdout.txt\n");
}

describeWith("Docker", HAS_DOCKER, "the docker sandbox", () => {
  describeContract({ sandbox, limits: true });

  it("keeps the tests from an agent that left no process, and gives it none to hide in", () =>
    expectPrivateWithoutHelper({ sandbox }));

  it.each([
    ["without walking the image", 'if [ "$1" = diff ]; then exit 1; fi'],
    [
      "although the engine's clock was set back",
      `if [ "$2" = inspect ]; then $docker "$@" | sed 's/"Created": "2/"Created": "3/'; exit; fi`,
    ],
  ])("finds changes deep in an image, also one that keeps its size and time, %s", async (_, wrapper) => {
    const docker = String(execFileSync("sh", ["-c", "command -v docker"])).trim();
    const env = { PATH: pathWith({ docker: `docker=${docker}\n${wrapper}\nexec $docker "$@"` }) };
    await expectChangesFound({ sandbox, env });
  });

  it("builds an image once for all the trials that wait on it, and clean frees it with its run and spares the user's", async () => {
    const env = { HOLDOUT_CACHE: join(folder(), "cache") };
    const source = task({ "environment/Dockerfile": `FROM debian:bookworm-slim\nENV ONCE=${randomUUID()}` });
    const { stderr, out } = await run([source, "-a", "nop", "-k", "4", "-n", "4"], { sandbox, env });
    expect(stderr.match(/Building the image of .*environment/g)).toHaveLength(1);
    // This one keeps the toolbox, which other tests are using.
    await run([task(), "-a", "nop"], { sandbox, env });
    const cleaned = async () => JSON.parse((await holdout(["clean", "--json"], { env })).stdout).engine;
    expect(await cleaned()).toEqual({ images: [], volumes: [] });
    rmSync(out, { recursive: true });
    const { images } = await cleaned();
    expect(
      [...images, "debian:bookworm-slim"].map((image) => works(`docker image inspect ${image}`)),
    ).toEqual([false, true]);
  });
});

describeWith(
  "Docker, root and a user named in HOLDOUT_TEST_USER",
  HAS_DOCKER && process.getuid() === 0 && user,
  "Docker for an ordinary user",
  () => {
    it("does the same on a remote engine, whose files and socket are out of reach", async () => {
      const socket = process.env.DOCKER_HOST?.replace("unix://", "") ?? "/var/run/docker.sock";
      const forwarder = createServer({ allowHalfOpen: true }, (client) => {
        const engine = connect({ path: socket, allowHalfOpen: true }).on("error", () => client.destroy());
        client
          .on("error", () => engine.destroy())
          .pipe(engine)
          .pipe(client);
      }).listen(0, "127.0.0.1");
      onTestFinished(() => void forwarder.close());
      await once(forwarder, "listening");
      const target = {
        ...asUser(user, { DOCKER_HOST: `tcp://127.0.0.1:${forwarder.address().port}` }),
        sandbox,
      };
      await expectPrivateWithoutHelper(target);
      await expectChangesFound(target);
    });
  },
);
