import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, it } from "vitest";
import { folder, rewardIf, task } from "../support/files.ts";
import { run, SHELL_AGENT } from "../support/holdout.ts";
import { describeWith, HAS_DOCKER, works } from "../support/needs.ts";
import { pathWith } from "../support/targets.ts";

const FROM = "FROM debian:bookworm-slim\n";

const SERVER = `use IO::Socket::INET;
my $server = IO::Socket::INET->new(LocalPort => 7000, Listen => 5, ReuseAddr => 1);
open my $log, ">>", "/var/log/orders"; $log->autoflush;
while (my $client = $server->accept) { print $log scalar <$client>; print $client "ok\\n" }`;

const COMPOSE = `
services:
  main:
    depends_on: { shop: { condition: service_healthy } }
    environment: { PRICE: "$$5" }
  shop:
    build: ./shop
    ports: ["7000:7000"]
    volumes: ["\${HOST_AGENT_LOGS_PATH}:/shared"]
    healthcheck: { test: ["CMD", "test", "-f", "/var/log/orders"], interval: 500ms, retries: 60 }
`;

const TOML = `
artifacts = [{ source = "/var/log/orders", service = "shop" }, { source = "/tmp/count", service = "shop" }]
[environment]
network_mode = "no-network"
memory_mb = 512
env = { LITERAL = "a$b" }
[verifier]
environment_mode = "separate"
collect = [{ service = "shop", command = "cat /var/log/orders /shared/note | wc -l >/tmp/count" }]
`;

const hasCompose = HAS_DOCKER && works("docker compose version || docker-compose version");

describeWith("Docker Compose", hasCompose, "a task with sidecars", () => {
  it("waits for a network when the engine has no more, and does not fail", async () => {
    const real = String(execFileSync("sh", ["-c", "command -v docker"])).trim();
    const compose = works("docker compose version") ? `${real} compose` : "docker-compose";
    const slot = join(folder(), "taken");
    const docker = `case "$*" in
      compose*" up "*) mkdir ${slot} 2>/dev/null || { echo "all predefined address pools have been fully subnetted" >&2; exit 1; };;
      "network rm"*) rmdir ${slot};;
      esac
      if [ "$1" = compose ]; then shift; exec ${compose} "$@"; else exec ${real} "$@"; fi`;
    const source = task({
      "environment/Dockerfile": FROM,
      "environment/docker-compose.yaml": "services: { main: {} }",
    });
    const { report } = await run([source, "-a", "oracle", "-k", "3"], {
      sandbox: "docker",
      env: { PATH: pathWith({ docker }) },
    });
    expect(report.trials.map(({ status }) => status)).toEqual(Array(3).fill("passed"));
  });

  it("gives each trial its own, reachable with no network, and grades on their evidence", async () => {
    const source = task({
      "task.toml": TOML,
      "environment/Dockerfile": FROM,
      "environment/docker-compose.yaml": COMPOSE,
      "environment/shop/Dockerfile": `${FROM}COPY server.pl /\nCMD ["perl", "/server.pl"]`,
      "environment/shop/server.pl": SERVER,
      "instruction.md":
        'exec 5<>/dev/tcp/shop/7000; echo apple >&5; read -r reply <&5; echo >/logs/agent/note; echo "$reply $PRICE $LITERAL"',
      "tests/Dockerfile": `${FROM}COPY test.sh /tests/`,
      "tests/test.sh": rewardIf('[ "$(cat /var/log/orders /tmp/count | xargs)" = "apple 2" ]'),
    });
    const { report, pid } = await run([source, ...SHELL_AGENT, "-a", "nop", "-k", "2"], {
      sandbox: "docker",
    });
    expect(report.trials.map(({ status }) => status)).toEqual(["passed", "failed", "passed", "failed"]);
    expect(report.trials[0].steps[0].message).toBe("ok $5 a$b");
    const networks = String(execFileSync("docker", ["network", "ls", "--format", "{{.Name}}"]));
    expect(networks).not.toContain(`-${pid}-`);
  });
});
