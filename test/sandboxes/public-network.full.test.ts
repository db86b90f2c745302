import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { folder, steps, task } from "../support/files.ts";
import { run, SHELL_AGENT } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER, works } from "../support/needs.ts";
import { GET } from "./contract/isolation.ts";

// "Outside" is a server in a network namespace that the test, or its engine, has made.
const PORT = 18080;
const SERVER = `use IO::Socket::INET;
my $server = IO::Socket::INET->new(LocalPort => ${PORT}, Listen => 9, ReuseAddr => 1);
while (my $client = $server->accept) { while (<$client>) { last if /^\\r$/ } print $client "HTTP/1.0 200 OK\\r\\n\\r\\n" }`;

/** What the agent gets from `address` in steps with no network, a public one, and none again. */
async function answers(address, baseline, target, files = {}) {
  const step = (mode) => ({
    run: `${mode === "public" ? "" : "http_proxy= "}node get.mjs http://${address}:${PORT}/`,
    toml: `[steps.agent]\nnetwork_mode = "${mode}"`,
  });
  const source = steps(
    ["no-network", "public", "no-network"].map(step),
    `[environment]\nnetwork_mode = "${baseline}"`,
    { "environment/get.mjs": GET, ...files },
  );
  const { trial } = await run([source, ...SHELL_AGENT], target);
  return trial.steps.map(({ message, detail }) => message ?? detail.error);
}

const canRoute = HAS_BUBBLEWRAP && process.getuid() === 0 && works("command -v slirp4netns && command -v ip");

describeWith("root, bubblewrap and slirp4netns", canRoute, "the public network in bubblewrap", () => {
  const address = "198.51.100.7";
  const server = join(folder({ "server.pl": SERVER }), "server.pl");
  const script = `ip link set lo up; ip address add ${address} dev lo; perl ${server} & "$@"; kill $!`;
  const target = { sandbox: "bubblewrap", prefix: ["unshare", "--net", "sh", "-c", script, "sh"] };

  it.each(["public", "no-network"])(
    "opens and closes with each phase, from a baseline of %s",
    async (baseline) => {
      expect(await answers(address, baseline, target)).toEqual(["none", "200", "none"]);
    },
  );

  it.each([
    [[], "none"],
    [["--allow-agent-host", "169.254.77.8"], "none"],
    [["--allow-agent-host", "169.254.77.7"], "200"],
  ])("has no link-local address but those that %j allows", async (flags, answer) => {
    const prefix = ["unshare", "--net", "sh", "-c", `ip address add 169.254.77.7 dev lo; ${script}`, "sh"];
    const source = task({
      "instruction.md": `for host in ${address} 169.254.77.7; do node get.mjs http://$host:${PORT}/; done`,
      "environment/get.mjs": GET,
    });
    const { read } = await run([source, ...SHELL_AGENT, ...flags], { ...target, prefix });
    expect(read("message.txt").split("\n")).toEqual(["200", answer]);
  });

  it("goes through the proxy where slirp4netns is missing, which keeps the host's loopback out", async () => {
    const programs = folder();
    execFileSync("sh", [
      "-c",
      `for name in bwrap git ip perl sh unshare; do ln -s "$(command -v $name)" ${programs}; done`,
    ]);
    const withoutSlirp = { ...target, env: { PATH: programs } };
    expect(await answers(address, "public", withoutSlirp)).toEqual(["none", "200,200", "none"]);
    expect(await answers("127.0.0.2", "public", withoutSlirp)).toEqual(["none", "none,403", "none"]);
  });
});

describeWith(
  "Docker with a bridge",
  HAS_DOCKER && works("docker network inspect bridge"),
  "the public network in Docker",
  () => {
    const docker = (...args) => String(execFileSync("docker", args)).trim();
    let container = "";
    let address = "";
    beforeAll(() => {
      container = docker(
        "run",
        "--detach",
        "--network",
        "host",
        "debian:bookworm-slim",
        "perl",
        "-e",
        SERVER,
      );
      address = docker(
        "network",
        "inspect",
        "bridge",
        "--format",
        "{{(index .IPAM.Config 0).Subnet}}",
      ).replace(/0\/\d+$/, "1");
    });
    afterAll(() => docker("rm", "--force", container));

    it.each(["public", "no-network"])(
      "opens and closes with each phase, from a baseline of %s",
      async (baseline) => {
        expect(await answers(address, baseline, { sandbox: "docker" })).toEqual(["none", "200", "none"]);
      },
    );

    it.each(["public", "no-network"])(
      "does the same beside a sidecar, from a baseline of %s",
      async (baseline) => {
        const files = {
          "environment/Dockerfile":
            "FROM debian:bookworm-slim\nCOPY get.mjs /\nENV PATH=/usr/bin:/bin:/.holdout/node",
          "environment/docker-compose.yaml":
            "services: { idle: { image: 'debian:bookworm-slim', command: sleep infinity } }",
        };
        expect(await answers(address, baseline, { sandbox: "docker" }, files)).toEqual([
          "none",
          "200",
          "none",
        ]);
      },
    );
  },
);
